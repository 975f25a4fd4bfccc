// The steps of kernels/jacobi-forms.ts in CUDA C++, one for each boundary rule. Arguments: samples, field, n, rounds.
#include "divisor.cuh"
#include "loop-tuner.cuh"

enum class Boundary { Fixed, Clamped, Periodic };

template <Boundary Rule>
struct Jacobi {
  static constexpr bool hasFrontier = false;

  float* even;
  float* odd;
  int n;
  Divisor byN;
  int roundCount;

  __device__ int countItems(int round) const { return round < roundCount ? n * n : 0; }

  __device__ bool runStep(int round, int cells) const {
    const float* from = round & 1 ? odd : even;
    float* to = round & 1 ? even : odd;
    bool moved = false;
    // No load can be reordered before the preceding store, so unrolling would only add registers and set-up.
#pragma unroll 1
    for (int cell = getGridRank(); cell < cells; cell += getGridSize()) {
      const int y = byN.divide(cell), x = cell - y * n;
      const int width = Rule == Boundary::Fixed ? n + 2 : n;
      const int i = Rule == Boundary::Fixed ? cell + 2 * y + width + 1 : cell;
      // Loads the cell at `offset`, or what replaces it beyond an edge. `period` is the extent of that axis.
      const auto loadNeighbour = [&](int offset, bool isAtEdge, int period) {
        if constexpr (Rule == Boundary::Fixed) return from[i + offset];
        return from[!isAtEdge ? i + offset : Rule == Boundary::Clamped ? i : i + offset - period];
      };
      const float next = 0.25f * (loadNeighbour(-1, x == 0, -n) + loadNeighbour(1, x == n - 1, n) +
                                  loadNeighbour(-width, y == 0, -cells) + loadNeighbour(width, y == n - 1, cells));
      moved |= next != from[i];
      to[i] = next;
    }
    return moved;
  }
};

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto start = arguments.readNext<Array<float>>();
  const auto n = arguments.readNext<int>();
  const auto roundCount = arguments.readNext<int>();
  const auto even = Array<float>::allocateElements(start.length);
  const auto odd = Array<float>::allocateElements(start.length);

  LoopTuner tuner;
  const Divisor byN(n);
  tuner.addCooperativeLoop("fixed", Jacobi<Boundary::Fixed>{even.data, odd.data, n, byN, roundCount}, n * n);
  tuner.addCooperativeLoop("clamped", Jacobi<Boundary::Clamped>{even.data, odd.data, n, byN, roundCount}, n * n);
  tuner.addCooperativeLoop("periodic", Jacobi<Boundary::Periodic>{even.data, odd.data, n, byN, roundCount}, n * n);
  const auto reset = [&] {
    even.copyFrom(start);
    odd.copyFrom(start);
  };
  return tuner.runCandidates(outputDirectory, samples, reset,
                             [&](int rounds) { return rounds % 2 == 0 ? even : odd; });
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
