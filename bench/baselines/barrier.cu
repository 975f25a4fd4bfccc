// The kernels of suites/barrier.ts with cooperative groups. Arguments: samples, blocks, threads, barriers.
#include <cooperative_groups.h>

#include "harness.cuh"

constexpr int WORDS_PER_CACHE_LINE = 32;
constexpr int WRITER_RANK = 33;
constexpr int READER_RANK = 65;

template <bool Exchanges>
__global__ void runBarriers(int barriers, int* words, int* staleReads) {
  const int ownOffset = blockIdx.x * WORDS_PER_CACHE_LINE;
  const int neighbourOffset = (blockIdx.x + 1) % gridDim.x * WORDS_PER_CACHE_LINE;
  int stale = 0;
  for (int round = 0; round < barriers; round++) {
    const int bufferOffset = (round & 1) * gridDim.x * WORDS_PER_CACHE_LINE;
    if (Exchanges && threadIdx.x == WRITER_RANK) words[bufferOffset + ownOffset] = round;
    cooperative_groups::this_grid().sync();
    if (Exchanges && threadIdx.x == READER_RANK) stale |= words[bufferOffset + neighbourOffset] ^ round;
  }
  if (stale != 0) atomicAdd(staleReads, 1);
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto blocks = arguments.readNext<int>();
  const auto threads = arguments.readNext<int>();
  const auto barriers = arguments.readNext<int>();
  const auto words = Array<int>::allocateElements(2 * blocks * WORDS_PER_CACHE_LINE);
  const auto staleReads = Array<int>::allocateElements(1);
  const LaunchConfig config{dim3(blocks), dim3(threads), true};

  const auto timeKernel = [&](const char* name, auto kernel) {
    staleReads.fillWithZeros();
    const Work run = [&] { launchKernel(kernel, config, barriers, words.data, staleReads.data); };
    const double microseconds = measureMedianMicroseconds(samples, [] {}, run);
    reportResult(outputDirectory, {name, microseconds, barriers, ""}, staleReads.copyToHost());
  };
  timeKernel("bare", runBarriers<false>);
  timeKernel("with a word exchanged", runBarriers<true>);
  return true;
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
