// Linear systems for the solver's benchmark and tests, and the textbook method in plain TypeScript to check it against.
import { createCsrMatrix, type CsrMatrix, type Triplet } from 'warpstep/sparse';
import { createSeededRandom } from '../examples/random.js';

type Vector = Float32Array | Float64Array;
type Matrix = CsrMatrix<Int32Array, Vector>;

function* listLaplacianEntries(side: number): Iterable<Triplet> {
  for (let i = 0; i < side * side; i++) {
    if (i >= side) yield [i, i - side, -1];
    if (i % side !== 0) yield [i, i - 1, -1];
    yield [i, i, 4];
    if ((i + 1) % side !== 0) yield [i, i + 1, -1];
    if (i + side < side * side) yield [i, i + side, -1];
  }
}

/** Returns the five-point Laplacian of a `side` x `side` grid, which is symmetric and positive definite. */
export function createLaplacian(side: number): CsrMatrix {
  return createCsrMatrix(listLaplacianEntries(side));
}

function multiplyMatrixVector({ rows, offsets, columnIndices, values }: Matrix, x: Vector): Float64Array {
  const product = new Float64Array(rows);
  for (let row = 0; row < rows; row++) {
    let sum = 0;
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++)
      sum += values[entry] * x[columnIndices[entry]];
    product[row] = sum;
  }
  return product;
}

/** Returns the product of `matrix` and a vector of random numbers from `seed`. */
export function createRightSide(matrix: Matrix, seed: number): Float64Array {
  return multiplyMatrixVector(matrix, new Float64Array(matrix.rows).map(createSeededRandom(seed)));
}

function computeDotProduct(a: Vector, b: Vector): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** Returns |b - A x| / |b| for the `matrix` A, computed from `x` rather than by the solver's recurrence. */
export function computeTrueResidual(matrix: Matrix, b: Vector, x: Vector): number {
  const residual = multiplyMatrixVector(matrix, x).map((value, i) => b[i] - value);
  return Math.sqrt(computeDotProduct(residual, residual) / computeDotProduct(b, b));
}

/** Returns the number of rounds that the unpreconditioned method needs in f64 to reach `tolerance`, at most `maxRounds`. */
export function countRoundsOnHost(matrix: Matrix, b: Vector, tolerance: number, maxRounds: number): number {
  const [r, p] = [Float64Array.from(b), Float64Array.from(b)];
  let rr = computeDotProduct(r, r);
  const threshold = tolerance * tolerance * rr;
  let rounds = 0;
  for (; rr > threshold && rounds < maxRounds; rounds++) {
    const q = multiplyMatrixVector(matrix, p);
    const alpha = rr / computeDotProduct(p, q);
    for (let i = 0; i < r.length; i++) r[i] -= alpha * q[i];
    const next = computeDotProduct(r, r);
    for (let i = 0; i < p.length; i++) p[i] = r[i] + (next / rr) * p[i];
    rr = next;
  }
  return rounds;
}
