// Connected components by concurrent union-find. A vertex's parent is never larger than the vertex, so the root of a tree
// is its smallest vertex.
import { grid, kernel, relaxed, type AnyArray, type i32 } from 'warpstep';
import { assertRowOffsets, findRow, type Adjacency } from './adjacency.js';
import type { AnyCsrMatrix } from './csr-matrix.js';
import { computeVertexValues, type GraphOptions } from './vertex-values.js';

/** A vertex's first parent is the smallest of itself and this many of its neighbours. */
const SAMPLED_EDGES = Object.freeze([0, 1, 2, 3]);

/** Sets the parent of `vertex` to its root. Storing each step shortens the paths of the threads below it. */
function compressPath(parents: Int32Array, vertex: i32): void {
  for (let parent = relaxed.load(parents, vertex); ;) {
    const ancestor = relaxed.load(parents, parent);
    if (ancestor === parent) return;
    parent = relaxed.store(parents, vertex, ancestor);
  }
}

/** Joins the trees of `first` and `second`. It stops at a common ancestor, so most calls never read a root's element. */
function joinTrees(parents: Int32Array, first: i32, second: i32): void {
  let [a, b] = [relaxed.load(parents, first), relaxed.load(parents, second)];
  while (a !== b) {
    const high = Math.max(a, b);
    [a, b] = [relaxed.load(parents, Math.min(a, b)), relaxed.load(parents, high)];
    if (a >= b) continue;
    // This moves the subtree of `high`. Unless `high` was a root, the tree that it has left remains to be joined.
    b = relaxed.min(parents, high, a);
    if (b === high) return;
  }
}

const labelComponents = kernel(({ offsets, columnIndices }: Adjacency, parents: Int32Array) => {
  for (const vertex of grid.range(parents.length)) {
    assertRowOffsets({ offsets, columnIndices }, vertex);
    const [begin, end] = [offsets[vertex], offsets[vertex + 1]];
    const loadNeighbour = (k: i32): i32 => columnIndices[Math.min(begin + k, end - 1)];
    parents[vertex] = begin < end ? Math.min(vertex, ...SAMPLED_EDGES.map(loadNeighbour)) : vertex;
  }
  grid.sync();
  for (const vertex of grid.range(parents.length)) compressPath(parents, vertex);
  grid.sync();
  for (const edge of grid.range(columnIndices.length))
    joinTrees(parents, findRow(offsets, edge), columnIndices[edge]);
  grid.sync();
  for (const vertex of grid.range(parents.length)) compressPath(parents, vertex);
});

/**
 * Resolves to the smallest vertex that is connected to each vertex of `graph`, ignoring the direction of edges.
 * @example const labels = await findConnectedComponents(graph);
 */
export function findConnectedComponents<Output extends AnyArray<Int32Array> = Int32Array>(
  graph: AnyCsrMatrix,
  options?: GraphOptions<Output>,
): Promise<Output> {
  const call = { name: 'findConnectedComponents', graph, type: Int32Array, options };
  return computeVertexValues(call, (sequence, { adjacency, result }) =>
    sequence.enqueue(labelComponents, adjacency, result),
  );
}
