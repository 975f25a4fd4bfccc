// Steps of graph algorithms, on edge lists and on adjacency lists in CSR form.
import { grid, kernel, relaxed } from 'warpstep';
import type { CorpusCases } from './corpus-case.js';
import { createRandomFloats, getSparsePattern, fillWithIntegers } from './inputs.js';

const countInDegrees = kernel((targets: Int32Array, degrees: Int32Array) => {
  for (const edge of grid.range(targets.length)) relaxed.add(degrees, targets[edge], 1);
});

const stepPageRank = kernel(
  (
    offsets: Int32Array,
    sources: Int32Array,
    outDegrees: Int32Array,
    ranks: Float32Array,
    nextRanks: Float32Array,
    damping: number,
  ) => {
    for (const vertex of grid.range(ranks.length)) {
      let sum = 0;
      for (const source of sources.subarray(offsets[vertex], offsets[vertex + 1]))
        sum += ranks[source] / outDegrees[source];
      nextRanks[vertex] = (1 - damping) / ranks.length + damping * sum;
    }
  },
);

const relaxEdges = kernel(
  (
    sources: Int32Array,
    targets: Int32Array,
    weights: Int32Array,
    distances: Int32Array,
    nextDistances: Int32Array,
  ) => {
    for (const edge of grid.range(sources.length)) {
      const candidate = distances[sources[edge]] + weights[edge];
      if (candidate < distances[targets[edge]]) relaxed.min(nextDistances, targets[edge], candidate);
    }
  },
);

const expandFrontier = kernel(
  (offsets: Int32Array, neighbours: Int32Array, isVisited: Uint8Array, isInFrontier: Uint8Array) => {
    for (const vertex of grid.range(isVisited.length)) {
      if (isVisited[vertex]) continue;
      const adjacent = neighbours.subarray(offsets[vertex], offsets[vertex + 1]);
      isInFrontier[vertex] = adjacent.some((neighbour) => isVisited[neighbour] === 1) ? 1 : 0;
    }
  },
);

const countCommonNeighbours = kernel(
  (offsets: Int32Array, sources: Int32Array, targets: Int32Array, counts: Int32Array) => {
    for (const edge of grid.range(targets.length)) {
      const [source, target] = [sources[edge], targets[edge]];
      let [i, j, commonCount] = [offsets[source], offsets[target], 0];
      while (i < offsets[source + 1] && j < offsets[target + 1]) {
        if (targets[i] < targets[j]) i++;
        else if (targets[i] > targets[j]) j++;
        else {
          commonCount++;
          i++;
          j++;
        }
      }
      counts[edge] = commonCount;
    }
  },
);

export const GRAPH_CASES: CorpusCases = {
  countInDegrees: {
    kernel: countInDegrees,
    createInput(size) {
      const { rowCount, columns } = getSparsePattern(size);
      return { args: [columns, new Int32Array(rowCount)], count: columns.length };
    },
  },
  stepPageRank: {
    kernel: stepPageRank,
    createInput(size) {
      const { rowCount: count, offsets, columns } = getSparsePattern(size);
      const outDegrees = new Int32Array(count);
      for (let edge = 0; edge < columns.length; edge++) outDegrees[columns[edge]]++;
      return {
        args: [offsets, columns, outDegrees, createRandomFloats(count, 1), new Float32Array(count), 0.85],
        count,
      };
    },
  },
  relaxEdges: {
    kernel: relaxEdges,
    createInput(size) {
      const { rowCount, rows, columns } = getSparsePattern(size);
      const weights = fillWithIntegers(new Int32Array(rows.length), 100, 2);
      const distances = fillWithIntegers(new Int32Array(rowCount), 200, 3);
      return { args: [rows, columns, weights, distances, distances.slice()], count: rows.length };
    },
  },
  expandFrontier: {
    kernel: expandFrontier,
    createInput(size) {
      const { rowCount: count, offsets, columns } = getSparsePattern(size);
      const isVisited = new Uint8Array(createRandomFloats(count, 2).map((value) => Number(value < 0.1)));
      return { args: [offsets, columns, isVisited, new Uint8Array(count)], count };
    },
  },
  countCommonNeighbours: {
    kernel: countCommonNeighbours,
    createInput(size) {
      const { offsets, rows, columns } = getSparsePattern(size);
      return { args: [offsets, rows, columns, new Int32Array(rows.length)], count: rows.length };
    },
  },
};
