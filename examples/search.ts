// Breadth-first search in one launch: warpstep run examples/search.ts [file.mtx | file.mtx.gz]
import { isDeepStrictEqual } from 'node:util';
import { openDevice } from 'warpstep';
import { readGraph, createStreetGrid } from './graph.js';
import { parseMatrixFileArgument, runMain } from './input-error.js';
import { searchGraph, UNREACHED } from './search-kernel.js';
import { searchGraphOnHost } from './graph-reference.js';

const SOURCE = 0;

await runMain(async (args) => {
  const file = parseMatrixFileArgument('examples/search.ts', args);
  const graph = file === undefined ? createStreetGrid(64) : readGraph(file);
  const { rows: vertices, offsets, columnIndices: neighbours } = graph;

  const distance = new Int32Array(vertices);
  const levels = await searchGraph.run(offsets, neighbours, SOURCE, distance);

  if (!isDeepStrictEqual({ levels, distance }, searchGraphOnHost(graph, SOURCE))) {
    throw new Error('the kernel and plain TypeScript disagree');
  }
  const reached = distance.filter((hops) => hops !== UNREACHED);
  const largest = reached.reduce((a, b) => Math.max(a, b));
  const sum = reached.reduce((a, b) => a + b);
  const formatCount = (count: number): string => count.toLocaleString('en-US');
  console.log(`Searched ${formatCount(vertices)} vertices in one launch on ${openDevice().name}.`);
  console.log(
    `From vertex 1: ${formatCount(reached.length)} reached, largest distance ${formatCount(largest)}, sum ${formatCount(sum)}.`,
  );
  console.log('Plain TypeScript finds the same distances.');
});
