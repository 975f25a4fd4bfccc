// The kernels of graphs.ts.
KERNEL countInDegrees(const int* targets, int* degrees, int count) {
  const int edge = getGridRank();
  if (edge < count) atomicAdd(&degrees[targets[edge]], 1);
}

KERNEL stepPageRank(const int* offsets, const int* sources, const int* outDegrees, const float* ranks,
                    float* nextRanks, double damping, int count) {
  const int vertex = getGridRank();
  if (vertex >= count) return;
  double sum = 0;
  for (int edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++)
    sum += double(ranks[sources[edge]]) / outDegrees[sources[edge]];
  nextRanks[vertex] = (1 - damping) / count + damping * sum;
}

KERNEL relaxEdges(const int* sources, const int* targets, const int* weights, const int* distances,
                  int* nextDistances, int count) {
  const int edge = getGridRank();
  if (edge >= count) return;
  const int candidate = distances[sources[edge]] + weights[edge];
  if (candidate < distances[targets[edge]]) atomicMin(&nextDistances[targets[edge]], candidate);
}

KERNEL expandFrontier(const int* offsets, const int* neighbours, const uint8_t* isVisited,
                      uint8_t* isInFrontier, int count) {
  const int vertex = getGridRank();
  if (vertex >= count || isVisited[vertex]) return;
  bool isFound = false;
  for (int edge = offsets[vertex]; edge < offsets[vertex + 1] && !isFound; edge++)
    isFound = isVisited[neighbours[edge]] == 1;
  isInFrontier[vertex] = isFound;
}

KERNEL countCommonNeighbours(const int* offsets, const int* sources, const int* targets, int* counts,
                             int count) {
  const int edge = getGridRank();
  if (edge >= count) return;
  const int source = sources[edge], target = targets[edge];
  int i = offsets[source], j = offsets[target], commonCount = 0;
  while (i < offsets[source + 1] && j < offsets[target + 1]) {
    if (targets[i] < targets[j]) {
      i++;
    } else if (targets[i] > targets[j]) {
      j++;
    } else {
      commonCount++;
      i++;
      j++;
    }
  }
  counts[edge] = commonCount;
}
