// The loop of examples/search-kernel.ts in CUDA C++.
// Arguments: samples, offsets, neighbours, source, the number of vertices in the widest level.
#include "loop-tuner.cuh"

constexpr int UNREACHED = -1;

struct SearchArrays {
  Array<int> offsets;
  Array<int> neighbours;
  int source;
  Array<int> distance;
  Array<int> frontiers;
  Array<int> sizes;
};

// With `ReadFirst`, a plain read filters out visited vertices before the atomic.
template <int ThreadsPerVertex, bool ReadFirst>
struct Search : SearchArrays {
  static constexpr bool hasFrontier = true;

  __device__ void initializeState() const {
    for (int v = getGridRank(); v < distance.length; v += getGridSize())
      distance[v] = v == source ? 0 : UNREACHED;
    if (getGridRank() != 0) return;
    frontiers[0] = source;
    sizes[0] = 1;
    sizes[1] = 0;
  }

  __device__ int countItems(int level) const { return sizes[level % 3] * ThreadsPerVertex; }

  __device__ bool runStep(int level, int items) const {
    const int* frontier = &frontiers[level & 1 ? distance.length : 0];
    int* nextFrontier = &frontiers[level & 1 ? 0 : distance.length];
    int* nextSize = &sizes[(level + 1) % 3];
    if (getGridRank() == 0) sizes[(level + 2) % 3] = 0;
    bool found = false;
    // Both loops seldom repeat, so unrolling would only add set-up to the critical path.
#pragma unroll 1
    for (int item = getGridRank(); item < items; item += getGridSize()) {
      const int v = frontier[item / ThreadsPerVertex];
      const int end = offsets[v + 1];
#pragma unroll 1
      for (int e = offsets[v] + item % ThreadsPerVertex; e < end; e += ThreadsPerVertex) {
        const int w = neighbours[e];
        if (ReadFirst && distance[w] != UNREACHED) continue;
        if (atomicCAS(&distance[w], UNREACHED, level + 1) != UNREACHED) continue;
        nextFrontier[atomicAdd(nextSize, 1)] = w;
        found = true;
      }
    }
    return found;
  }
};

template <int ThreadsPerVertex>
void addSearchVariants(LoopTuner& tuner, SearchArrays arrays, int maxLevelSize) {
  const int maxItems = maxLevelSize * ThreadsPerVertex;
  const std::string version = ", " + std::to_string(ThreadsPerVertex) + " per vertex";
  tuner.addVariant(Search<ThreadsPerVertex, false>{arrays}, ThreadsPerVertex, maxItems, version);
  tuner.addVariant(Search<ThreadsPerVertex, true>{arrays}, ThreadsPerVertex, maxItems,
                   version + ", read first");
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  SearchArrays arrays;
  arrays.offsets = arguments.readNext<Array<int>>();
  arrays.neighbours = arguments.readNext<Array<int>>();
  arrays.source = arguments.readNext<int>();
  const auto maxLevelSize = arguments.readNext<int>();
  const int vertices = arrays.offsets.length - 1;
  arrays.distance = Array<int>::allocateElements(vertices);
  arrays.frontiers = Array<int>::allocateElements(2 * vertices);
  arrays.sizes = Array<int>::allocateElements(3);

  LoopTuner tuner;
  addSearchVariants<1>(tuner, arrays, maxLevelSize);
  addSearchVariants<4>(tuner, arrays, maxLevelSize);
  addSearchVariants<8>(tuner, arrays, maxLevelSize);
  // A warp for each vertex suits graphs with hubs.
  tuner.addCooperativeVariant(Search<32, false>{arrays}, maxLevelSize * 32, ", 32 per vertex");
  tuner.addCooperativeVariant(Search<32, true>{arrays}, maxLevelSize * 32, ", 32 per vertex, read first");
  return tuner.runCandidates(
      outputDirectory, samples, [&] { arrays.distance.fillWithZeros(); },
      [&](int) { return arrays.distance; });
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
