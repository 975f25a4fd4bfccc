// Compares the search example and `findHopCounts` with CUDA C++, on a generated graph and those in WARPSTEP_DATA.
import type { Device } from 'warpstep';
import { findHopCounts } from 'warpstep/sparse';
import type { Graph } from '../../../examples/graph.js';
import { searchGraph, UNREACHED } from '../../../examples/search-kernel.js';
import { searchGraphOnHost } from '../../../examples/graph-reference.js';
import { runBaseline } from '../../cuda-baselines.js';
import { compareGraphFunction } from '../../graph-functions.js';
import { forEachGraph } from '../../graphs.js';
import { formatLaunchConfig, reportLoop, type LoopResult } from '../../loop-comparison.js';
import { tryMeasurement, reportRow } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';
import { measureDeviceMicroseconds } from '../../timing.js';

const SOURCE = 0;

async function timeWarpstep(device: Device, graph: Graph): Promise<LoopResult> {
  using offsets = device.array(graph.offsets);
  using neighbours = device.array(graph.columnIndices);
  using distance = device.array(Int32Array, graph.rows);
  const args = [offsets, neighbours, SOURCE, distance] as const;
  const rounds = await searchGraph.run(...args);
  const resetInputs = (): void => {
    distance.fill(0);
  };
  const microseconds = await measureDeviceMicroseconds(
    device,
    () => searchGraph.enqueue(...args),
    resetInputs,
  );
  const output = await distance.read();
  return {
    name: 'Warpstep',
    microseconds,
    rounds,
    output,
    tuning: formatLaunchConfig(searchGraph.shape(...args)),
  };
}

async function compareOnGraph(device: Device, input: string, graph: Graph): Promise<void> {
  const { levels, distance } = searchGraphOnHost(graph, SOURCE);
  const levelSizes = new Int32Array(levels);
  for (const hops of distance) if (hops !== UNREACHED) levelSizes[hops]++;
  const maxLevelSize = levelSizes.reduce((a, b) => Math.max(a, b));

  const label = `Search, ${input}`;
  const warpstep = await tryMeasurement(label, () => timeWarpstep(device, graph));
  const baselines = await runBaseline('search', label, [
    graph.offsets,
    graph.columnIndices,
    SOURCE,
    maxLevelSize,
  ]);
  reportLoop('Search', input, warpstep, baselines, {
    name: 'plain TypeScript',
    rounds: levels,
    output: distance,
  });
  await compareGraphFunction(device, {
    name: 'findHopCounts',
    input,
    graph,
    call: (deviceGraph, options) => findHopCounts(deviceGraph, SOURCE, options),
    expected: distance,
    baselines,
  });
  reportRow('Search: the graphs, from vertex 1', {
    input,
    vertices: graph.rows,
    'widest level': maxLevelSize,
    'largest distance': levels - 1,
    'sum of distances': levelSizes.reduce((sum, size, hops) => sum + size * hops, 0),
  });
}

export async function runSearchSuite({ device }: SuiteContext): Promise<void> {
  await forEachGraph('Search', (input, graph) => compareOnGraph(device, input, graph));
}
