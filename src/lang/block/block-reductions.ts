// Reductions and scans across one block. The first warp combines the totals of all warps between two barriers.
import { WARP_SIZE } from '../../abi/scalars.js';
import { shared } from '../intrinsics/memory.js';
import { declareBlockStorage } from '../intrinsics/primitives.js';
import type { i32, Numeric } from '../intrinsics/scalars.js';
import {
  getBlockSize,
  getLaneIndex,
  getRankInBlock,
  getWarpIndex,
  getWarpsPerBlock,
  multiplyAddIndex,
} from '../intrinsics/threads.js';
import {
  extendPrefix,
  joinPrefixes,
  loadValues,
  MAX_SCALARS,
  MAX_VALUES,
  storeValues,
  type Operator,
  type Prefix,
} from '../reductions.js';
import { reduceLanes, reduceWarp, scanWarp } from '../warp/warp-reductions.js';
import { syncBlock, syncWholeBlock } from './barrier.js';

/**
 * One word for each warp and value. A collective writes them before its first barrier and reads them before its second.
 */
const partials = declareBlockStorage(BigUint64Array, WARP_SIZE * MAX_VALUES);
/** A collective writes these between its two barriers and reads them afterwards, so another can follow it at once. */
const results = declareBlockStorage(BigUint64Array, MAX_SCALARS);

/** Shared memory for a tuple of values from each warp. */
interface WarpSlots {
  storeSlot(warp: i32, values: Numeric[]): void;
  loadSlot(warp: i32): Numeric[];
}

/** Returns slots for values like `prototypeValues`: in `storage` if they fit, and else in an array of their own. */
function createWarpSlots(storage: BigUint64Array, prototypeValues: Numeric[]): WarpSlots {
  const isLarge = prototypeValues.length * WARP_SIZE > storage.length;
  const stride = isLarge ? getWarpsPerBlock() : WARP_SIZE;
  const words = isLarge
    ? shared(BigUint64Array, multiplyAddIndex(prototypeValues.length, stride, 0))
    : storage;
  return {
    storeSlot: (warp, values) => storeValues(words, warp, stride, values),
    loadSlot: (warp) => loadValues(words, warp, stride, prototypeValues),
  };
}

/** Returns how many of the first `count` threads of the block are in this warp or a later one. */
function countFromThisWarp(count: i32): i32 {
  return count - getWarpIndex() * WARP_SIZE;
}

function clampToBlock(count: i32 | undefined): i32 {
  return count === undefined ? getBlockSize() : Math.max(1, Math.min(count, getBlockSize()));
}

/** Returns to the block's first thread the reduction of lane 0's `warpTotal` over the first `warps` warps. */
export function reduceWarps(name: string, warpTotal: Numeric[], warps: i32, operator: Operator): Numeric[] {
  'use gpu';
  const slots = createWarpSlots(partials, warpTotal);
  if (getLaneIndex() === 0) slots.storeSlot(getWarpIndex(), warpTotal);
  syncWholeBlock(name);
  if (getWarpIndex() !== 0) return warpTotal;
  return reduceLanes(slots.loadSlot(Math.min(getLaneIndex(), warps - 1)), warps, operator);
}

/** Returns to the block's first thread the reduction of `values` over the first `count` threads, or over all. */
export function reduceToFirstThread(
  name: string,
  values: Numeric[],
  operator: Operator,
  count?: i32,
): Numeric[] {
  'use gpu';
  const threads = clampToBlock(count);
  const lanes = count === undefined ? undefined : Math.max(1, countFromThisWarp(threads));
  return reduceWarps(name, reduceWarp(values, operator, lanes), Math.ceil(threads / WARP_SIZE), operator);
}

/** Returns the first thread's `values` to every thread. It must follow `reduceWarps`. */
export function broadcastValues(name: string, values: Numeric[]): Numeric[] {
  'use gpu';
  if (getRankInBlock() === 0) storeValues(results, 0, 1, values);
  syncWholeBlock(name);
  return loadValues(results, 0, 1, values);
}

export function reduceBlock(values: Numeric[], operator: Operator, count?: i32): Numeric[] {
  'use gpu';
  const name = 'a block reduction';
  return broadcastValues(name, reduceToFirstThread(name, values, operator, count));
}

export function scanBlock(values: Numeric[], operator: Operator, count?: i32): Prefix {
  'use gpu';
  const threads = clampToBlock(count);
  const [lanes, warps] = [countFromThisWarp(threads), Math.ceil(threads / WARP_SIZE)];
  const inWarp = scanWarp(values, operator, count === undefined ? undefined : lanes);
  const totals = createWarpSlots(partials, inWarp.values);
  const prefixes = createWarpSlots(results, inWarp.values);
  if (getLaneIndex() === Math.min(lanes, WARP_SIZE) - 1)
    totals.storeSlot(getWarpIndex(), extendPrefix(inWarp, values, operator));
  syncWholeBlock('a block scan');
  if (getWarpIndex() === 0) {
    const prefix = scanWarp(totals.loadSlot(Math.min(getLaneIndex(), warps - 1)), operator, warps);
    if (getLaneIndex() < getWarpsPerBlock()) prefixes.storeSlot(getLaneIndex(), prefix.values);
  }
  syncBlock();
  const isPresent = getWarpIndex() > 0 && (count === undefined || getRankInBlock() < count);
  return joinPrefixes({ values: prefixes.loadSlot(getWarpIndex()), isPresent }, inWarp, operator);
}
