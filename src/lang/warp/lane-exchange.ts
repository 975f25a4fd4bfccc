// The instructions through which the lanes of a warp synchronize and exchange values.
import { fromWord, is64BitType, toWord } from '../intrinsics/bits.js';
import { emitBallot, emitBarrier, emitShuffle, typeOf } from '../intrinsics/primitives.js';
import { i32, u32, u64, type Numeric, type Scalar } from '../intrinsics/scalars.js';

export function syncWarp(): void {
  'use gpu';
  emitBarrier('warp');
}

export function computeBallot(condition: boolean): u32 {
  'use gpu';
  return emitBallot(Boolean(condition));
}

/** Returns the `value` of the lane that `mode` and `selector` specify, without checking that it is active. */
export function shuffleWithoutLaneCheck<T extends Scalar>(value: T, mode: 'idx' | 'bfly', selector: i32): T {
  'use gpu';
  const shuffleWord = (bits: u32): u32 => emitShuffle(mode, bits, selector);
  // The general code gives the same PTX for these, but takes longer to compile.
  if (typeOf(value) === 'u32') return emitShuffle(mode, value as u32, selector) as T;
  if (typeOf(value) === 'i32') return i32(emitShuffle(mode, u32(value), selector)) as T;
  const word = toWord(value);
  const low = u64(shuffleWord(u32(word)));
  return fromWord(
    is64BitType(typeOf(value)) ? u64(low | (u64(shuffleWord(u32(word >> 32n))) << 32n)) : low,
    typeOf(value),
  );
}

export function shuffleValues(values: Numeric[], mode: 'idx' | 'bfly', selector: i32): Numeric[] {
  'use gpu';
  return values.map((value) => shuffleWithoutLaneCheck(value, mode, selector));
}
