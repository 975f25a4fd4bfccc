// The loop of examples/jacobi-kernel.ts in CUDA C++. Arguments: samples, field, n, tolerance.
#include "divisor.cuh"
#include "jacobi-on-chip.cuh"
#include "loop-tuner.cuh"

struct Jacobi {
  static constexpr bool hasFrontier = false;

  float* even;
  float* odd;
  int n;
  Divisor byN;
  float tolerance;

  __device__ int countItems(int) const { return n * n; }

  __device__ bool runStep(int round, int cells) const {
    const float* from = round & 1 ? odd : even;
    float* to = round & 1 ? even : odd;
    const int width = n + 2;
    bool moved = false;
    // No load can be reordered before the preceding store, so unrolling would only add registers and set-up.
#pragma unroll 1
    for (int cell = getGridRank(); cell < cells; cell += getGridSize()) {
      const int i = cell + 2 * byN.divide(cell) + width + 1;
      const float next = 0.25f * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
      moved |= fabsf(next - from[i]) > tolerance;
      to[i] = next;
    }
    return moved;
  }
};

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto start = arguments.readNext<Array<float>>();
  const auto n = arguments.readNext<int>();
  const auto tolerance = arguments.readNext<float>();
  const auto even = Array<float>::allocateElements(start.length);
  const auto odd = Array<float>::allocateElements(start.length);

  LoopTuner tuner;
  tuner.addVariant(Jacobi{even.data, odd.data, n, Divisor(n), tolerance}, n * n, n * n);
  const auto edges = addOnChipKernels(tuner, even.data, odd.data, n, tolerance);
  const auto reset = [&] {
    edges.fillWithZeros();
    even.copyFrom(start);
    odd.copyFrom(start);
  };
  return tuner.runCandidates(outputDirectory, samples, reset,
                             [&](int rounds) { return rounds % 2 == 0 ? even : odd; });
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
