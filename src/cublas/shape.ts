// Checks the dimensions of a matrix product against its arrays.
import { inspect } from 'node:util';

export interface ProductDimensions {
  /** The rows of the result. */
  readonly m: number;
  /** The columns of the result. */
  readonly n: number;
  /** The length of each dot product. */
  readonly k: number;
  /** Whether `a` is stored as k x m, and not as m x k. */
  readonly transposeA?: boolean;
  /** Whether `b` is stored as n x k, and not as k x n. */
  readonly transposeB?: boolean;
  /** The number of products, whose matrices are consecutive. An input that holds one matrix is used for all of them. */
  readonly batchCount?: number;
}

export interface ProductShape extends Required<ProductDimensions> {
  /** The elements from one matrix of `a` to the next. */
  readonly strideA: number;
  readonly strideB: number;
}

const MAX_DIMENSION = 2 ** 31 - 1;

export function checkFlag(name: string, value: unknown): void {
  if (typeof value !== 'boolean')
    throw new TypeError(`${name} of multiplyMatrices must be true or false, not ${inspect(value)}.`);
}

function checkDimension(name: string, value: number): void {
  if (Number.isInteger(value) && value >= 0 && value <= MAX_DIMENSION) return;
  throw new RangeError(
    `${name} of multiplyMatrices must be an integer from 0 to ${MAX_DIMENSION}, not ${inspect(value)}.`,
  );
}

/** Returns `dimensions` with its defaults and strides. Throws unless arrays of these lengths hold such matrices. */
export function resolveShape(
  { m, n, k, transposeA = false, transposeB = false, batchCount = 1 }: ProductDimensions,
  lengths: Readonly<Record<'a' | 'b' | 'c', number>>,
): ProductShape {
  checkDimension('m', m);
  checkDimension('n', n);
  checkDimension('k', k);
  checkDimension('batchCount', batchCount);
  checkFlag('transposeA', transposeA);
  checkFlag('transposeB', transposeB);
  const findStride = (name: keyof typeof lengths, rowCount: number, columnCount: number): number => {
    const size = rowCount * columnCount;
    if (lengths[name] === batchCount * size) return size;
    if (lengths[name] === size && name !== 'c') return 0;
    const matrices = batchCount === 1 ? 'a matrix' : `${batchCount} matrices`;
    throw new RangeError(
      `Argument ${name} of multiplyMatrices must have ${batchCount * size} elements, for ${matrices} of ${rowCount} x ${columnCount}, not ${lengths[name]}.`,
    );
  };
  const [strideA, strideB] = [findStride('a', m, k), findStride('b', k, n)];
  findStride('c', m, n);
  return { m, n, k, transposeA, transposeB, batchCount, strideA, strideB };
}
