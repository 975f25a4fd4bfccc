// `selectTopK`. One launch finds the k-th key digit by digit, and copies the elements up to it in order of index. A
// stable sort of those follows.
import {
  block,
  grid,
  gridDim,
  loadVector,
  kernel,
  memoizeKernels,
  popcount,
  relaxed,
  scratch,
  shared,
  u32,
  u64,
  warp,
  type AnyArray,
  type DeviceArray,
  type i32,
  type TypedArray,
} from 'warpstep';
import {
  describeArgument,
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type AlgorithmOptions,
} from '../arguments.js';
import { createTuple, divideAmongWarps, forEachElement, limitInput, loadClamped } from '../tiles/input.js';
import { countItemsPerThread, TUNING } from '../tuning.js';
import {
  createKeyOrder,
  extractDigit,
  toUnsigned,
  viewBits,
  type BitArray,
  type Bits,
  type KeyOrder,
} from './radix-keys.js';
import { queueSort } from './sort.js';

export interface TopK<T extends TypedArray> {
  /** The greatest elements, greatest first. */
  readonly values: T;
  /** The index of each in the input. */
  readonly indices: Int32Array;
}

const SELECT_TOP_K = defineAlgorithm('selectTopK');

const DIGIT_BITS = 11;
const DIGIT_COUNT = 1 << DIGIT_BITS;

/** The k-th least radix key, and how many of the first k keys equal it. */
interface Threshold {
  readonly key: Bits;
  readonly tieCount: i32;
}

/** Returns `digit` shifted left by `shift`, in the type of `key`. */
function shiftDigit(digit: i32, shift: i32, key: Bits): Bits {
  return (typeof key === 'bigint' ? u64(u64(digit) << BigInt(shift & 63)) : u32(digit << shift)) as Bits;
}

/** Finds the threshold of the `k` least keys of `input`, most significant digit first. The whole grid calls it. */
function findThreshold(input: BitArray, k: i32, order: KeyOrder, itemCount: i32): Threshold {
  const passCount = Math.ceil(order.bitCount / DIGIT_BITS);
  const digitsPerThread = DIGIT_COUNT / block.size;
  const counters = shared(Int32Array, DIGIT_COUNT);
  const histograms = scratch(Int32Array, passCount * DIGIT_COUNT);
  const selection = shared(Int32Array, 2);
  let key = shiftDigit(0, 0, order.maxKey);
  let knownBits = key;
  let tieCount = k;
  for (let pass = 0; pass < passCount; pass++) {
    // The last digit may include bits of the one before it.
    const shift = Math.max(0, order.bitCount - (pass + 1) * DIGIT_BITS);
    for (const digit of block.range(DIGIT_COUNT)) counters[digit] = 0;
    block.sync();
    forEachElement(input, itemCount, (bits) => {
      const candidate = order.toRadixKey(bits);
      if (toUnsigned(candidate & knownBits) === key)
        relaxed.add(counters, extractDigit(candidate, shift, DIGIT_COUNT), 1, 'block');
    });
    block.sync();
    for (const digit of block.range(DIGIT_COUNT))
      if (counters[digit] > 0) relaxed.add(histograms, pass * DIGIT_COUNT + digit, counters[digit]);
    grid.sync();

    const firstDigit = block.rank * digitsPerThread;
    const counts = createTuple(
      digitsPerThread,
      (offset) => histograms[pass * DIGIT_COUNT + firstDigit + offset],
    );
    let remainingCount = tieCount - block.prefixSum(counts.reduce((a, b) => a + b));
    counts.forEach((count, offset) => {
      if (remainingCount > 0 && remainingCount <= count)
        [selection[0], selection[1]] = [firstDigit + offset, remainingCount];
      remainingCount -= count;
    });
    block.sync();
    key = toUnsigned(key | shiftDigit(selection[0], shift, key));
    knownBits = toUnsigned(knownBits | shiftDigit(DIGIT_COUNT - 1, shift, key));
    tieCount = selection[1];
  }
  return { key, tieCount };
}

/** Returns a mask of the first `validCount` of `keys` for which `isSelected` holds. */
function createMask(keys: Bits[], validCount: i32, isSelected: (key: Bits) => boolean): i32 {
  let mask = 0;
  keys.forEach((key, index) => {
    if (index < validCount && isSelected(key)) mask |= 1 << index;
  });
  return mask;
}

/** The counts of keys below the threshold and equal to it. */
type Counts = [below: i32, equal: i32];

function addCounts(a: Counts, b: Counts): Counts {
  return [(a[0] + b[0]) | 0, (a[1] + b[1]) | 0];
}

const getTopKKernel = memoizeKernels((keyType: DeviceArray['type'], threads: number, itemCount: number) => {
  const order = createKeyOrder(keyType, true);
  const selectTopK = kernel(
    <Keys extends BitArray>(
      values: Keys,
      selectedValues: Keys,
      indices: Int32Array,
      selectedCount: Int32Array,
      inputCount?: Int32Array,
    ) => {
      const input = limitInput(values, inputCount);
      const k = Math.min(indices.length, input.length);
      if (grid.rank === 0) selectedCount[0] = k;
      if (k === 0) return 0;
      const threshold = findThreshold(input, k, order, itemCount);
      const runs = divideAmongWarps(input, itemCount, gridDim.x);
      const laneOffset = warp.rank * itemCount;
      const classifyItems = (rest: BitArray): [below: i32, equal: i32] => {
        const validCount = rest.length - laneOffset;
        const items =
          validCount >= itemCount
            ? loadVector(rest, laneOffset, itemCount)
            : (loadClamped(rest, laneOffset, 1, itemCount) as Bits[]);
        const keys = items.map((bits) => order.toRadixKey(bits));
        return [
          createMask(keys, validCount, (key) => key < threshold.key),
          createMask(keys, validCount, (key) => key === threshold.key),
        ];
      };
      let ownCounts: Counts = [0, 0];
      runs.forEachChunk((rest) => {
        const [below, equal] = classifyItems(rest);
        ownCounts = addCounts(ownCounts, [popcount(below), popcount(equal)]);
      });
      let beforeChunk = warp.shuffle(grid.scanExclusive(ownCounts, addCounts, [0, 0]), 0);
      if (!warp.any(ownCounts[0] > 0 || (ownCounts[1] > 0 && beforeChunk[1] < threshold.tieCount))) return k;

      runs.forEachChunk((rest, start) => {
        const first = start + laneOffset;
        const [below, equal] = classifyItems(rest);
        const laneCounts: Counts = [popcount(below), popcount(equal)];
        const beforeLane = warp.scanExclusive(laneCounts, addCounts, beforeChunk);
        let [belowCount, equalCount] = beforeLane;
        for (let mask = below | equal; mask !== 0; mask &= mask - 1) {
          const item = 31 - Math.clz32(mask & -mask);
          const isBelow = (below & (1 << item)) !== 0;
          if (isBelow || equalCount < threshold.tieCount) {
            const destination = belowCount + Math.min(equalCount, threshold.tieCount);
            selectedValues[destination] = input[first + item];
            indices[destination] = first + item;
          }
          if (isBelow) belowCount++;
          else equalCount++;
        }
        beforeChunk = warp.shuffle(addCounts(beforeLane, laneCounts), warp.size - 1);
      });
      return k;
    },
  );
  return selectTopK.with({ threadsPerBlock: threads });
});

/**
 * Resolves to the `k` greatest elements of `values` and their indices, as typed arrays, greatest first. The order is
 * that of `sortKeys`, so NaN is the greatest. Of equal elements, those with the lowest indices come first.
 * @example const { values: scores, indices } = await selectTopK(similarities, 10);
 */
export function selectTopK<T extends TypedArray>(
  values: AnyArray<T>,
  k: number,
  options?: AlgorithmOptions,
): Promise<TopK<T>> {
  return runAlgorithm(SELECT_TOP_K, { reads: { values }, options }, (call) => {
    const { sequence, arrays, inputCount } = call;
    if (!Number.isInteger(k) || k < 0 || k > values.length) {
      const problem = `must be an integer from 0 to the length of values, ${values.length}, not ${describeArgument(k)}`;
      call.rejectArgument('k', problem, RangeError);
    }
    const selected = sequence.allocate(arrays.values.type, k);
    const indices = sequence.allocate(Int32Array, k);
    const selectedCount = sequence.allocate(Int32Array, 1);
    const { threads, bytesPerThread } = TUNING.topK;
    const itemCount = countItemsPerThread(bytesPerThread, getConstructor(selected).BYTES_PER_ELEMENT);
    const selectKernel = getTopKKernel(selected.type, threads, itemCount);
    const count = sequence.run(
      selectKernel,
      viewBits(arrays.values),
      viewBits(selected),
      indices,
      selectedCount,
      inputCount,
    );
    queueSort(sequence, [selected, indices], true, inputCount && selectedCount);
    return Promise.all([count, selected.read(), indices.read()]).then(([length, topValues, topIndices]) => ({
      values: (length < k ? topValues.slice(0, length) : topValues) as T,
      indices: length < k ? topIndices.slice(0, length) : topIndices,
    }));
  });
}
