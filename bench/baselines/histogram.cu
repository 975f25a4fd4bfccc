// CUB's histogram of 256 even bins, for suites/histogram.ts. Arguments: samples, launches per sample, bytes.
#include <cub/device/device_histogram.cuh>

#include "harness.cuh"

constexpr int BIN_COUNT = 256;

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto launches = arguments.readNext<int>();
  const auto bytes = arguments.readNext<Array<unsigned char>>();
  const auto counts = Array<int>::allocateElements(BIN_COUNT);
  size_t scratchBytes = 0;
  const auto computeHistogram = [&](void* scratch) {
    CHECK(cub::DeviceHistogram::HistogramEven(scratch, scratchBytes, bytes.data, counts.data, BIN_COUNT + 1, 0,
                                              BIN_COUNT, bytes.length, getStream()));
  };
  computeHistogram(nullptr);
  const auto scratch = Array<char>::allocateElements(scratchBytes);
  const Work run = [&] {
    for (int launch = 0; launch < launches; launch++) computeHistogram(scratch.data);
  };
  const double microseconds = measureMedianMicroseconds(samples, [] {}, run);
  reportResult(outputDirectory, {"CUB", microseconds, launches, ""}, counts.copyToHost());
  return true;
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
