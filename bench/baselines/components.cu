// The loop of examples/components-kernel.ts in CUDA C++. Arguments: samples, from, to, the starting labels.
#include "loop-tuner.cuh"

struct ComponentsArrays {
  Array<int> from;
  Array<int> to;
  Array<int> label;
};

// With `Cached`, a label may come from the multiprocessor's cache, which is faster but may give a stale
// value.
template <bool Cached>
struct Components : ComponentsArrays {
  static constexpr bool hasFrontier = false;

  __device__ int countItems(int) const { return from.length; }

  __device__ int loadLabel(int v) const { return Cached ? label[v] : __ldcg(&label[v]); }

  __device__ bool runStep(int, int edges) const {
    bool changed = false;
    // A thread has few edges, so unrolling would only add set-up.
#pragma unroll 1
    for (int e = getGridRank(); e < edges; e += getGridSize()) {
      const int v = __ldg(&from[e]);
      const int w = __ldg(&to[e]);
      const int a = loadLabel(v);
      const int b = loadLabel(w);
      if (a == b) continue;
      atomicMin(&label[a < b ? w : v], min(a, b));
      changed = true;
    }
    return changed;
  }
};

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  ComponentsArrays arrays;
  arrays.from = arguments.readNext<Array<int>>();
  arrays.to = arguments.readNext<Array<int>>();
  const auto start = arguments.readNext<Array<int>>();
  arrays.label = Array<int>::allocateElements(start.length);

  const int edges = arrays.from.length;
  LoopTuner tuner;
  tuner.addVariant(Components<false>{arrays}, edges, edges);
  tuner.addVariant(Components<true>{arrays}, edges, edges, ", cached");
  // The initial labels are set outside the timed region, whereas Warpstep's time includes them.
  return tuner.runCandidates(
      outputDirectory, samples, [&] { arrays.label.copyFrom(start); }, [&](int) { return arrays.label; });
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
