// What `createStencil` computes, as a plain loop on the host.
import { isDeepStrictEqual } from 'node:util';
import type { TypedArray } from 'warpstep';
import {
  createStencil,
  type StencilCell,
  type StencilDefinition,
  type StencilResult,
} from 'warpstep/algorithms';

/** The host takes about a second for this many cell updates. */
const MAX_CHECKED_UPDATES = 5e6;
const MAX_CHECKED_ROUNDS = 20;

interface HostRunOptions<Parameters> {
  readonly shape: readonly number[];
  readonly maxRounds?: number;
  readonly parameters?: Parameters;
}

/** Runs `definition` on `fieldArgument`, a typed array or a tuple of them, and leaves the result there. */
export function runStencilOnHost<Cell extends StencilCell, Parameters>(
  { radius, boundary, update, until }: StencilDefinition<Cell, Parameters>,
  fieldArgument: TypedArray | TypedArray[],
  { shape, maxRounds = Infinity, parameters }: HostRunOptions<Parameters>,
): StencilResult {
  const fields = [fieldArgument].flat();
  const readCell = (arrays: TypedArray[], index: number): Cell =>
    (Array.isArray(fieldArgument) ? arrays.map((array) => array[index]) : arrays[0][index]) as Cell;
  const resolveCoordinate = (coordinate: number, extent: number): number =>
    boundary === 'periodic'
      ? ((coordinate % extent) + extent) % extent
      : Math.min(Math.max(coordinate, 0), extent - 1);
  const cell = shape.map(() => 0);

  for (let round = 0; round < maxRounds; round++) {
    const previous = fields.map((field) => field.slice());
    const readNeighbour = (...offsets: number[]): Cell => {
      let index = 0;
      for (let axis = 0; axis < shape.length; axis++)
        index = index * shape[axis] + resolveCoordinate(cell[axis] + offsets[axis], shape[axis]);
      return readCell(previous, index);
    };
    let hasConverged = until !== undefined;
    for (let index = 0; index < fields[0].length; index++) {
      let isNearEdge = false;
      for (let axis = shape.length - 1, rest = index; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
        cell[axis] = rest % shape[axis];
        isNearEdge ||= cell[axis] < radius || cell[axis] >= shape[axis] - radius;
      }
      if (boundary === 'fixed' && isNearEdge) continue;
      const next: unknown = update(readNeighbour, parameters!, index);
      for (let field = 0; field < fields.length; field++)
        fields[field][index] = (Array.isArray(next) ? next[field] : next) as number;
      hasConverged &&= until!(readCell(fields, index), readCell(previous, index), parameters!);
    }
    if (hasConverged) return { rounds: round + 1, hasConverged };
  }
  return { rounds: maxRounds, hasConverged: false };
}

/** Throws unless the device and the host give the same bits in the first rounds of `definition` on copies of `fields`. */
export async function checkFirstRounds<Cell extends StencilCell, Parameters>(
  definition: StencilDefinition<Cell, Parameters>,
  fields: TypedArray | TypedArray[],
  options: HostRunOptions<Parameters>,
): Promise<void> {
  const cellCount = options.shape.reduce((a, b) => a * b);
  const maxRounds = Math.min(MAX_CHECKED_ROUNDS, Math.ceil(MAX_CHECKED_UPDATES / cellCount));
  const [expected, actual] = [structuredClone(fields), structuredClone(fields)];
  const hostResult = runStencilOnHost(definition, expected, { ...options, maxRounds });
  const result = await createStencil(definition).run(actual as never, { ...options, maxRounds } as never);
  if (!isDeepStrictEqual([result, actual], [hostResult, expected]))
    throw new Error('the stencil and plain TypeScript disagree');
  console.log(`Plain TypeScript has the same bits after round ${result.rounds}.`);
}
