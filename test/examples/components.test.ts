// The label propagation kernel, which the benchmark compares with cooperative groups.
import { expect, test } from 'vitest';
import { createCsrMatrix } from 'warpstep/sparse';
import { labelComponents } from '../../examples/components-kernel.js';
import { labelComponentsOnHost } from '../../examples/graph-reference.js';
import { createStreetGrid, getUndirectedEdges } from '../../examples/graph.js';

async function labelGraph(graph) {
  const { from, to } = getUndirectedEdges(graph);
  const labels = new Int32Array(graph.rows);
  await labelComponents.run(from, to, labels);
  return labels;
}

test('labels a street grid as union-find does', async () => {
  const graph = createStreetGrid(40);
  expect(await labelGraph(graph)).toEqual(labelComponentsOnHost(graph.rows, getUndirectedEdges(graph)));
});

test('joins vertices regardless of edge direction, with self-loops and duplicate edges', async () => {
  const graph = createCsrMatrix([
    [0, 0],
    [4, 1],
    [4, 1],
    [1, 4],
    [4, 6],
    [3, 2],
  ]);
  expect(await labelGraph(graph)).toEqual(Int32Array.of(0, 1, 2, 2, 1, 5, 1));
});

test('handles a graph with no edges', async () => {
  expect(await labelGraph(createCsrMatrix([], { rows: 3 }))).toEqual(Int32Array.of(0, 1, 2));
});
