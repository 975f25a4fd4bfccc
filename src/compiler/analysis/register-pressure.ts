// Chooses a limit on a kernel's registers. ptxas gives a kernel what its most demanding path would like, so a fallback
// loop that never runs could cost the fast copy its occupancy.
import { getScalarBytes } from '../../abi/scalars.js';
import { isCollective, isIntrinsic } from '../ir/effects.js';
import type { Instruction, KernelIr, Loop, Value } from '../ir/ir.js';
import { flattenInstructions, getOperands, getResults } from '../ir/walk.js';
import { hasDependentLoads } from './latency.js';

/** With this many registers for each thread, a multiprocessor holds the most threads. */
const FULL_OCCUPANCY_REGISTERS = 32;
/** Registers that ptxas reserves or needs as temporaries, and the time of the last poll. */
const RESERVED_REGISTERS = 8;
/** A loop that waits for memory gains more from occupancy than it loses by a few spills, which are mostly outside its inner loop. */
const MAX_LATENCY_BOUND_PRESSURE = 34;
const MIN_STENCIL_LOAD_COUNT = 4;
/** ptxas expands a division of floats, or of 64-bit integers, into a subroutine. */
const REGISTERS_PER_DIVISION_WORD = 5;

function countWords({ type }: Value): number {
  return type === 'bool' ? 0 : getScalarBytes(type) / 4;
}

/** Returns the base of `value` if that is an address with a constant offset, which is part of the access. */
function stripOffset(value: Value): Value {
  const { op, args } = value.definition ?? {};
  return value.type === 'u64' && op === 'add' && args![1].constant !== undefined ? args![0] : value;
}

/** Returns the most 32-bit words that are live at once outside fallback loops, not counting kernel parameters. */
function estimateRegisterPressure(body: readonly Instruction[]): number {
  const instructions = flattenInstructions(body);
  const ranges = new Map<Value, { start: number; end: number }>();
  const isInFallback = new Uint8Array(instructions.length);
  let openLoops: { start: number; end: number }[] = [];
  instructions.forEach((instruction, position) => {
    openLoops = openLoops.filter(({ end }) => end >= position);
    for (const operand of getOperands(instruction)) {
      const range = ranges.get(stripOffset(operand));
      if (!range) continue;
      // A value from before a loop stays live throughout it. A fallback alone keeps no value live in its fast copy.
      const loopEnd = openLoops.find(({ start }) => start > range.start && !isInFallback[start])?.end;
      range.end = Math.max(range.end, loopEnd ?? (isInFallback[position] ? 0 : position));
    }
    const end = position + ('body' in instruction ? flattenInstructions(instruction.body).length : 0);
    const start = instruction.kind === 'block' ? end : position;
    for (const result of getResults(instruction)) ranges.set(result, { start, end: start });
    if (instruction.kind !== 'loop') return;
    openLoops.push({ start: position, end });
    if (instruction.isFallback) isInFallback.fill(1, position, end + 1);
  });
  const changes = new Int32Array(instructions.length + 1);
  for (const [value, { start, end }] of ranges) {
    changes[start] += countWords(value);
    changes[end] -= countWords(value);
  }
  let [live, pressure] = [0, 0];
  instructions.forEach((each, position) => {
    live += changes[position];
    const isSubroutine = each.kind === 'op' && each.op === 'div' && each.result.type !== 'u32';
    const temporaries = isSubroutine ? REGISTERS_PER_DIVISION_WORD * countWords(each.result) : 0;
    if (!isInFallback[position]) pressure = Math.max(pressure, live + temporaries);
  });
  return pressure;
}

/** Returns a limit that allows full occupancy, if the runtime chooses the block size and that is likely to be faster. */
export function chooseRegisterLimit({ body, threadsPerBlock }: KernelIr): number | undefined {
  const instructions = flattenInstructions(body);
  // ptxas may keep a local array in registers.
  if (threadsPerBlock || instructions.some((each) => 'space' in each && each.space === 'local'))
    return undefined;
  const loops = instructions.filter((each) => each.kind === 'loop');
  const fallbacks = loops.filter(
    ({ isFallback, body }) => isFallback && !flattenInstructions(body).some(isCollective),
  );
  const isGather = !instructions.some(isCollective) && loops.some(hasInnerGather);
  if (!isGather && fallbacks.length === 0) return undefined;
  const maxPressure =
    isGather || fallbacks.every(isStencil)
      ? MAX_LATENCY_BOUND_PRESSURE
      : FULL_OCCUPANCY_REGISTERS - RESERVED_REGISTERS;
  return estimateRegisterPressure(body) <= maxPressure ? FULL_OCCUPANCY_REGISTERS : undefined;
}

/** Whether `loop` is a range that mostly waits for its many loads: it has no inner loop, intrinsic or `f64` value. */
function isStencil({ isGridRange, body }: Loop): boolean {
  const instructions = flattenInstructions(body);
  const isLight = (each: Instruction): boolean =>
    each.kind !== 'loop' && !isIntrinsic(each) && getResults(each).every(({ type }) => type !== 'f64');
  const loadCount = instructions.filter(({ kind }) => kind === 'load').length;
  return !!isGridRange && loadCount >= MIN_STENCIL_LOAD_COUNT && instructions.every(isLight);
}

/** Whether `loop` is a range whose iterations each run a loop of dependent loads, as over the row of a sparse matrix. */
function hasInnerGather({ isGridRange, body }: Loop): boolean {
  return (
    !!isGridRange &&
    flattenInstructions(body).some((each) => each.kind === 'loop' && hasDependentLoads(each.body))
  );
}
