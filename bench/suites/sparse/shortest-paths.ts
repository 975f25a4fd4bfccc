// Compares `findShortestPaths` with CUDA C++, which has integer distances where Warpstep has f64.
import type { Device } from 'warpstep';
import { findShortestPaths } from 'warpstep/sparse';
import { findShortestPathsOnHost } from '../../../examples/graph-reference.js';
import type { Graph } from '../../../examples/graph.js';
import { createSeededRandom } from '../../../examples/random.js';
import { runBaseline } from '../../cuda-baselines.js';
import { compareGraphFunction } from '../../graph-functions.js';
import { forEachGraph } from '../../graphs.js';
import { hasSameBits } from '../../loop-comparison.js';
import { reportFailure } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';

const SOURCE = 0;
const GRAPH_FILE = /^(travel-times-.*|email-Enron)\.mtx(\.gz)?$/;
const MAX_RANDOM_WEIGHT = 1000;
const BASELINE_UNREACHED = 2 ** 31 - 1;

/** Returns `graph`, with random integer weights if it has none. */
function ensureWeights(graph: Graph): Graph {
  if (graph.values.some((weight) => weight !== 1)) return graph;
  const random = createSeededRandom(graph.rows);
  return { ...graph, values: graph.values.map(() => 1 + Math.floor(MAX_RANDOM_WEIGHT * random())) };
}

async function compareOnGraph(device: Device, input: string, graph: Graph): Promise<void> {
  const label = `Shortest paths, ${input}`;
  const expected = findShortestPathsOnHost(graph, SOURCE);
  const baselines = await runBaseline('shortest-paths', label, [
    graph.offsets,
    graph.columnIndices,
    Int32Array.from(graph.values),
    SOURCE,
  ]);
  const expectedIntegers = Int32Array.from(expected, (distance) => Math.min(distance, BASELINE_UNREACHED));
  for (const { name, output } of baselines)
    if (!hasSameBits(output, expectedIntegers)) reportFailure(label, `${name} and plain TypeScript disagree`);
  await compareGraphFunction(device, {
    name: 'findShortestPaths',
    input,
    graph,
    call: (deviceGraph, options) => findShortestPaths(deviceGraph, SOURCE, options),
    expected,
    baselines,
  });
}

export async function runShortestPathsSuite({ device }: SuiteContext): Promise<void> {
  await forEachGraph(
    'Shortest paths',
    (input, graph) => compareOnGraph(device, input, ensureWeights(graph)),
    GRAPH_FILE,
  );
}
