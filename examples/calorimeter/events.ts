// A synthetic barrel calorimeter, and events with Gaussian noise and a few showers.
import { createCsrMatrix, type Triplet } from 'warpstep/sparse';
import { createSeededRandom } from '../random.js';
import type { Calorimeter } from './cluster-kernel.js';

const LAYER_COUNT = 3;
const ETA_COUNT = 24;
const PHI_COUNT = 32;
const CELL_COUNT = LAYER_COUNT * ETA_COUNT * PHI_COUNT;
const SHOWERS_PER_EVENT = 6;
const MAX_SHOWER_ENERGY = 80;
/** The distance, in cells, over which a shower's energy falls by a factor of e. */
const SHOWER_RADIUS = 0.8;

/** Returns the distances in layer, eta and phi between cells `a` and `b`. Phi wraps around. */
function getDistances(a: number, b: number): number[] {
  const getDistance = (stride: number, count: number): number =>
    Math.abs((Math.floor(a / stride) % count) - (Math.floor(b / stride) % count));
  const phi = getDistance(1, PHI_COUNT);
  return [
    getDistance(ETA_COUNT * PHI_COUNT, LAYER_COUNT),
    getDistance(PHI_COUNT, ETA_COUNT),
    Math.min(phi, PHI_COUNT - phi),
  ];
}

/** Returns a calorimeter in which a cell's neighbours are the eight around it, and those in the adjacent layers. */
export function createCalorimeter(): Calorimeter {
  const pairs: Triplet[] = [];
  for (let a = 0; a < CELL_COUNT; a++) {
    for (let b = 0; b < a; b++) {
      const [layer, eta, phi] = getDistances(a, b);
      if (layer + Math.max(eta, phi) === 1) pairs.push([a, b], [b, a]);
    }
  }
  const { offsets, columnIndices } = createCsrMatrix(pairs);
  const noise = Float32Array.from({ length: CELL_COUNT }, (_, cell) => 0.5 + cell / CELL_COUNT);
  return { offsets, neighbours: columnIndices, noise };
}

/** Returns the energies of all cells of `calorimeter` in each of `eventCount` events. */
export function createEvents({ noise }: Calorimeter, eventCount: number): Float32Array {
  const random = createSeededRandom(eventCount);
  const getGaussian = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const energies = new Float32Array(eventCount * CELL_COUNT).map(
    (_, i) => noise[i % CELL_COUNT] * getGaussian(),
  );
  for (let shower = 0; shower < eventCount * SHOWERS_PER_EVENT; shower++) {
    const first = (shower % eventCount) * CELL_COUNT;
    const [centre, energy] = [Math.floor(random() * CELL_COUNT), random() * MAX_SHOWER_ENERGY];
    for (let cell = 0; cell < CELL_COUNT; cell++)
      energies[first + cell] += energy * Math.exp(-Math.hypot(...getDistances(centre, cell)) / SHOWER_RADIUS);
  }
  return energies;
}
