// Compares the components example and `findConnectedComponents` with label propagation in CUDA C++. The round count
// varies between runs, so total times are compared.
import type { Device } from 'warpstep';
import { findConnectedComponents } from 'warpstep/sparse';
import { labelComponents } from '../../../examples/components-kernel.js';
import { labelComponentsOnHost } from '../../../examples/graph-reference.js';
import { getUndirectedEdges, type Edges, type Graph } from '../../../examples/graph.js';
import { runBaseline } from '../../cuda-baselines.js';
import { compareGraphFunction } from '../../graph-functions.js';
import { forEachGraph } from '../../graphs.js';
import { formatLaunchConfig, hasSameBits, type LoopResult } from '../../loop-comparison.js';
import { tryMeasurement, createComparison, reportFailure, reportRow, type Row } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';
import { measureDeviceMicroseconds } from '../../timing.js';

async function timeWarpstep(device: Device, vertices: number, edges: Edges): Promise<LoopResult> {
  using from = device.array(edges.from);
  using to = device.array(edges.to);
  using label = device.array(Int32Array, vertices);
  const microseconds = await measureDeviceMicroseconds(device, () =>
    labelComponents.enqueue(from, to, label),
  );
  const rounds = await labelComponents.run(from, to, label);
  const tuning = formatLaunchConfig(labelComponents.shape(from, to, label));
  return { name: 'Warpstep', microseconds, rounds, output: await label.read(), tuning };
}

async function compareOnGraph(device: Device, input: string, graph: Graph): Promise<void> {
  const label = `Components, ${input}`;
  const edges = getUndirectedEdges(graph);
  const expected = labelComponentsOnHost(graph.rows, edges);
  const warpstep = await tryMeasurement(label, () => timeWarpstep(device, graph.rows, edges));
  const initialLabels = expected.map((_, vertex) => vertex);
  const baselines = await runBaseline('components', label, [edges.from, edges.to, initialLabels]);

  const times: Row = { input };
  const runs: Row = { input };
  for (const result of warpstep ? [warpstep, ...baselines] : baselines) {
    const { name, microseconds, rounds, tuning, output } = result;
    if (!hasSameBits(expected, output)) reportFailure(label, `${name} and plain TypeScript disagree`);
    times[name] = createComparison(microseconds, result === warpstep ? undefined : warpstep?.microseconds);
    runs[name] = `${rounds}; ${tuning}`;
  }
  reportRow('Components: device µs in total (ratio to Warpstep)', times);
  reportRow('Components: rounds in one run; blocks x threads', runs);
  const name = 'findConnectedComponents';
  await compareGraphFunction(device, {
    name,
    input,
    graph,
    call: findConnectedComponents,
    expected,
    baselines,
  });
}

export async function runComponentsSuite({ device }: SuiteContext): Promise<void> {
  await forEachGraph('Components', (input, graph) => compareOnGraph(device, input, graph));
}
