// Checks the arguments of this package's functions, before any work is queued.
import { inspect } from 'node:util';
import { DeviceArray, type AnyArray } from 'warpstep';

export const MAX_INT32 = 2 ** 31 - 1;
export const FLOAT_ARRAY_TYPES = ['Float64Array', 'Float32Array'];

/** The fields of a CSR matrix, before they are checked. */
interface MatrixFields {
  readonly rows: number;
  readonly columns: number;
  readonly offsets: AnyArray<Int32Array>;
  readonly columnIndices: AnyArray;
  readonly values: AnyArray;
}

export function isIntegerUpTo(value: number, max: number): boolean {
  return Number.isInteger(value) && value >= 0 && value <= max;
}

/** Throws unless `value` is an integer from 0 to `max`. `subject` starts the message. */
export function checkInteger(subject: string, value: number, max: number): void {
  if (isIntegerUpTo(value, max)) return;
  throw new RangeError(`${subject} must be an integer from 0 to ${max}, not ${inspect(value)}.`);
}

/** Returns the name of the element type of `array`, if it is a typed array or a device array. */
export function getArrayTypeName(array: unknown): string | undefined {
  if (array instanceof DeviceArray) return array.type;
  return ArrayBuffer.isView(array) ? (array as Int32Array)[Symbol.toStringTag] : undefined;
}

/** Throws unless `array` is a typed or device array of one of `types`, with `length` elements if that is given. */
export function checkArray(
  subject: string,
  array: AnyArray,
  types: readonly string[],
  length?: number,
): void {
  const type = getArrayTypeName(array);
  if (type === undefined || !types.includes(type)) {
    const actual = type ?? inspect(array, { depth: 0, maxArrayLength: 3 });
    throw new TypeError(
      `${subject} must be a typed or device array of type ${types.join(' or ')}, not ${actual}.`,
    );
  }
  if (length !== undefined && array.length !== length)
    throw new RangeError(`${subject} must have ${length} elements, not ${array.length}.`);
}

function checkOffsets(subject: string, offsets: Int32Array, entryCount: number): void {
  if (offsets[0] !== 0 || offsets.at(-1) !== entryCount) {
    throw new RangeError(
      `${subject} must run from 0 to the number of entries (${entryCount}), not from ${offsets[0]} to ${offsets.at(-1)}.`,
    );
  }
  for (let row = 1; row < offsets.length; row++) {
    if (offsets[row] < offsets[row - 1])
      throw new RangeError(
        `${subject} must not decrease, but element ${row} is ${offsets[row]} after ${offsets[row - 1]}.`,
      );
  }
}

/** Throws unless `matrix`, the argument `parameter` of `caller`, is a CSR matrix. Kernels check its column indices. */
export function checkMatrix(caller: string, parameter: string, matrix: MatrixFields): void {
  if (typeof matrix !== 'object' || matrix === null)
    throw new TypeError(`${parameter} of ${caller} must be a CSR matrix, not ${inspect(matrix)}.`);
  const describeField = (field: string): string => `${parameter}.${field} of ${caller}`;
  const { rows, columns, offsets, columnIndices, values } = matrix;
  checkInteger(describeField('rows'), rows, MAX_INT32 - 1);
  checkInteger(describeField('columns'), columns, MAX_INT32);
  checkArray(describeField('offsets'), offsets, ['Int32Array'], rows + 1);
  checkArray(describeField('columnIndices'), columnIndices, ['Int32Array']);
  checkArray(describeField('values'), values, FLOAT_ARRAY_TYPES, columnIndices.length);
  if (!(offsets instanceof DeviceArray))
    checkOffsets(describeField('offsets'), offsets, columnIndices.length);
}

export function checkSquareMatrix(caller: string, parameter: string, matrix: MatrixFields): void {
  checkMatrix(caller, parameter, matrix);
  if (matrix.rows !== matrix.columns)
    throw new RangeError(`${parameter} of ${caller} must be square, not ${matrix.rows} x ${matrix.columns}.`);
}
