// CUB's reduction, scan, selection, reduction by key and histograms.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "cub-harness.cuh"

struct ToAddend {
  __device__ int operator()(uint32_t word, int) const { return word >> 28; }
};
struct ToFraction {
  __device__ float operator()(uint32_t word, int) const { return (word >> 8) / 16777216.0f; }
};
struct IsInLowerHalf {
  __device__ bool operator()(uint32_t key) const { return key < 0x80000000u; }
};
struct Add {
  __device__ int operator()(int a, int b) const { return a + b; }
};

bool measureAll(const std::string& outputDirectory, Arguments& arguments) {
  uint32_t* const keys = Array<uint32_t>::allocateElements(MAX_ELEMENTS).data;
  uint32_t* const outputKeys = Array<uint32_t>::allocateElements(MAX_ELEMENTS).data;
  int* const addends = Array<int>::allocateElements(MAX_ELEMENTS).data;
  int* const output = Array<int>::allocateElements(MAX_ELEMENTS).data;
  uint8_t* const bytes = Array<uint8_t>::allocateElements(MAX_ELEMENTS).data;
  float* const fractions = Array<float>::allocateElements(MAX_ELEMENTS).data;
  const auto count = Array<int>::allocateElements(1);
  const cudaStream_t stream = getStream();
  forEachCase(outputDirectory, arguments, [&](const Case& test) {
    const int length = test.length;
    void* const temporary = test.temporary.data;
    test.fillArray(keys, 1, ToKey<uint32_t>{});
    test.fillArray(addends, 1, ToAddend{});
    test.fillArray(bytes, 1, ToKey<uint8_t>{});
    test.fillArray(fractions, 1, ToFraction{});
    const auto measure = [&](const char* work, const std::function<cudaError_t(size_t&)>& queueCall, const Work& checkOutput) {
      test.measureWork(work, [] {}, [&](int, size_t& size) { return queueCall(size); }, checkOutput);
    };
    measure(
        "reduceArray i32",
        [&](size_t& size) { return cub::DeviceReduce::Sum(temporary, size, addends, output, length, stream); },
        [&] { test.addToChecksum(output, 1); });
    measure(
        "scanExclusive i32",
        [&](size_t& size) { return cub::DeviceScan::ExclusiveSum(temporary, size, addends, output, length, stream); },
        [&] { test.addToChecksum(output, length); });
    measure(
        "selectIf u32",
        [&](size_t& size) { return cub::DeviceSelect::If(temporary, size, keys, outputKeys, count.data, length, IsInLowerHalf{}, stream); },
        [&] { test.addToChecksum(outputKeys, count.copyToHost()[0]); });
    measure(
        "reduceByKey u32 i32",
        [&](size_t& size) {
          return cub::DeviceReduce::ReduceByKey(temporary, size, keys, outputKeys, addends, output, count.data, Add{}, length, stream);
        },
        [&] {
          const int runCount = count.copyToHost()[0];
          test.addToChecksum(outputKeys, runCount);
          test.addToChecksum(output, runCount);
        });
    measure(
        "computeHistogram u8",
        [&](size_t& size) { return cub::DeviceHistogram::HistogramEven(temporary, size, bytes, output, 257, 0, 256, length, stream); },
        [&] { test.addToChecksum(output, 256); });
    measure(
        "computeHistogram f32",
        [&](size_t& size) { return cub::DeviceHistogram::HistogramEven(temporary, size, fractions, output, 257, 0.0f, 1.0f, length, stream); },
        [&] { test.addToChecksum(output, 256); });
  });
  return true;
}

int main(int count, char** words) { return runProgram(count, words, measureAll); }
