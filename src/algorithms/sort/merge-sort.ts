// The sort of short arrays, in one launch. Blocks sort tiles, and then each round merges groups of sorted runs: an
// element's index in the merged run is the sum of its ranks in all runs of the group, which binary searches find.
import {
  block,
  grid,
  kernel,
  memoizeKernels,
  u32,
  u64,
  type DeviceArray,
  type i32,
  type Sequence,
} from 'warpstep';
import { createTuple, limitInput } from '../tiles/input.js';
import { selectTileShape, TUNING } from '../tuning.js';
import {
  createKeyOrder,
  toUnsigned,
  type BitArray,
  type Bits,
  type Columns,
  type KeyOrder,
} from './radix-keys.js';
import { allocateAlternates, type SortRequest } from './request.js';

function sortTile(
  from: BitArray[],
  to: BitArray[],
  length: i32,
  start: i32,
  order: KeyOrder,
  itemCount: i32,
): void {
  const indices = createTuple(itemCount, (item) => start + block.rank * itemCount + item);
  const rows = indices.map((index) => from.map((column) => column[Math.min(index, length - 1)]));
  // The sort is stable, so the padding stays last.
  const keys = rows.map(([bits], item) =>
    indices[item] < length ? order.toRadixKey(bits) : toUnsigned(order.maxKey),
  );
  block.sort(keys, rows);
  indices.forEach((index, item) => {
    if (index < length) to.forEach((column, position) => (column[index] = rows[item][position]));
  });
}

/** Returns the index of `keys[index]` once each `fanIn` sorted runs of `runLength` have been merged. */
function findMergedIndex(keys: BitArray, index: i32, runLength: i32, order: KeyOrder, fanIn: i32): i32 {
  const key = order.toRadixKey(keys[index]);
  const keyBelow = (typeof key === 'bigint' ? u64(key - 1n) : u32(key - 1)) as Bits;
  const run = Math.floor(index / runLength);
  const runInGroup = run % fanIn;
  const groupStart = (run - runInGroup) * runLength;
  const searches = createTuple(fanIn - 1, (other) => {
    const isEarlier = other < runInGroup;
    const start = Math.min(groupStart + (isEarlier ? other : other + 1) * runLength, keys.length);
    // The search counts the keys up to `bound`. Of equal keys, only those of an earlier run come first.
    const length = isEarlier || key > 0 ? runLength : 0;
    const bound = isEarlier ? key : keyBelow;
    return { bound, start, position: start, end: Math.min((start + length) | 0, keys.length) };
  });
  // The searches advance together, and all loads of a step precede its comparisons, so that they overlap.
  for (let step = 1 << (31 - Math.clz32(runLength)); step > 0; step >>= 1) {
    const candidates = searches.map(({ position, end }) => Math.min((position + step) | 0, end));
    const probes = candidates.map((candidate) => keys[(candidate - 1) | 0]);
    searches.forEach((search, other) => {
      search.position = order.toRadixKey(probes[other]) <= search.bound ? candidates[other] : search.position;
    });
  }
  return searches.reduce(
    (sum, { start, position }) => (sum + position - start) | 0,
    index - runInGroup * runLength,
  );
}

const getMergeSortKernel = memoizeKernels(
  (
    keyType: DeviceArray['type'],
    isDescending: boolean,
    threads: number,
    itemCount: number,
    fanIn: number,
  ) => {
    const order = createKeyOrder(keyType, isDescending);
    const tileLength = threads * itemCount;
    const mergeSort = kernel(
      <Arrays extends Columns>(columns: Arrays, alternates: Arrays, inputCount?: Int32Array) => {
        const { length } = limitInput(columns[0], inputCount);
        // The last round must write to `columns`.
        let isInAlternates = false;
        for (let runLength = tileLength; runLength < length; runLength *= fanIn)
          isInAlternates = !isInAlternates;
        const selectColumns = (isAlternate: boolean): BitArray[] =>
          columns.map((column, position) => (isAlternate ? alternates[position] : column));
        for (const tile of grid.blockRange(Math.ceil(length / tileLength)))
          sortTile(columns, selectColumns(isInAlternates), length, tile * tileLength, order, itemCount);
        for (let runLength = tileLength; runLength < length; runLength *= fanIn) {
          grid.sync();
          const [from, to] = [selectColumns(isInAlternates), selectColumns(!isInAlternates)];
          const keys = from[0].subarray(0, length);
          for (const index of grid.range(length)) {
            const row = from.map((column) => column[index]);
            const mergedIndex = findMergedIndex(keys, index, runLength, order, fanIn);
            to.forEach((column, position) => (column[mergedIndex] = row[position]));
          }
          isInAlternates = !isInAlternates;
        }
      },
    );
    return mergeSort.with({ threadsPerBlock: threads });
  },
);

export function queueMergeSort(
  sequence: Sequence,
  { columns, keyType, isDescending, inputCount }: SortRequest,
): void {
  // In the long shape a thread has too few registers for its searches among 64-bit keys.
  const hasWideKeys = globalThis[keyType].BYTES_PER_ELEMENT === 8;
  const { threads, itemsPerThread, fanIn } = hasWideKeys
    ? TUNING.mergeSort.short
    : selectTileShape(TUNING.mergeSort, columns[0].length);
  const alternates =
    columns[0].length > threads * itemsPerThread ? allocateAlternates(sequence, columns) : columns;
  const mergeSort = getMergeSortKernel(keyType, isDescending, threads, itemsPerThread, fanIn);
  sequence.enqueue(mergeSort, columns as never, alternates as never, inputCount);
}
