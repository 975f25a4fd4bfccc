// Pseudorandom numbers that are identical on every device and on the host.
import { f64, u64 } from './scalars.js';

/** The constants are those of SplitMix64: Steele, Lea and Flood, OOPSLA 2014. */
const STATE_INCREMENT = 0x9e3779b97f4a7c15n;

function mixBits(bits: u64): u64 {
  const once = u64((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  const twice = u64((once ^ (once >> 27n)) * 0x94d049bb133111ebn);
  return twice ^ (twice >> 31n);
}

/**
 * Returns a generator like `Math.random`, whose sequence is determined by the integers `seed` and `stream`. With the
 * index of a work item as `stream`, results do not depend on the launch configuration. It is not cryptographically
 * secure.
 * @example const random = seededRandom(seed, path); const step = random() < 0.5 ? -1 : 1;
 */
export function seededRandom(seed: number | bigint, stream: number | bigint): () => f64 {
  'use gpu';
  const state = { bits: mixBits(u64(mixBits(toSeedBits(seed)) + toSeedBits(stream))) };
  return () => {
    state.bits = u64(state.bits + STATE_INCREMENT);
    return f64(mixBits(state.bits) >> 11n) * 2 ** -53;
  };
}

/** `BigInt` rejects a fractional `integer`, which would otherwise repeat the sequence of another seed. */
function toSeedBits(integer: number | bigint): u64 {
  return u64(BigInt(integer));
}
