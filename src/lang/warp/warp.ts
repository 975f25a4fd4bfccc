// The collectives of one warp. As on the hardware, lanes that have returned do not participate.
import { WARP_SIZE } from '../../abi/scalars.js';
import { is64BitType, toWord } from '../intrinsics/bits.js';
import type { Group } from '../group.js';
import { assertCollectiveAllowed, failLaunch, ptx, typeOf } from '../intrinsics/primitives.js';
import { defineRange } from '../range.js';
import { createReductions, type Reductions } from '../reductions.js';
import { i32, u32, u64, type Numeric, type Scalar, type Widened } from '../intrinsics/scalars.js';
import { getLaneIndex, getLaneCount } from '../intrinsics/threads.js';
import { inferOperandLayout } from '../intrinsics/value-codec.js';
import { computeBallot, shuffleValues, shuffleWithoutLaneCheck, syncWarp } from './lane-exchange.js';
import { reduceWarp, scanWarp } from './warp-reductions.js';

/** A scalar with its literal type widened, or a tuple or object of scalars. */
type Shuffled<T> = T extends Scalar ? Widened<T> : T;

export interface Warp extends Group, Reductions {
  /**
   * Returns the `value` of lane `from`, modulo 32. Reading a lane that has returned or does not exist fails.
   * @example const base = warp.shuffle(reserved, 0);
   */
  shuffle<T extends Scalar | object>(value: T, from: i32): Shuffled<T>;
  /**
   * Returns the `value` of the lane `delta` below this one. The lowest `delta` lanes get their own.
   * @example const previous = warp.shuffleUp(key, 1);
   */
  shuffleUp<T extends Scalar | object>(value: T, delta: i32): Shuffled<T>;
  /**
   * Returns the `value` of the lane `delta` above this one. The highest `delta` lanes get their own.
   * @example const next = warp.shuffleDown(key, 1);
   */
  shuffleDown<T extends Scalar | object>(value: T, delta: i32): Shuffled<T>;
  /**
   * Returns the `value` of the lane whose rank is this one's XOR `mask`.
   * @example const partnerKey = warp.shuffleXor(key, 16);
   */
  shuffleXor<T extends Scalar | object>(value: T, mask: i32): Shuffled<T>;
  /**
   * Returns one bit for each lane in which `condition` holds.
   * @example const hitCount = popcount(warp.ballot(isHit));
   */
  ballot(condition: boolean): u32;
  /**
   * Returns one bit for each lane whose `value` equals this one's, as keys of a `Map` do. With `bitCount`, a constant up
   * to 32, it compares only that many low bits of an integer, with one ballot for each.
   * @example const rankAmongPeers = popcount(warp.match(digit, 8) & ~(-1 << warp.rank));
   */
  match(value: Scalar, bitCount?: i32): u32;
  /**
   * Returns one bit for each lane that executes this instruction in lockstep with this one. It does not wait.
   * @example const activeCount = popcount(warp.activeMask());
   */
  activeMask(): u32;
}

function shuffleWithLaneCheck<T>(name: string, value: T, from: i32): Shuffled<T> {
  assertCollectiveAllowed('warp', name);
  if ((~computeBallot(true) & (1 << from)) !== 0) {
    failLaunch('barrier', `warp.${name} reads a lane that has returned or does not exist.`, { lane: from });
  }
  if (typeof value !== 'object') return shuffleWithoutLaneCheck(value as Scalar, 'idx', from) as Shuffled<T>;
  const layout = inferOperandLayout(`The value of warp.${name}`, [value]);
  return layout.unflattenValue(
    shuffleValues(layout.flattenValue(value) as Numeric[], 'idx', from),
  ) as Shuffled<T>;
}

function matchLowBits(value: i32, bitCount: i32): u32 {
  let peers = i32(computeBallot(true));
  Array.from({ length: bitCount }, (_, bit) => {
    // Given 8 tests of one byte, ptxas 13.0 sets all predicate registers at once and then fails to allocate another.
    const nibbleShift = bit & 4;
    const isSet = ((value >> nibbleShift) & (1 << (bit - nibbleShift))) !== 0;
    peers &= ptx('i32', 'none')`mov.b32 $0, ${computeBallot(isSet)}; @!${isSet} not.b32 $0, $0;`;
  });
  return u32(peers);
}

function matchValue(value: Scalar): u32 {
  const type = typeOf(value);
  const isFloat = type === 'f32' || type === 'f64';
  // All NaNs match each other, and so do both zeros.
  const word = isFloat && Number.isNaN(value) ? u64(-1n) : isFloat && value === 0 ? u64(0n) : toWord(value);
  return is64BitType(type)
    ? ptx('u32', 'volatile')`match.any.sync.b64 $0, ${word}, 0xffffffff;`
    : ptx('u32', 'volatile')`match.any.sync.b32 $0, ${u32(word)}, 0xffffffff;`;
}

/**
 * The 32 threads of consecutive rank in a block that the hardware schedules together.
 * @example const total = warp.sum(value);
 */
export const warp: Warp = Object.freeze({
  ...createReductions('warp', { reduceValues: reduceWarp, scanValues: scanWarp }),
  get rank() {
    return getLaneIndex();
  },
  get size() {
    return getLaneCount();
  },
  range: defineRange({ getRank: getLaneIndex, getSize: getLaneCount, unit: 'thread', isGridStride: false }),
  sync() {
    'use gpu';
    assertCollectiveAllowed('warp', 'sync');
    syncWarp();
  },
  any(condition: boolean) {
    assertCollectiveAllowed('warp', 'any');
    syncWarp();
    return computeBallot(condition) !== 0;
  },
  all(condition: boolean) {
    assertCollectiveAllowed('warp', 'all');
    syncWarp();
    return computeBallot(!condition) === 0;
  },
  ballot(condition: boolean) {
    assertCollectiveAllowed('warp', 'ballot');
    return computeBallot(condition);
  },
  match(value: Scalar, bitCount?: i32) {
    assertCollectiveAllowed('warp', 'match');
    return bitCount === undefined ? matchValue(value) : matchLowBits(i32(value), bitCount);
  },
  activeMask: () => ptx('u32', 'volatile')`activemask.b32 $0;`,
  shuffle: <T>(value: T, from: i32) => shuffleWithLaneCheck('shuffle', value, from & (WARP_SIZE - 1)),
  shuffleUp: <T>(value: T, delta: i32) =>
    shuffleWithLaneCheck('shuffleUp', value, getLaneOrSelf(getLaneIndex() - delta)),
  shuffleDown: <T>(value: T, delta: i32) =>
    shuffleWithLaneCheck('shuffleDown', value, getLaneOrSelf(getLaneIndex() + delta)),
  shuffleXor: <T>(value: T, mask: i32) =>
    shuffleWithLaneCheck('shuffleXor', value, (getLaneIndex() ^ mask) & (WARP_SIZE - 1)),
});

/** Returns `other`, or this lane's index if `other` is outside the warp. */
function getLaneOrSelf(other: i32): i32 {
  return other >= 0 && other < getLaneCount() ? other : getLaneIndex();
}
