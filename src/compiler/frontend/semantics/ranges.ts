// Ranges. A range loop is a counted loop over the row-major positions 0..count-1, which this file maps to indices.
import type { RangeUnit } from '../../../abi/manifest.js';
import { createConstantValue, FALSE, TRUE, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import {
  createScalar,
  getConstantValue,
  isUndefined,
  type AbstractValue,
  type RangeAxis,
  type RangeValue,
  type Scalar,
} from '../values/abstract-values.js';
import { applyAnnotation } from './assignment.js';
import { emitCheck } from './checks.js';
import { assertNoHoles, getEntries, getTupleLength, isTupleLike } from './records.js';

const MAX_AXES = 3;
const ZERO = createConstantValue('i32', 0n);

function toIndex(context: LoweringContext, operand: AbstractValue): Value {
  return (applyAnnotation(context, operand, { kind: 'scalar', type: 'i32' }) as Scalar).value;
}

/** Converts `bound`, a number or a tuple of numbers, to one `i32` for each axis. */
function toIndices(context: LoweringContext, bound: AbstractValue): Value[] {
  if (!isTupleLike(bound)) return [toIndex(context, bound)];
  assertNoHoles(context, bound);
  const axisCount = getTupleLength(context, bound);
  if (axisCount >= 1 && axisCount <= MAX_AXES)
    return getEntries(context, bound)
      .slice(0, axisCount)
      .map(([, element]) => toIndex(context, element));
  throw context.createError(
    `A range has 1 to ${MAX_AXES} axes, but this one has ${axisCount}.`,
    'Pass a tuple such as [height, width], and loop over any further axes inside the range.',
  );
}

/** Returns the axis `start..end-1`. Its extent wraps to a negative value if it exceeds the largest `i32`. */
function emitAxis(context: LoweringContext, start: Value, end: Value): RangeAxis {
  const clampedEnd = context.emitOpcode('max', end, start);
  return { start, extent: start.constant === 0n ? clampedEnd : context.emitOpcode('sub', clampedEnd, start) };
}

/** Returns the product of the extents, and fails the thread as `overflow` if it is not an `i32`. */
function emitIndexCount(
  context: LoweringContext,
  axes: readonly RangeAxis[],
  bounds: readonly AbstractValue[],
): Value {
  const extents = axes.map(({ extent }) => extent);
  let fits = extents.reduce(
    (all, extent) => context.emitOpcode('and', all, context.emitOpcode('le', 0, extent)),
    TRUE,
  );
  const count = extents.reduce((product, extent) => {
    fits = context.emitOpcode('and', fits, context.emitOpcode('mulNoOverflow', product, extent));
    return context.emitOpcode('mul', product, extent);
  });
  // One empty axis makes the range empty, however large the other axes are.
  const isEmpty =
    extents.length === 1
      ? FALSE
      : extents.reduce(
          (any, extent) => context.emitOpcode('or', any, context.emitOpcode('eq', extent, 0)),
          FALSE,
        );
  emitCheck(
    context,
    context.emitOpcode('or', fits, isEmpty),
    'overflow',
    'A range has more than 2^31 - 1 indices.',
    bounds.map((bound, index) => [index === bounds.length - 1 ? 'end' : 'start', bound]),
  );
  return count;
}

/** Implements the `createStridedRange` primitive, whose argument is `options`. */
export function createStridedRange(context: LoweringContext, options: AbstractValue): RangeValue {
  const { startOrEnd, end, getRank, getSize, unit, isGridStride } = Object.fromEntries(
    getEntries(context, options),
  );
  const bounds = isUndefined(end) ? [startOrEnd] : [startOrEnd, end];
  const indices = bounds.map((bound) => toIndices(context, bound));
  const ends = indices.at(-1)!;
  const starts = indices.length === 2 ? indices[0] : ends.map(() => ZERO);
  const yieldsTuples = isTupleLike(startOrEnd);
  if (starts.length !== ends.length || isTupleLike(bounds.at(-1)!) !== yieldsTuples) {
    throw context.createError(
      'The start and the end of a range must both be numbers, or tuples of the same length.',
      'Write range(1, n - 1), or range([1, 1], [height - 1, width - 1]).',
    );
  }
  const isPlainCount = bounds.length === 1 && !yieldsTuples;
  const axes = isPlainCount
    ? [{ start: ZERO, extent: ends[0] }]
    : ends.map((axisEnd, axis) => emitAxis(context, starts[axis], axisEnd));
  const count = isPlainCount ? ends[0] : emitIndexCount(context, axes, bounds);
  const [rank, size] = [getRank, getSize].map((getter) =>
    toIndex(context, context.callHostFunction(getConstantValue(getter), [])),
  );
  const about = { unit: getConstantValue<RangeUnit>(unit) };
  if (getConstantValue(isGridStride))
    context.body.push({ kind: 'annotation', about, args: [count], location: context.location });
  return {
    kind: 'range',
    ...about,
    isGridRange: getConstantValue<boolean>(isGridStride) && about.unit === 'thread',
    group: getConstantValue(isGridStride) ? 'grid' : getConstantValue(getSize),
    start: rank,
    end: context.emitOpcode('max', count, 0),
    step: size,
    axes,
    yieldsTuples,
  };
}

/** Whether `value` is computed from constants and the kernel's arguments alone. */
function isComputedFromArguments(value: Value): boolean {
  const operands = new Set([value]);
  for (const { constant, input, definition } of operands) {
    if (!definition && constant === undefined && input?.kind !== 'parameter') return false;
    for (const operand of definition?.args ?? []) operands.add(operand);
  }
  return true;
}

/**
 * Rejects a loop over `inner` in one over another range of its group. Only one member of the group runs each outer
 * iteration, so it would skip the other members' shares of `inner`. That is harmless if the outer range has one index
 * for each member, which a length that does not follow from the arguments may have.
 */
export function assertNotNested(context: LoweringContext, inner: RangeValue): void {
  // With a given block size, the program may rely on which member gets which index.
  if (context.options.launchConfig.threadsPerBlock) return;
  const { ranges } = context.collectives;
  if (!ranges.some(({ group, end }) => group === inner.group && isComputedFromArguments(end))) return;
  throw context.createError(
    'This range is inside another range of the same group, so most pairs of their indices would be skipped.',
    'Use one range with several axes, as in for (const [y, x] of grid.range([height, width])), or make the inner loop a plain for loop.',
  );
}

/** Splits the row-major `position` into one offset for each of `extents`. Only the first offset may exceed its extent. */
function emitOffsets(context: LoweringContext, position: Value, extents: readonly Value[]): Value[] {
  if (extents.length === 1) return [position];
  const extent = extents.at(-1)!;
  const quotient = context.emitConvert(
    'i32',
    context.emitOpcode('div', context.emitConvert('u32', position), context.emitConvert('u32', extent)),
  );
  const remainder = context.emitOpcode('sub', position, context.emitOpcode('mul', quotient, extent));
  return [...emitOffsets(context, quotient, extents.slice(0, -1)), remainder];
}

/** Maps the positions of a counted loop to the values that it yields. */
export interface IndexCursor {
  /** Returns the value of the current iteration, whose counter is `position`. */
  emitIndex(position: Scalar): AbstractValue;
  /** Moves to the next iteration. */
  emitAdvance?(): void;
}

/**
 * Returns the cursor of a loop over `range`, and emits its setup. `name` identifies the loop in its function.
 *
 * With several axes, the first position and the step are split into offsets here, before the loop. Each iteration then
 * adds the step's offsets with a carry from the last axis to the first, so the loop contains no division.
 */
export function createIndexCursor(context: LoweringContext, range: RangeValue, name: number): IndexCursor {
  const { axes, yieldsTuples } = range;
  const emitIndexAt = (offsets: Value[]): AbstractValue => {
    const indices = axes.map(({ start }, axis) =>
      createScalar(start.constant === 0n ? offsets[axis] : context.emitNoWrap('add', offsets[axis], start)),
    );
    return yieldsTuples ? context.bindings.createTuple(indices) : indices[0];
  };
  if (axes.length === 1) return { emitIndex: (position) => emitIndexAt([position.value]) };

  // An empty range runs no iteration, but its setup must not divide by zero.
  const extents = axes.map(({ extent }) => context.emitOpcode('max', extent, 1));
  const steps = emitOffsets(context, range.step, extents);
  const offsets = emitOffsets(context, range.start, extents).map((offset, axis) =>
    context.bindings.createBinding(`${name} offset ${axis}`, createScalar(offset)),
  );
  const readOffset = (axis: number): Value => (offsets[axis].value as Scalar).value;
  return {
    emitIndex: () =>
      emitIndexAt(extents.map((extent, axis) => context.emitOpcode('assumeBelow', readOffset(axis), extent))),
    emitAdvance() {
      let carry = ZERO;
      for (let axis = axes.length - 1; axis >= 0; axis--) {
        let next = context.emitOpcode('add', context.emitOpcode('add', readOffset(axis), steps[axis]), carry);
        if (axis > 0) {
          // The sum is less than twice the extent, so it cannot wrap as an unsigned value.
          const isInside = context.emitOpcode('ult', next, extents[axis]);
          next = context.emitSelect(isInside, next, context.emitOpcode('sub', next, extents[axis]));
          carry = context.emitSelect(isInside, ZERO, 1);
        }
        context.flow.writeBinding(offsets[axis], createScalar(next));
      }
    },
  };
}
