// Clusters the cells of many calorimeter events in one launch: warpstep run examples/calorimeter/main.ts [events]
import { isDeepStrictEqual } from 'node:util';
import { openDevice } from 'warpstep';
import { InputError, runMain } from '../input-error.js';
import { clusterCells, UNCLUSTERED } from './cluster-kernel.js';
import { clusterEventOnHost } from './cluster-reference.js';
import { createCalorimeter, createEvents } from './events.js';

const THRESHOLDS = { seed: 4, growing: 2, terminal: 0 };
const DEFAULT_EVENT_COUNT = 16;
const MAX_EVENT_COUNT = 10_000;

await runMain(async (args) => {
  const eventCount = Number(args[0] ?? DEFAULT_EVENT_COUNT);
  if (args.length > 1 || !Number.isInteger(eventCount) || eventCount < 1 || eventCount > MAX_EVENT_COUNT)
    throw new InputError(
      `usage: warpstep run examples/calorimeter/main.ts [events, from 1 to ${MAX_EVENT_COUNT}]`,
    );
  const calorimeter = createCalorimeter();
  const cellCount = calorimeter.noise.length;
  const energies = createEvents(calorimeter, eventCount);

  const labels = new Int32Array(energies.length);
  await clusterCells.run(calorimeter, THRESHOLDS, energies, labels);

  for (let first = 0; first < labels.length; first += cellCount) {
    const expected = clusterEventOnHost(calorimeter, THRESHOLDS, energies.subarray(first, first + cellCount));
    if (!isDeepStrictEqual(labels.subarray(first, first + cellCount), expected))
      throw new Error('the kernel and plain TypeScript disagree');
  }
  const [events, cells, clusters, clustered] = [
    eventCount,
    cellCount,
    labels.filter((label, i) => label === i % cellCount).length,
    labels.filter((label) => label !== UNCLUSTERED).length,
  ].map((count) => count.toLocaleString('en-US'));
  console.log(`Clustered ${events} events of ${cells} cells in one launch on ${openDevice().name}.`);
  console.log(`Clusters: ${clusters}. Cells in a cluster: ${clustered}.`);
  console.log('Plain TypeScript finds the same clusters.');
});
