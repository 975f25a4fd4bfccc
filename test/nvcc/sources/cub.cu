// CUB's block primitives.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int THREADS = 64, ITEMS = 4;

extern "C" __global__ void reduceBlock(const double *values, double *total) {
  using Reduce = cub::BlockReduce<double, THREADS>;
  __shared__ Reduce::TempStorage storage;
  double sum = Reduce(storage).Sum(values[threadIdx.x]);
  if (threadIdx.x == 0) *total = sum;
}

extern "C" __global__ void scanBlock(int *values) {
  using Load = cub::BlockLoad<int, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  using Store = cub::BlockStore<int, THREADS, ITEMS, cub::BLOCK_STORE_VECTORIZE>;
  __shared__ union { Load::TempStorage load; Scan::TempStorage scan; } storage;
  int items[ITEMS];
  Load(storage.load).Load(values, items);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items);
  Store().Store(values, items);
}

extern "C" __global__ void sortBlock(float *values) {
  using Sort = cub::BlockRadixSort<float, THREADS, ITEMS>;
  __shared__ Sort::TempStorage storage;
  float items[ITEMS];
  cub::LoadDirectBlocked(threadIdx.x, values, items);
  Sort(storage).Sort(items);
  cub::StoreDirectBlocked(threadIdx.x, values, items);
}

extern "C" __global__ void computeHistogram(unsigned char *values, unsigned *counts) {
  using Histogram = cub::BlockHistogram<unsigned char, THREADS, ITEMS, 8, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned bins[8];
  unsigned char items[ITEMS];
  cub::LoadDirectStriped<THREADS>(threadIdx.x, values, items);
  Histogram(storage).Histogram(items, bins);
  __syncthreads();
  if (threadIdx.x < 8) counts[threadIdx.x] = bins[threadIdx.x];
}
