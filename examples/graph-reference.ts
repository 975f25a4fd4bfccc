// Graph algorithms in plain TypeScript, to check the kernels against.
import type { Edges, Graph } from './graph.js';
import { UNREACHED } from './search-kernel.js';

export interface SearchResult {
  readonly levels: number;
  readonly distance: Int32Array;
}

/** Breadth-first search from `source`. */
export function searchGraphOnHost({ rows, offsets, columnIndices }: Graph, source: number): SearchResult {
  const distance = new Int32Array(rows).fill(UNREACHED);
  distance[source] = 0;
  const queue = new Int32Array(rows);
  queue[0] = source;
  let queued = 1;
  for (let next = 0; next < queued; next++) {
    const vertex = queue[next];
    for (let edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) {
      const neighbour = columnIndices[edge];
      if (distance[neighbour] !== UNREACHED) continue;
      distance[neighbour] = distance[vertex] + 1;
      queue[queued++] = neighbour;
    }
  }
  return { levels: distance[queue[queued - 1]] + 1, distance };
}

/** Returns the length of the shortest path from `source` to each vertex, by the Bellman-Ford method with a queue. */
export function findShortestPathsOnHost(
  { rows, offsets, columnIndices, values }: Graph,
  source: number,
): Float64Array {
  const distance = new Float64Array(rows).fill(Infinity);
  distance[source] = 0;
  // Iteration reaches a vertex that is added again after its deletion.
  const queue = new Set([source]);
  for (const vertex of queue) {
    queue.delete(vertex);
    for (let edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) {
      const [neighbour, candidate] = [columnIndices[edge], distance[vertex] + values[edge]];
      if (candidate >= distance[neighbour]) continue;
      distance[neighbour] = candidate;
      queue.add(neighbour);
    }
  }
  return distance;
}

/** Returns the smallest vertex of each vertex's component, by union-find. */
export function labelComponentsOnHost(vertexCount: number, { from, to }: Edges): Int32Array {
  const parent = Int32Array.from({ length: vertexCount }, (_, vertex) => vertex);
  const findRoot = (start: number): number => {
    let vertex = start;
    while (parent[vertex] !== vertex) vertex = parent[vertex] = parent[parent[vertex]];
    return vertex;
  };
  for (const [edge, vertex] of from.entries()) {
    const [fromRoot, toRoot] = [findRoot(vertex), findRoot(to[edge])];
    parent[Math.max(fromRoot, toRoot)] = Math.min(fromRoot, toRoot);
  }
  return parent.map((_, vertex) => findRoot(vertex));
}
