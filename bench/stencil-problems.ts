// The stencils that the benchmark times, and their inputs. baselines/stencil-rules.cuh has the same rules.
import { grid, kernel, relaxed, f32, type f64, type i32, type TypedArray, type u32 } from 'warpstep';
import type { CellReader } from 'warpstep/algorithms';

export interface BenchmarkRule {
  /** The argument of `createStencil`. */
  readonly definition: object;
  readonly types: readonly ('Float32Array' | 'Float64Array' | 'Uint8Array')[];
  readonly hasCoefficients?: boolean;
}

function sumEdges(at: CellReader<number>): number {
  return at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0);
}

function sumCorners(at: CellReader<number>): number {
  return at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);
}

function updateJacobi(at: CellReader<number>): number {
  'use gpu';
  return 0.25 * sumEdges(at);
}

export const RULES = {
  Jacobi: {
    types: ['Float32Array'],
    definition: {
      radius: 1,
      boundary: 'fixed',
      update: updateJacobi,
      until: (next: f32, previous: f32, p: { tolerance: f32 }) => Math.abs(next - previous) <= p.tolerance,
    },
  },
  'Jacobi in f64': {
    types: ['Float64Array'],
    definition: {
      radius: 1,
      boundary: 'fixed',
      update: updateJacobi,
      until: (next: f64, previous: f64, p: { tolerance: f64 }) => Math.abs(next - previous) <= p.tolerance,
    },
  },
  '9-point': {
    types: ['Float32Array'],
    definition: {
      radius: 1,
      boundary: 'fixed',
      update(at: CellReader<f32>) {
        const corners = 0.05 * sumCorners(at);
        return 0.2 * sumEdges(at) + corners;
      },
    },
  },
  Life: {
    types: ['Uint8Array'],
    definition: {
      radius: 1,
      boundary: 'periodic',
      update(at: CellReader<i32>) {
        const neighbours = sumEdges(at) + sumCorners(at);
        return neighbours === 3 || (neighbours === 2 && at(0, 0) === 1) ? 1 : 0;
      },
    },
  },
  'Gray-Scott': {
    types: ['Float32Array', 'Float32Array'],
    definition: {
      radius: 1,
      boundary: 'periodic',
      update(at: CellReader<[f32, f32]>) {
        const [u, v] = at(0, 0);
        const reaction = u * v * v;
        const [laplacianU, laplacianV] = [0, 1].map(
          (field) => sumEdges((y, x) => at(y, x)[field]) - 4 * at(0, 0)[field],
        );
        return [
          u - reaction + 0.16 * laplacianU + 0.04 * (1 - u),
          v + reaction + 0.08 * laplacianV - 0.1 * v,
        ];
      },
    },
  },
  'variable coefficients': {
    types: ['Float32Array'],
    hasCoefficients: true,
    definition: {
      radius: 1,
      boundary: 'fixed',
      update: (at: CellReader<f32>, p: { coefficients: Float32Array }, index: i32) =>
        at(0, 0) + p.coefficients[index] * (0.25 * sumEdges(at) - at(0, 0)),
    },
  },
  '7-point': {
    types: ['Float32Array'],
    definition: {
      radius: 1,
      boundary: 'fixed',
      update(at: CellReader<f32>) {
        const centre = 0.4 * at(0, 0, 0);
        const faces = at(0, 0, -1) + at(0, 0, 1) + at(0, -1, 0) + at(0, 1, 0) + at(-1, 0, 0) + at(1, 0, 0);
        return 0.1 * faces + centre;
      },
    },
  },
} as const satisfies Record<string, BenchmarkRule>;

function mixBits(input: number): u32 {
  let bits = input >>> 0;
  bits = Math.imul(bits ^ (bits >>> 16), 0x7feb352d) >>> 0;
  bits = Math.imul(bits ^ (bits >>> 15), 0x846ca68b) >>> 0;
  return (bits ^ (bits >>> 16)) >>> 0;
}

/** Fills a byte array with zeros and ones, and any other with numbers below 0.5. */
export const fillRandomly = kernel((array: TypedArray, seed: i32) => {
  for (const index of grid.range(array.length)) {
    const bits = mixBits(index + seed * 0x10000000);
    array[index] = array.BYTES_PER_ELEMENT === 1 ? bits >>> 31 : f32(bits >>> 8) * 2 ** -25;
  }
});

/** Adds a hash of `words` and their positions to `checksum[0]`. */
export const addChecksum = kernel((words: Uint32Array, checksum: Uint32Array) => {
  let sum = 0;
  for (const index of grid.range(words.length)) sum = (sum + mixBits(words[index] ^ mixBits(index))) | 0;
  relaxed.add(checksum, 0, sum);
});
