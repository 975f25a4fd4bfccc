// Checks the arguments of `createStencil` and of `run`, for callers that the type checker does not reach.
import { inspect } from 'node:util';
import { DeviceArray } from 'warpstep';
import { getProduct, MAX_CELLS_PER_THREAD, WORD_BITS } from './tiles/tile-layout.js';
import type { StencilDefinition, StencilRunOptions, StencilTiling } from './types.js';
import { MAX_DEPTH } from './votes.js';

/** Round counts and offsets are `i32`. */
export const MAX_INT32 = 2 ** 31 - 1;
const MAX_AXES = 3;
const DEFINITION_KEYS = ['radius', 'boundary', 'update', 'until'];
const BOUNDARIES = ['fixed', 'clamp', 'periodic'];

function assertValue(isValid: boolean, name: string, expected: string, value: unknown): void {
  if (isValid) return;
  const actual = inspect(value, { depth: 1, maxArrayLength: 4, maxStringLength: 40, breakLength: Infinity });
  throw new TypeError(`${name} must be ${expected}, not ${actual}.`);
}

function isIntegerFrom(value: unknown, min: number, max = MAX_INT32): boolean {
  return Number.isInteger(value) && (value as number) >= min && (value as number) <= max;
}

function isExtentList(value: unknown): value is number[] {
  return Array.isArray(value) && value.length > 0 && [...value].every((extent) => isIntegerFrom(extent, 1));
}

export function checkDefinition(definition: StencilDefinition): void {
  assertValue(Object(definition) === definition, 'The argument of createStencil', 'an object', definition);
  const unknownKey = Object.keys(definition).find((key) => !DEFINITION_KEYS.includes(key));
  if (unknownKey !== undefined)
    throw new TypeError(
      `createStencil has no option ${unknownKey}. Its options are ${DEFINITION_KEYS.join(', ')}.`,
    );
  const { radius, boundary, update, until } = definition;
  assertValue(isIntegerFrom(radius, 0), 'radius', `an integer from 0 to ${MAX_INT32}`, radius);
  assertValue(BOUNDARIES.includes(boundary), 'boundary', "'fixed', 'clamp' or 'periodic'", boundary);
  assertValue(typeof update === 'function', 'update', 'a function', update);
  assertValue(until === undefined || typeof until === 'function', 'until', 'a function', until);
}

function checkTiling(tiling: StencilTiling, axisCount: number): void {
  assertValue(Object(tiling) === tiling, 'tiling', 'an object', tiling);
  const { cellsPerThread, threadsPerBlock, depth } = tiling;
  for (const [name, extents] of Object.entries({ cellsPerThread, threadsPerBlock })) {
    const isValid = isExtentList(extents) && extents.length === axisCount;
    assertValue(isValid, `tiling.${name}`, `a list of ${axisCount} positive integers, like shape`, extents);
  }
  assertValue(
    getProduct(cellsPerThread) <= MAX_CELLS_PER_THREAD && getProduct(cellsPerThread.slice(1)) <= WORD_BITS,
    'tiling.cellsPerThread',
    `at most ${MAX_CELLS_PER_THREAD} cells in all, and ${WORD_BITS} without the first extent`,
    cellsPerThread,
  );
  assertValue(isIntegerFrom(depth, 1, MAX_DEPTH), 'tiling.depth', `an integer from 1 to ${MAX_DEPTH}`, depth);
}

/** `hasUntil` says whether the run can end without `maxRounds`. */
export function checkRunOptions(options: StencilRunOptions<unknown> | undefined, hasUntil: boolean): void {
  const { shape, maxRounds, onProgress, tiling, communicator, device, stream } = options ?? {};
  const isShape = isExtentList(shape) && shape.length <= MAX_AXES;
  assertValue(isShape, 'shape', 'a list of one to three positive integers', shape);
  assertValue(
    isIntegerFrom(maxRounds, 0) || (hasUntil && (maxRounds === undefined || maxRounds === Infinity)),
    hasUntil ? 'maxRounds' : 'Without until, maxRounds',
    `an integer from 0 to ${MAX_INT32}`,
    maxRounds,
  );
  assertValue(
    onProgress === undefined || typeof onProgress === 'function',
    'onProgress',
    'a function',
    onProgress,
  );
  if (tiling !== undefined) checkTiling(tiling, shape!.length);
  if (communicator === undefined) return;
  assertValue(
    typeof communicator?.exchange === 'function',
    'communicator',
    'from createCommunicator',
    communicator,
  );
  if (device !== undefined || stream !== undefined)
    throw new TypeError(
      "A run with a communicator takes no device or stream. It uses the communicator's device.",
    );
}

/** Returns each device array in `value` with its path. `path` names `value`. */
function listArrays(value: unknown, path: string, visited = new Set<unknown>()): [string, DeviceArray][] {
  if (value instanceof DeviceArray) return [[path, value]];
  if (typeof value !== 'object' || value === null || visited.has(value)) return [];
  visited.add(value);
  return Object.entries(value).flatMap(([key, each]) => listArrays(each, `${path}.${key}`, visited));
}

/** Returns `fieldArgument` as a list of arrays that have `shape`, and that share no memory with any other array. */
export function parseFields(
  fieldArgument: unknown,
  shape: readonly number[],
  parameters: unknown,
): DeviceArray[] {
  const isTuple = Array.isArray(fieldArgument);
  const fields: unknown[] = isTuple ? [...fieldArgument] : [fieldArgument];
  const areArrays = fields.length > 0 && fields.every((field) => field instanceof DeviceArray);
  assertValue(areArrays, 'The field', 'a typed array, a device array or a tuple of those', fieldArgument);
  const namedFields = listArrays(fieldArgument, isTuple ? 'fields' : 'field');
  const namedArrays = [...namedFields, ...listArrays(parameters, 'parameters')];
  for (const [index, [name, field]] of namedFields.entries()) {
    if (field.length !== getProduct(shape)) {
      throw new RangeError(
        `${name} has ${field.length} elements, but shape [${shape.join(', ')}] has ${getProduct(shape)} cells.`,
      );
    }
    const [otherName] = namedArrays.slice(index + 1).find(([, other]) => field.overlaps(other)) ?? [];
    if (otherName) throw new TypeError(`${name} and ${otherName} share memory. Pass a copy of one of them.`);
  }
  return fields as DeviceArray[];
}
