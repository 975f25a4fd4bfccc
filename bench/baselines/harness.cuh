// Support code for the baseline programs: arguments, device arrays, launches, timing and results.
//
// A program is called as `program <output directory> <arguments...>`. An array argument is the path of a file
// of raw bytes. For each result, the program prints one line of JSON and writes `<output
// directory>/<name>.out`.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#define CHECK(call) checkStatus((call), #call)

inline void checkStatus(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, so that later measurements can run.
  throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

// Runs `work` and returns whether it succeeded. A failure goes to stderr.
inline bool tryMeasurement(const std::string& what, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    fprintf(stderr, "%s: %s\n", what.c_str(), error.what());
    return false;
  }
}

// Returns the one stream that all work uses. Launches on it are faster than on the default stream.
inline cudaStream_t getStream() {
  static cudaStream_t instance = nullptr;
  if (!instance) CHECK(cudaStreamCreateWithFlags(&instance, cudaStreamNonBlocking));
  return instance;
}

// Device memory with its length, like a typed array. It lives until the program ends.
template <class T>
struct Array {
  T* data;
  int length;

  __device__ T& operator[](int index) const { return data[index]; }

  size_t getByteLength() const { return sizeof(T) * length; }

  static Array allocateElements(size_t length) {
    Array array{nullptr, static_cast<int>(length)};
    CHECK(cudaMalloc(&array.data, array.getByteLength()));
    return array;
  }

  static Array loadFile(const std::string& path) {
    std::vector<T> host(std::filesystem::file_size(path) / sizeof(T));
    const Array array = allocateElements(host.size());
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(host.data()), array.getByteLength())) {
      throw std::runtime_error("cannot read " + path);
    }
    CHECK(cudaMemcpyAsync(array.data, host.data(), array.getByteLength(), cudaMemcpyDefault, getStream()));
    CHECK(cudaStreamSynchronize(getStream()));
    return array;
  }

  std::vector<T> copyToHost() const {
    std::vector<T> host(length);
    CHECK(cudaMemcpyAsync(host.data(), data, getByteLength(), cudaMemcpyDefault, getStream()));
    CHECK(cudaStreamSynchronize(getStream()));
    return host;
  }

  void copyFrom(Array source) const {
    CHECK(cudaMemcpyAsync(data, source.data, getByteLength(), cudaMemcpyDefault, getStream()));
  }

  void fillWithZeros() const { CHECK(cudaMemsetAsync(data, 0, getByteLength(), getStream())); }
};

// Reads the command-line arguments from left to right.
class Arguments {
 public:
  Arguments(int count, char** words) : words(words + 1, words + count) {}

  template <class T>
  T readNext() {
    if (position == words.size()) throw std::runtime_error("too few arguments");
    const std::string& word = words[position++];
    if constexpr (std::is_same_v<T, std::string>) {
      return word;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return static_cast<T>(std::stod(word));
    } else {
      return T::loadFile(word);
    }
  }

  // One value for each of a kernel's parameters. Braces evaluate from left to right.
  template <class... Parameters>
  std::tuple<Parameters...> readArgumentsFor(void (*)(Parameters...)) {
    return {readNext<Parameters>()...};
  }

 private:
  std::vector<std::string> words;
  size_t position = 0;
};

// Implements a program's `main`. `runMeasurements` returns whether every measurement succeeded.
inline int runProgram(int count, char** words,
                      bool (*runMeasurements)(const std::string& outputDirectory, Arguments&)) {
  bool succeeded = false;
  tryMeasurement(words[0], [&] {
    Arguments arguments(count, words);
    succeeded = runMeasurements(arguments.readNext<std::string>(), arguments);
  });
  return succeeded ? 0 : 1;
}

struct LaunchConfig {
  dim3 blocks;
  dim3 threads;
  bool cooperative = false;
};

template <class... Parameters, class... Values>
void launchKernel(void (*kernel)(Parameters...), LaunchConfig config, Values... values) {
  cudaLaunchAttribute cooperative{};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  cudaLaunchConfig_t native{};
  native.gridDim = config.blocks;
  native.blockDim = config.threads;
  native.stream = getStream();
  native.attrs = &cooperative;
  native.numAttrs = config.cooperative ? 1 : 0;
  CHECK(cudaLaunchKernelEx(&native, kernel, values...));
}

// The thread's index in a one-dimensional grid, and the number of threads in the grid.
__device__ inline int getGridRank() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int getGridSize() { return gridDim.x * blockDim.x; }

using Work = std::function<void()>;

// Returns the median device time of `run`, after one warm-up. `reset` runs before each sample, untimed.
// So does `enqueueDelay`, whose work is still running while the host queues that of `run`.
inline double measureMedianMicroseconds(int samples, const Work& reset, const Work& run,
                                        const Work& enqueueDelay = [] {}) {
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  std::vector<double> times;
  for (int sample = -1; sample < samples; sample++) {
    reset();
    CHECK(cudaStreamSynchronize(getStream()));
    enqueueDelay();
    CHECK(cudaEventRecord(start, getStream()));
    run();
    CHECK(cudaEventRecord(stop, getStream()));
    CHECK(cudaEventSynchronize(stop));
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    if (sample >= 0) times.push_back(milliseconds * 1e3);
  }
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

struct Result {
  std::string name;
  double microseconds;
  int rounds;
  std::string tuning;
};

template <class T>
void reportResult(const std::string& outputDirectory, const Result& result, const std::vector<T>& output) {
  const std::string path = outputDirectory + "/" + result.name + ".out";
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(output.data()), sizeof(T) * output.size());
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
  printf("{\"name\":\"%s\",\"microseconds\":%.3f,\"rounds\":%d,\"tuning\":\"%s\"}\n", result.name.c_str(),
         result.microseconds, result.rounds, result.tuning.c_str());
  fflush(stdout);
}
