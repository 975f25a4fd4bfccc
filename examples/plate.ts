// The host side of the Jacobi example: a plate with one hot edge, argument parsing and the result check.
import { isDeepStrictEqual } from 'node:util';
import { openDevice } from 'warpstep';
import { InputError } from './input-error.js';
import { solveJacobiOnHost, type JacobiResult } from './jacobi-reference.js';

const COLD = 20;
const HOT = 100;
const MAX_N = 8192;
// Neighbouring f32 values near HOT are 7.6e-6 apart.
const MIN_TOLERANCE = 1e-5;

/** Returns a cold plate with a hot top edge. Temperatures only increase, so rounding cannot cause a cycle. */
function createPlate(n: number): Float32Array {
  return new Float32Array((n + 2) ** 2).fill(COLD).fill(HOT, 0, n + 2);
}

/** Calls `relax` on the plate that the arguments of `program` describe, and checks the result on the host. */
export async function relaxPlate(
  program: string,
  [nText = '32', toleranceText = '0.01', ...extra]: string[],
  relax: (start: Float32Array, n: number, tolerance: number) => Promise<JacobiResult>,
): Promise<void> {
  const [n, tolerance] = [Number(nText), Number(toleranceText)];
  if (extra.length > 0) throw new InputError(`usage: warpstep run ${program} [n] [tolerance]`);
  if (!Number.isInteger(n) || n < 1 || n > MAX_N) {
    throw new InputError(`n must be an integer from 1 to ${MAX_N}, not "${nText}"`);
  }
  if (!(tolerance >= MIN_TOLERANCE && tolerance <= HOT)) {
    throw new InputError(
      `the tolerance must be from ${MIN_TOLERANCE} (f32 resolves no finer) to ${HOT}, not "${toleranceText}"`,
    );
  }

  const { rounds, field } = await relax(createPlate(n), n, tolerance);
  // Typed arrays are compared byte for byte.
  if (!isDeepStrictEqual({ rounds, field }, solveJacobiOnHost(createPlate(n), n, tolerance))) {
    throw new Error('the kernel and plain TypeScript disagree');
  }
  const middle = Math.ceil(n / 2);
  const centre = field[middle * (n + 2) + middle];
  console.log(`Relaxed a ${n} x ${n} plate in one launch on ${openDevice().name}.`);
  console.log(
    `After ${rounds} rounds no cell moves by more than ${tolerance}; the centre is at ${centre.toFixed(3)}.`,
  );
  console.log('Plain TypeScript stops on the same round with the same bits.');
}
