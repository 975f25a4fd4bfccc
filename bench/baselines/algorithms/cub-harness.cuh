// What the CUB programs share. bench/algorithms/inputs.ts generates the same inputs and the same checksums.
//
// After the output directory and the sample count, a program's arguments are the number of sizes, and a length and a
// call count for each. Each
// result is named `<work>,<distribution>,<length>`, and its output is one checksum.
#pragma once
#include <cstdint>

#include "../harness.cuh"

enum class Distribution { uniform, sorted, few };

__device__ inline uint32_t hashWord(uint32_t x) {
  x = x * 2654435761u + 12345;
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

__device__ inline uint32_t generateWord(Distribution distribution, int index, int length) {
  if (distribution == Distribution::sorted) return uint32_t(index >> 3) * (0xffffffffu / uint32_t((length >> 3) + 1));
  return distribution == Distribution::few ? hashWord(hashWord(index) & 15) : hashWord(index);
}

// Fills each `length` consecutive elements of `array` alike, with `convert(word, index)`.
template <class T, class Convert>
__global__ void fillElements(Array<T> array, Distribution distribution, int length, Convert convert) {
  for (int i = getGridRank(); i < array.length; i += getGridSize())
    array[i] = convert(generateWord(distribution, i % length, length), i % length);
}

template <class T>
struct ToKey {
  __device__ T operator()(uint32_t word, int) const {
    return sizeof(T) == 8 ? T(uint64_t(word) << 32 | hashWord(word)) : T(word >> (32 - 8 * sizeof(T)) % 32);
  }
};

template <class T>
__global__ void addChecksum(const T* elements, int length, unsigned long long* checksum) {
  unsigned long long sum = 0;
  for (int i = getGridRank(); i < length; i += getGridSize()) sum += uint64_t(elements[i]) * (hashWord(i) | 1);
  atomicAdd(checksum, sum);
}

// Keeps the stream busy while the host queues the calls, so that the host's time between launches is not measured.
__global__ void holdStream() {
  for (const long long start = clock64(); clock64() - start < 3000000;) {}
}

const LaunchConfig FULL_GRID{512, 256};

struct Case {
  std::string outputDirectory;
  int sampleCount;
  int length;
  int callCount;
  Distribution distribution;
  std::string distributionName;
  Array<char> temporary;
  Array<unsigned long long> checksum;

  template <class T, class Convert>
  void fillArray(T* elements, int copyCount, Convert convert) const {
    launchKernel(fillElements<T, Convert>, FULL_GRID, Array<T>{elements, copyCount * length}, distribution, length, convert);
  }

  template <class T>
  void addToChecksum(const T* elements, int count) const {
    launchKernel(addChecksum<T>, FULL_GRID, elements, count, checksum.data);
  }

  // Times `callCount` calls of `queueCall(call, temporaryBytes)`. `checkOutput` then calls `addToChecksum`.
  void measureWork(const std::string& work, const Work& resetInputs,
                   const std::function<cudaError_t(int, size_t&)>& queueCall, const Work& checkOutput) const {
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    std::vector<float> milliseconds(sampleCount + 1);
    for (float& sample : milliseconds) {
      resetInputs();
      launchKernel(holdStream, {1, 1});
      CHECK(cudaEventRecord(start, getStream()));
      for (int call = 0; call < callCount; call++) {
        size_t temporaryBytes = temporary.length;
        CHECK(queueCall(call, temporaryBytes));
      }
      CHECK(cudaEventRecord(stop, getStream()));
      CHECK(cudaEventSynchronize(stop));
      CHECK(cudaEventElapsedTime(&sample, start, stop));
    }
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    std::sort(milliseconds.begin() + 1, milliseconds.end());
    checksum.fillWithZeros();
    checkOutput();
    const std::string name = work + "," + distributionName + "," + std::to_string(length);
    reportResult(outputDirectory, {name, milliseconds[1 + sampleCount / 2] * 1e3 / callCount, 1, ""}, checksum.copyToHost());
  }
};

// The most elements that the calls of one case have together.
constexpr int MAX_ELEMENTS = 100000007;

inline void forEachCase(const std::string& outputDirectory, Arguments& arguments, const std::function<void(const Case&)>& runCase) {
  const int sampleCount = arguments.readNext<int>();
  const auto temporary = Array<char>::allocateElements(1 << 28);
  const auto checksum = Array<unsigned long long>::allocateElements(1);
  for (int remaining = arguments.readNext<int>(); remaining > 0; remaining--) {
    const int length = arguments.readNext<int>(), callCount = arguments.readNext<int>();
    if (int64_t(length) * callCount > MAX_ELEMENTS) throw std::runtime_error("too many elements");
    for (const auto& [distribution, name] : {std::pair{Distribution::uniform, "uniform"},
                                             std::pair{Distribution::sorted, "sorted"},
                                             std::pair{Distribution::few, "few-valued"}})
      runCase({outputDirectory, sampleCount, length, callCount, distribution, name, temporary, checksum});
  }
}
