#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

struct IsEven {
  __host__ __device__ bool operator()(int value) const { return value % 2 == 0; }
};

int main() {
  constexpr int COUNT = 3000;
  thrust::device_vector<int> values(COUNT), sums(COUNT), evens(COUNT), maximum(1);
  thrust::sequence(values.begin(), values.end(), COUNT, -1);
  thrust::sort(values.begin(), values.end());
  thrust::inclusive_scan(values.begin(), values.end(), sums.begin());
  int evenCount = thrust::copy_if(values.begin(), values.end(), evens.begin(), IsEven()) - evens.begin();
  size_t scratchBytes;
  cub::DeviceReduce::Max(nullptr, scratchBytes, values.begin(), maximum.begin(), COUNT);
  thrust::device_vector<char> scratch(scratchBytes);
  cub::DeviceReduce::Max(scratch.data().get(), scratchBytes, values.begin(), maximum.begin(), COUNT);
  printf("%d %d %d %d %d\n", int(values[0]), int(values.back()), int(sums.back()), evenCount, int(maximum[0]));
}
