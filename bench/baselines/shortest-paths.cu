// Shortest paths with integer weights, by a frontier of the vertices whose distance fell in the previous round.
// Arguments: samples, offsets, neighbours, weights, source.
#include <climits>

#include "loop-tuner.cuh"

struct PathArrays {
  Array<int> offsets;
  Array<int> neighbours;
  Array<int> weights;
  int source;
  Array<int> distance;
  // Two frontiers of (vertex, distance). A round expands each vertex at most once, so each holds one per edge.
  Array<int2> frontiers;
  Array<int> sizes;
};

template <int ThreadsPerVertex>
struct ShortestPaths : PathArrays {
  static constexpr bool hasFrontier = true;

  __device__ void initializeState() const {
    for (int v = getGridRank(); v < distance.length; v += getGridSize())
      distance[v] = v == source ? 0 : INT_MAX;
    if (getGridRank() != 0) return;
    frontiers[0] = {source, 0};
    sizes[0] = 1;
    sizes[1] = 0;
  }

  __device__ int countItems(int round) const { return sizes[round % 3] * ThreadsPerVertex; }

  __device__ bool runStep(int round, int items) const {
    const int2* frontier = &frontiers[round & 1 ? neighbours.length : 0];
    int2* nextFrontier = &frontiers[round & 1 ? 0 : neighbours.length];
    int* nextSize = &sizes[(round + 1) % 3];
    if (getGridRank() == 0) sizes[(round + 2) % 3] = 0;
#pragma unroll 1
    for (int item = getGridRank(); item < items; item += getGridSize()) {
      const auto [v, length] = frontier[item / ThreadsPerVertex];
      const int begin = offsets[v];
      const int end = offsets[v + 1];
      const int limit = __ldcg(&distance[v]) < length ? begin : end;
#pragma unroll 1
      for (int e = begin + item % ThreadsPerVertex; e < limit; e += ThreadsPerVertex) {
        const int w = neighbours[e];
        const int candidate = length + weights[e];
        if (candidate < atomicMin(&distance[w], candidate)) nextFrontier[atomicAdd(nextSize, 1)] = {w, candidate};
      }
    }
    return true;
  }
};

template <int... ThreadsPerVertex>
void addPathVariants(LoopTuner& tuner, PathArrays arrays) {
  (tuner.addCooperativeVariant(ShortestPaths<ThreadsPerVertex>{arrays}, INT_MAX / 2,
                               ", " + std::to_string(ThreadsPerVertex) + " per vertex"),
   ...);
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  PathArrays arrays;
  arrays.offsets = arguments.readNext<Array<int>>();
  arrays.neighbours = arguments.readNext<Array<int>>();
  arrays.weights = arguments.readNext<Array<int>>();
  arrays.source = arguments.readNext<int>();
  arrays.distance = Array<int>::allocateElements(arrays.offsets.length - 1);
  arrays.frontiers = Array<int2>::allocateElements(2 * arrays.neighbours.length);
  arrays.sizes = Array<int>::allocateElements(3);

  LoopTuner tuner;
  addPathVariants<1, 4, 8, 32>(tuner, arrays);
  return tuner.runCandidates(
      outputDirectory, samples, [&] { arrays.distance.fillWithZeros(); },
      [&](int) { return arrays.distance; });
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
