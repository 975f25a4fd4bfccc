import { grid, kernel, scratch } from 'warpstep';

/** The links into page i come from `sources[offsets[i]]` up to `sources[offsets[i + 1]]`. */
export interface Graph {
  offsets: Uint32Array;
  sources: Uint32Array;
  outDegree: Uint32Array;
}

interface Options {
  damping?: number;
  tolerance?: number;
  maxRounds?: number;
}

export const computePageRank = kernel((graph: Graph, rank: Float64Array, options: Options = {}) => {
  const { offsets, sources, outDegree } = graph;
  const { damping = 0.85, tolerance = 1e-9, maxRounds = 100 } = options;
  const vertexCount = rank.length;
  const contribution = scratch(Float64Array, vertexCount);
  for (const vertex of grid.range(vertexCount)) rank[vertex] = 1 / vertexCount;
  for (let rounds = 1; rounds <= maxRounds; rounds++) {
    let [dangling, change] = [0, 0];
    for (const vertex of grid.range(vertexCount)) {
      if (outDegree[vertex]) contribution[vertex] = rank[vertex] / outDegree[vertex];
      else dangling += rank[vertex];
    }
    dangling = grid.sum(dangling);
    for (const vertex of grid.range(vertexCount)) {
      const inflow = sources
        .subarray(offsets[vertex], offsets[vertex + 1])
        .reduce((sum, source) => sum + contribution[source], 0);
      const next = (1 - damping) / vertexCount + damping * (inflow + dangling / vertexCount);
      change += Math.abs(next - rank[vertex]);
      rank[vertex] = next;
    }
    if (grid.sum(change) < tolerance) return rounds;
  }
  throw new Error(`The ranks have not converged after ${maxRounds} rounds.`);
});
