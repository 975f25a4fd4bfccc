// Topological clustering of calorimeter cells. A cell's significance is the magnitude of its energy over its noise.
import { f32ToBits, grid, i32, kernel, processWorklist, relaxed, scratch, u64 } from 'warpstep';

export const UNCLUSTERED = -1;

/** The neighbours of cell c are those from `offsets[c]` up to `offsets[c + 1]`. */
export interface Calorimeter {
  readonly offsets: Int32Array;
  readonly neighbours: Int32Array;
  readonly noise: Float32Array;
}

/** Significances, with `seed >= growing >= terminal`. */
export interface Thresholds {
  /** A cell above this starts a cluster. */
  readonly seed: number;
  /** A cell of a cluster above this adds its neighbours. Clusters that share such a cell merge. */
  readonly growing: number;
  /** A neighbour above this is added. */
  readonly terminal: number;
}

/**
 * Clusters all events in `energies`, which has one element for each event and cell. Sets each element of `labels` to the
 * most significant seed among the clusters that reach that cell, or to `UNCLUSTERED`.
 */
export const clusterCells = kernel(
  (
    { offsets, neighbours, noise }: Calorimeter,
    thresholds: Thresholds,
    energies: Float32Array,
    labels: Int32Array,
  ) => {
    const getSignificance = (first: number, cell: number): number =>
      Math.abs(energies[first + cell]) / noise[cell];
    // A tag is a seed's significance above its cell, so the maximum of two tags is that of the stronger seed.
    const tags = scratch(BigUint64Array, energies.length);

    // An item is the index of an event's first element, and a cell.
    processWorklist<[first: number, cell: number]>({
      capacity: 4 * energies.length,
      seed(push) {
        for (const [event, cell] of grid.range([energies.length / noise.length, noise.length])) {
          const first = event * noise.length;
          const significance = getSignificance(first, cell);
          if (!(significance > thresholds.seed)) continue;
          tags[first + cell] = (u64(f32ToBits(significance)) << 32n) | u64(cell);
          push([first, cell]);
        }
      },
      range: ([, cell]) => [offsets[cell], offsets[cell + 1]],
      process([first, cell], push, entry) {
        const [tag, neighbour] = [relaxed.load(tags, first + cell), neighbours[entry]];
        const significance = getSignificance(first, neighbour);
        if (!(significance > thresholds.terminal)) return;
        const isRaised = relaxed.max(tags, first + neighbour, tag) < tag;
        if (isRaised && significance > thresholds.growing) push([first, neighbour]);
      },
    });

    for (const i of grid.range(labels.length)) labels[i] = tags[i] === 0n ? UNCLUSTERED : i32(tags[i]);
  },
);
