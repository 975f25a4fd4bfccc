// The sort of long arrays: a least-significant-digit radix sort by the Onesweep method. One launch counts the digits of
// all passes. Each pass then reads and writes the elements once, and finds a tile's offsets by decoupled look-back.
import {
  block,
  kernel,
  memoizeKernels,
  popcount,
  relaxed,
  shared,
  warp,
  type DeviceArray,
  type i32,
  type Sequence,
} from 'warpstep';
import { createTuple, forEachElement, getWarpIndex, limitInput, WARP_SIZE } from '../tiles/input.js';
import { TiledKernel } from '../tiles/launch.js';
import { takeTicket } from '../tiles/tile.js';
import { countItemsPerThread, TUNING } from '../tuning.js';
import {
  createKeyOrder,
  extractDigit,
  getBitArrayType,
  type BitArray,
  type Bits,
  type Columns,
} from './radix-keys.js';
import { allocateAlternates, type SortRequest } from './request.js';

const DIGIT_BITS = 8;
const DIGIT_COUNT = 1 << DIGIT_BITS;
/** The most shared memory that a pass takes besides its tile. */
const MAX_COUNTER_BYTES = 12 * 1024;

/**
 * A tile has a status word for each digit, which is 0 until it is published. It is then one more than the tile's count
 * of that digit, or with this flag the count in this and all earlier tiles. A word is complete in itself, so it needs
 * no fence.
 */
const INCLUSIVE_FLAG = 1 << 31;

/** An even number of passes leaves the result in the input, so keys of one byte get a second pass that only copies. */
function countPasses(keyType: DeviceArray['type']): number {
  return Math.max(2, globalThis[keyType].BYTES_PER_ELEMENT);
}

const getCountKernel = memoizeKernels(
  (keyType: DeviceArray['type'], isDescending: boolean, multiprocessorCount: number) => {
    const { threads, bytesPerThread, blocksPerMultiprocessor, minBytesPerBlock } = TUNING.histogram;
    const keyBytes = globalThis[keyType].BYTES_PER_ELEMENT;
    const itemCount = countItemsPerThread(bytesPerThread, keyBytes);
    const { toRadixKey } = createKeyOrder(keyType, isDescending);
    const passCount = countPasses(keyType);
    const countDigits = kernel(
      <Keys extends BitArray>(keys: Keys, histograms: Int32Array, inputCount?: Int32Array) => {
        const counters = shared(Int32Array, passCount * DIGIT_COUNT);
        for (const counter of block.range(counters.length)) counters[counter] = 0;
        block.sync();
        forEachElement(limitInput(keys, inputCount), itemCount, (bits) => {
          const key = toRadixKey(bits);
          createTuple(passCount, (pass) =>
            relaxed.add(
              counters,
              pass * DIGIT_COUNT + extractDigit(key, pass * DIGIT_BITS, DIGIT_COUNT),
              1,
              'block',
            ),
          );
        });
        block.sync();
        for (const counter of block.range(counters.length))
          if (counters[counter] > 0) relaxed.add(histograms, counter, counters[counter]);
      },
    );
    return new TiledKernel(
      countDigits,
      threads,
      minBytesPerBlock / keyBytes,
      blocksPerMultiprocessor * multiprocessorCount,
    );
  },
);

/** Returns how many earlier items of this warp have `digit`, and adds the items of all lanes to `counters` from `warpStart`. */
function rankInWarp(counters: Uint16Array, warpStart: i32, lane: i32, digit: i32): i32 {
  const counter = warpStart + digit;
  const peers = warp.match(digit, DIGIT_BITS);
  const rank = counters[counter] + popcount(peers & ~(-1 << lane));
  warp.sync();
  if (peers >>> lane === 1) counters[counter] = rank + 1;
  warp.sync();
  return rank;
}

/** Returns the count of `digit` in the tiles before `tileIndex`. It reads `window` tiles' status words at a time. */
function lookBack(statuses: Int32Array, tileIndex: i32, digit: i32, window: i32): i32 {
  let count = 0;
  for (let previous = tileIndex - 1; previous >= 0;) {
    const words = createTuple(window, (distance) =>
      relaxed.load(statuses, (Math.max(previous - distance, 0) << DIGIT_BITS) | digit),
    );
    let isUsable = true;
    words.forEach((word) => {
      isUsable &&= word !== 0;
      if (!isUsable) return;
      count = (count + (word < 0 ? word ^ INCLUSIVE_FLAG : word - 1)) | 0;
      previous = word < 0 ? -1 : (previous - 1) | 0;
      isUsable = word > 0;
    });
  }
  return count;
}

const getPassKernel = memoizeKernels(
  (
    keyType: DeviceArray['type'],
    valueType: DeviceArray['type'] | undefined,
    isDescending: boolean,
    threads: number,
    itemCount: number,
    lookBackWindow: number,
  ): TiledKernel => {
    const { toRadixKey, paddingBits } = createKeyOrder(keyType, isDescending);
    const columnTypes = Object.freeze(
      (valueType ? [keyType, valueType] : ([keyType] as const)).map(getBitArrayType),
    );
    const tileLength = threads * itemCount;
    const warpCount = threads / WARP_SIZE;
    const sortByDigit = kernel(
      <Arrays extends Columns>(
        from: Arrays,
        to: Arrays,
        histograms: Int32Array,
        statuses: Int32Array,
        pass: i32,
        inputCount?: Int32Array,
      ) => {
        const getDigit = (bits: Bits): i32 => extractDigit(toRadixKey(bits), pass << 3, DIGIT_COUNT);
        /** For each warp and digit: first its count, and then the index in the sorted tile of its first such item. */
        const counters = shared(Uint16Array, warpCount * DIGIT_COUNT);
        /** For each digit, what to add to an index in the sorted tile to get that in the output. */
        const offsets = shared(Int32Array, DIGIT_COUNT);
        const sortedColumns = columnTypes.map((type) => shared(type, tileLength));
        const [rank, lane, warpStart] = [block.rank, warp.rank, getWarpIndex() * DIGIT_COUNT];
        createTuple(DIGIT_COUNT / WARP_SIZE, (row) => (counters[row * threads + rank] = 0));
        const tileIndex = takeTicket();
        const start = tileIndex * tileLength;
        const { length } = limitInput(from[0], inputCount);
        const remainingCount = length - start;
        if (remainingCount <= 0) return;

        // A warp's items are consecutive, and its lanes take them in turn. Those past the end sort last.
        const firstItem = getWarpIndex() * WARP_SIZE * itemCount + warp.rank;
        const loadColumn = (column: BitArray, padding: Bits): Bits[] => {
          const remainder = column.subarray(start, length);
          const loadItems = (validCount: i32): Bits[] =>
            createTuple(itemCount, (item) => {
              const index = firstItem + item * WARP_SIZE;
              return index < validCount ? remainder[index] : padding;
            });
          return remainder.length >= tileLength ? loadItems(tileLength) : loadItems(remainder.length);
        };
        const keys = loadColumn(from[0], paddingBits);
        // A rank and its digit share a register.
        const rankedDigits = keys.map((bits) => {
          const digit = getDigit(bits);
          return rankInWarp(counters, warpStart, lane, digit) * DIGIT_COUNT + digit;
        });
        block.sync();

        const hasDigit = block.rank < DIGIT_COUNT;
        const digit = block.rank % DIGIT_COUNT;
        const status = (tileIndex << DIGIT_BITS) | digit;
        let [countInTile, countInArray] = [0, 0];
        if (hasDigit) {
          countInArray = histograms[(pass << DIGIT_BITS) | digit];
          createTuple(warpCount, (warpIndex) => (countInTile += counters[warpIndex * DIGIT_COUNT + digit]));
          relaxed.store(statuses, status, tileIndex === 0 ? countInTile | INCLUSIVE_FLAG : countInTile + 1);
        }
        const [startInTile, startInArray] = block.scanExclusive(
          [countInTile, countInArray],
          (a, b) => [(a[0] + b[0]) | 0, (a[1] + b[1]) | 0],
          [0, 0],
        );
        if (hasDigit) {
          let next = startInTile;
          createTuple(warpCount, (warpIndex) => counters[warpIndex * DIGIT_COUNT + digit]).forEach(
            (count, warpIndex) => {
              counters[warpIndex * DIGIT_COUNT + digit] = next;
              next = (next + count) | 0;
            },
          );
        }
        block.sync();

        const indices = rankedDigits.map(
          (packed) => counters[warpStart + (packed & (DIGIT_COUNT - 1))] + (packed >> DIGIT_BITS),
        );
        const scatterItems = (position: i32, items: Bits[]): void =>
          items.forEach((bits, item) => (sortedColumns[position][indices[item]] = bits));
        scatterItems(0, keys);
        // The values arrive during the look-back.
        const values = from.slice(1).map((column) => loadColumn(column, column[start]));
        if (hasDigit) {
          const earlierCount = lookBack(statuses, tileIndex, digit, lookBackWindow);
          if (tileIndex > 0) relaxed.store(statuses, status, (earlierCount + countInTile) | INCLUSIVE_FLAG);
          offsets[digit] = (startInArray + earlierCount - startInTile) | 0;
        }
        values.forEach((items) => scatterItems(1, items));
        block.sync();

        // Past the end, threads store the last element again, which needs no branch. All loads precede the stores, so
        // that they overlap.
        const sources = createTuple(itemCount, (item) => Math.min(item * threads + rank, remainingCount - 1));
        const sortedKeys = sources.map((source) => sortedColumns[0][source]);
        const destinations = sortedKeys.map((bits, item) => (offsets[getDigit(bits)] + sources[item]) | 0);
        to.forEach((column, position) =>
          (position === 0 ? sortedKeys : sources.map((source) => sortedColumns[position][source])).forEach(
            (bits, item) => (column[destinations[item]] = bits),
          ),
        );
      },
    );
    return new TiledKernel(sortByDigit, threads, tileLength);
  },
);

export function queueOnesweep(
  sequence: Sequence,
  { columns, keyType, isDescending, inputCount }: SortRequest,
): void {
  const [{ length }] = columns;
  const passCount = countPasses(keyType);
  const registerBytes = columns.map((column) => Math.max(4, column.byteLength / length));
  const rowBytes = registerBytes.reduce((sum, bytes) => sum + bytes);
  const { tiles, lookBackWindow } = TUNING.onesweep;
  const { threads, itemCount: preferredCount } = tiles[registerBytes.join() as keyof typeof tiles];
  const itemCount = Math.min(
    preferredCount,
    Math.floor((sequence.device.limits.maxSharedBytes - MAX_COUNTER_BYTES) / (threads * rowBytes)),
  );
  const passKernel = getPassKernel(
    keyType,
    columns[1]?.type,
    isDescending,
    threads,
    itemCount,
    lookBackWindow,
  );
  const statusCount = Math.ceil(length / passKernel.tileLength) * DIGIT_COUNT;
  let [from, to] = [columns, allocateAlternates(sequence, columns) as typeof columns];
  // One fill zeroes the status words of all passes, and their histograms after those.
  const zeroed = sequence.allocate(Int32Array, passCount * (statusCount + DIGIT_COUNT)).fill(0);
  const histograms = zeroed.subarray(passCount * statusCount);

  const countKernel = getCountKernel(keyType, isDescending, sequence.device.limits.multiprocessors);
  void countKernel.queueLaunch(sequence, length, [columns[0], histograms, inputCount]);
  for (let pass = 0; pass < passCount; pass++) {
    const statuses = zeroed.subarray(pass * statusCount, (pass + 1) * statusCount);
    void passKernel.queueLaunch(sequence, length, [from, to, histograms, statuses, pass, inputCount]);
    [from, to] = [to, from];
  }
}
