// A merge sort across one block. In each round, every thread finds its part of the merge of two sorted runs by a
// binary search along a diagonal of the merge matrix, and then merges that part sequentially.
import { shared } from '../intrinsics/memory.js';
import { markAsPolling } from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockSize, getRankInBlock, multiplyAddIndex } from '../intrinsics/threads.js';
import { createValueCodec } from '../intrinsics/value-codec.js';
import { isAfterByDefault } from '../prelude/array-methods.js';
import { syncBlock, syncWholeBlock } from './barrier.js';

/** A tuple of each thread, and a shared array with the tuples of all threads in order of rank. */
interface SharedTuples<T> {
  storeOwnTuple(): void;
  loadElement(index: i32): T;
}

function createSharedTuples<T>(tuple: T[]): SharedTuples<T> {
  const codec = createValueCodec(tuple);
  const capacity = multiplyAddIndex(tuple.length, getBlockSize(), 0);
  const planes = Array.from({ length: codec.wordCount }, () => shared(Uint32Array, capacity));
  tuple.forEach((element, index) => (tuple[index] = codec.convertValue(element)));
  return {
    storeOwnTuple() {
      tuple.forEach((element, offset) => {
        const index = multiplyAddIndex(getRankInBlock(), tuple.length, offset);
        codec.encodeValue(element).forEach((word, plane) => (planes[plane][index] = word));
      });
    },
    loadElement: (index) => codec.decodeValue(planes.map((plane) => plane[index])),
  };
}

/** An odd-even transposition network, which is stable because it exchanges only neighbours. */
function sortOwnTuples<K>(keys: K[], values: unknown[] | undefined, isAfter: (a: K, b: K) => boolean): void {
  keys.forEach((_, round) =>
    keys.forEach((_, index) => {
      if (index % 2 !== round % 2 || index + 1 >= keys.length) return;
      const shouldSwap = isAfter(keys[index], keys[index + 1]);
      (values ? [keys, values] : [keys]).forEach((tuple) => {
        const [first, second] = [tuple[index], tuple[index + 1]];
        tuple[index] = shouldSwap ? second : first;
        tuple[index + 1] = shouldSwap ? first : second;
      });
    }),
  );
}

export function sortBlock<K, V>(keys: K[], values?: V[], compare?: (a: K, b: K) => number): void {
  'use gpu';
  const isAfter = (a: K, b: K): boolean => (compare ? compare(a, b) > 0 : isAfterByDefault(a, b));
  const sharedKeys = createSharedTuples(keys);
  const sharedValues = values && createSharedTuples(values);
  const total = multiplyAddIndex(keys.length, getBlockSize(), 0);
  const loadKey = (index: i32): K => sharedKeys.loadElement(Math.min(index, total - 1));
  sortOwnTuples(keys, values, isAfter);
  for (let threadsPerRun = 1; threadsPerRun < getBlockSize(); threadsPerRun <<= 1) {
    // Both loops have at most a few dozen iterations.
    markAsPolling();
    sharedKeys.storeOwnTuple();
    sharedValues?.storeOwnTuple();
    syncWholeBlock('block.sort');
    const rankInMerge = getRankInBlock() & ((2 * threadsPerRun - 1) | 0);
    const runLength = multiplyAddIndex(threadsPerRun, keys.length, 0);
    const start = multiplyAddIndex(getRankInBlock() ^ rankInMerge, keys.length, 0);
    const middle = Math.min(multiplyAddIndex(1, start, runLength), total);
    const end = Math.min(multiplyAddIndex(1, middle, runLength), total);
    // The sum of the two indices at which this thread starts to merge.
    const diagonal = multiplyAddIndex(getRankInBlock(), keys.length, middle);
    let left = Math.max(start, diagonal - end);
    for (let limit = Math.min(middle, diagonal - middle); left < limit;) {
      markAsPolling();
      const probe = ((left + limit) | 0) >> 1;
      if (isAfter(sharedKeys.loadElement(probe), sharedKeys.loadElement((diagonal - 1 - probe) | 0)))
        limit = probe;
      else left = probe + 1;
    }
    let right = (diagonal - left) | 0;
    let [leftKey, rightKey] = [loadKey(left), loadKey(right)];
    keys.forEach((_, index) => {
      const takesRight = right < end && (left >= middle || isAfter(leftKey, rightKey));
      const source = takesRight ? right : left;
      keys[index] = takesRight ? rightKey : leftKey;
      if (values) values[index] = sharedValues!.loadElement(source);
      if (index === keys.length - 1) return;
      const next = (source + 1) | 0;
      const nextKey = loadKey(next);
      [left, right] = [takesRight ? left : next, takesRight ? next : right];
      [leftKey, rightKey] = [takesRight ? leftKey : nextKey, takesRight ? nextKey : rightKey];
    });
    syncBlock();
  }
}
