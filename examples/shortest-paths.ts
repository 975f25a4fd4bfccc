// Shortest paths in a weighted graph: warpstep run examples/shortest-paths.ts [file.mtx | file.mtx.gz]
import { isDeepStrictEqual } from 'node:util';
import { openDevice } from 'warpstep';
import { findShortestPaths } from 'warpstep/sparse';
import { findShortestPathsOnHost } from './graph-reference.js';
import { createStreetGrid, readGraph } from './graph.js';
import { InputError, parseMatrixFileArgument, runMain } from './input-error.js';

const SOURCE = 0;

await runMain(async (args) => {
  const file = parseMatrixFileArgument('examples/shortest-paths.ts', args);
  const graph = file === undefined ? createStreetGrid(48) : readGraph(file);
  const negativeLength = graph.values.find((length) => length < 0);
  if (negativeLength) throw new InputError(`${file}: an edge has the negative length ${negativeLength}`);

  const distances = await findShortestPaths(graph, SOURCE);

  if (!isDeepStrictEqual(distances, findShortestPathsOnHost(graph, SOURCE)))
    throw new Error('the kernel and plain TypeScript disagree');
  const reached = distances.filter((distance) => distance < Infinity);
  const [vertexCount, reachedCount, largest, sum] = [
    graph.rows,
    reached.length,
    reached.reduce((a, b) => Math.max(a, b)),
    reached.reduce((a, b) => a + b),
  ].map((number) => number.toLocaleString('en-US'));
  console.log(
    `Found the shortest paths among ${vertexCount} vertices in one launch on ${openDevice().name}.`,
  );
  console.log(`From vertex 1: ${reachedCount} reached, largest distance ${largest}, sum ${sum}.`);
  console.log('Plain TypeScript finds the same distances.');
});
