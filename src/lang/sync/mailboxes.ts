// Messages between the threads of a grid. A value is stored in one word with its round, so it needs no fence.
import type { TypedArray, TypedArrayConstructor } from '../../abi/scalars.js';
import { atomic, relaxed } from './atomics.js';
import { fromWord, is64BitType, toWord } from '../intrinsics/bits.js';
import { grid } from '../grid/grid.js';
import { local, scratch } from '../intrinsics/memory.js';
import { spinUntil } from './spin-wait.js';
import { failLaunch, getNamedScratch, requireResidency, typeOf } from '../intrinsics/primitives.js';
import { i32, u32, u64, type Numeric } from '../intrinsics/scalars.js';

/** One mailbox for each thread of the grid. Only the low 32 bits of `round` are significant, so it may wrap. */
export interface Mailboxes<T extends Numeric> {
  /**
   * Stores `value` in this thread's mailbox for `round`, and overwrites that of `round - 2`. It never waits.
   * @example mail.send(round, edgeValue);
   */
  send(round: number, value: T): void;
  /**
   * Waits for the value that the thread whose `grid.rank` is `sender` sends for `round`, and returns it. Fails as
   * `barrier` if that thread returns without sending it, or has already overwritten it.
   * @example const halo = mail.receive(grid.rank ^ 1, round);
   */
  receive(sender: i32, round: number): T;
}

const EMPTY = 0;

function getExitFlags(): Int32Array {
  return getNamedScratch(Int32Array, grid.size, 'returned threads');
}

/** The store releases, so a thread that sees the flag also sees every message that this thread sent. */
function setExitFlag(): void {
  atomic.store(getExitFlags(), grid.rank, 1);
}

/** The low bit of `round` selects the word, so the tag can set that bit to differ from `EMPTY`. */
function getRoundTag(round: number): i32 {
  return round | 1;
}

function extractTag(word: u64): i32 {
  return i32(word >> 32n);
}

function waitForWord(words: BigUint64Array, index: i32, sender: i32, round: number): u32 {
  const loadWord = (): u64 => relaxed.load(words, index);
  const checkLiveness = (): void => {
    const hasReturned = atomic.load(getExitFlags(), sender) !== 0;
    const tag = extractTag(loadWord());
    if (tag !== EMPTY && ((tag - getRoundTag(round)) | 0) > 0) {
      failLaunch('barrier', 'A message was overwritten before it was received.', { sender, round });
    }
    if (hasReturned && tag !== getRoundTag(round)) {
      failLaunch('barrier', 'A thread returned without sending the message that this one waits for.', {
        sender,
        round,
      });
    }
  };
  return u32(spinUntil(loadWord, (word) => extractTag(word) === getRoundTag(round), checkLiveness));
}

/**
 * Gives each thread a mailbox for the elements of the array `type`, which any thread of the grid can read. Messages
 * order no other memory. Each call site is one set of mailboxes, which is empty when the launch starts.
 * @example
 * const mail = mailboxes(Float32Array);
 * mail.send(round, ownValue);
 * const received = mail.receive(grid.size - 1 - grid.rank, round);
 */
export function mailboxes<A extends TypedArray>(type: TypedArrayConstructor<A>): Mailboxes<A[number]> {
  'use gpu';
  requireResidency(setExitFlag);
  const toElement = (value: Numeric): Numeric => local(type, 1).fill(value as never)[0];
  const valueType = typeOf(local(type, 1)[0]);
  // A 64-bit value takes two words, each with the tag.
  const wordCount = is64BitType(valueType) ? 2 : 1;
  const words = scratch(BigUint64Array, 2 * wordCount * grid.size);
  const getWordIndex = (thread: i32, round: number, half: i32): i32 =>
    ((round & 1) * wordCount + half) * grid.size + thread;
  return {
    send(round: number, value: Numeric): void {
      const [tag, bits] = [u64(u64(u32(getRoundTag(round))) << 32n), toWord(toElement(value))];
      relaxed.store(words, getWordIndex(grid.rank, round, 0), tag | u64(u32(bits)));
      if (wordCount === 2) relaxed.store(words, getWordIndex(grid.rank, round, 1), tag | (bits >> 32n));
    },
    receive(sender: i32, round: number): A[number] {
      if (!(sender >= 0 && sender < grid.size)) {
        failLaunch('assert', 'The sender is not a thread of this grid.', { sender, 'grid.size': grid.size });
      }
      const waitForHalfWord = (half: i32): u64 =>
        u64(waitForWord(words, getWordIndex(sender, round, half), sender, round));
      return fromWord(
        wordCount === 2 ? waitForHalfWord(0) | u64(waitForHalfWord(1) << 32n) : waitForHalfWord(0),
        valueType,
      );
    },
  };
}
