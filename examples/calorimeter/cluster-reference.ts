// Topological clustering in plain TypeScript, to check the kernel against.
import { UNCLUSTERED, type Calorimeter, type Thresholds } from './cluster-kernel.js';

/** Returns the labels of the one event in `energies`. It grows each cluster in turn, from the most significant seed down. */
export function clusterEventOnHost(
  { offsets, neighbours, noise }: Calorimeter,
  thresholds: Thresholds,
  energies: Float32Array,
): Int32Array {
  const significance = energies.map((energy, cell) => Math.abs(energy) / noise[cell]);
  const seeds = [...significance.keys()].filter((cell) => significance[cell] > thresholds.seed);
  const labels = new Int32Array(energies.length).fill(UNCLUSTERED);
  for (const seed of seeds.toSorted((a, b) => significance[b] - significance[a] || b - a)) {
    if (labels[seed] !== UNCLUSTERED) continue;
    labels[seed] = seed;
    const growing = [seed];
    for (const cell of growing) {
      for (const neighbour of neighbours.subarray(offsets[cell], offsets[cell + 1])) {
        if (labels[neighbour] !== UNCLUSTERED || !(significance[neighbour] > thresholds.terminal)) continue;
        labels[neighbour] = seed;
        if (significance[neighbour] > thresholds.growing) growing.push(neighbour);
      }
    }
  }
  return labels;
}
