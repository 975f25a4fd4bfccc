// Compares a graph function of `warpstep/sparse` with cooperative groups code that crosses one barrier per round.
import type { Device, DeviceArray } from 'warpstep';
import { uploadMatrix, type DeviceCsrMatrix } from 'warpstep/sparse';
import type { Graph } from '../examples/graph.js';
import type { BaselineResult } from './cuda-baselines.js';
import { hasSameBits } from './loop-comparison.js';
import { createComparison, reportFailure, reportRow } from './report.js';
import { getMedian, measureDeviceMicroseconds, QUEUEING_MS, takeInterleavedSamples } from './timing.js';

interface GraphComparison<T extends Int32Array | Float64Array> {
  readonly name: string;
  readonly input: string;
  readonly graph: Graph;
  /** Calls the function. Like the baseline, it finds the graph on the device and leaves its result there. */
  readonly call: (graph: DeviceCsrMatrix, options: { output: DeviceArray<T> }) => Promise<unknown>;
  /** The result of plain TypeScript. */
  readonly expected: T;
  readonly baselines: readonly BaselineResult[];
}

export async function compareGraphFunction<T extends Int32Array | Float64Array>(
  device: Device,
  { name, input, graph, call, expected, baselines }: GraphComparison<T>,
): Promise<void> {
  using deviceGraph = uploadMatrix(graph, device);
  using output = device.array(expected);
  const microseconds = await measureDeviceMicroseconds(
    device,
    () => void call(deviceGraph, { output }),
    () => void output.fill(0),
  );
  const [queuedSamples] = await takeInterleavedSamples([
    () => {
      output.fill(0);
      device.delay(QUEUEING_MS);
      return device.time(() => void call(deviceGraph, { output }));
    },
  ]);
  if (!hasSameBits(await output.read(), expected))
    reportFailure(`${name}, ${input}`, 'Warpstep and plain TypeScript disagree');
  const baseline = baselines.find((result) => result.name === 'cooperative groups');
  reportRow(`${name}: device µs in total (ratio to Warpstep)`, {
    input,
    Warpstep: microseconds,
    'cooperative groups': createComparison(baseline?.microseconds, microseconds),
    'its rounds': baseline?.rounds,
    'its blocks x threads': baseline?.tuning,
    'Warpstep behind a delay': getMedian(queuedSamples) * 1000,
  });
}
