// Runs the recurrence with one or two rows per thread, in registers. No round has a grid barrier or a fence, so the matrix
// also stays in the multiprocessors' caches.
//
// Threads exchange values through words whose lowest bit is replaced by a tag, and poll until the tag is that of the
// round. Rounds alternate between two buffers, and the tag flips with each use of a buffer. One bit suffices, since a
// reader has seen every earlier value of its word. A word is not overwritten too early either: a block starts a round only
// with all blocks' sums of the previous one, which each sent after it had read the round before that.
import {
  addressOf,
  block,
  blockIdx,
  f32,
  f32FromBits,
  f32ToBits,
  f64,
  f64FromBits,
  f64ToBits,
  fma,
  gridDim,
  ptx,
  relaxed,
  scratch,
  shared,
  typeOf,
  u32,
  u64,
  warp,
  type i32,
} from 'warpstep';
import type { FloatArray } from '../csr-matrix.js';
import { MAX_SUM_COUNT, WARP_SIZE, type OnChipLayout } from './on-chip-layout.js';
import {
  advanceRow,
  evaluateSums,
  getSumTerms,
  type Correction,
  type CorrectionResult,
  type Matrix,
} from './recurrence.js';

function getTag(exchange: i32): i32 {
  return (~exchange >> 1) & 1;
}

/** Returns the untagged words for `values`: one for each f64, or one for a pair of f32. */
function encodeValues(values: number[]): u64[] {
  if (typeOf(values[0]) === 'f64') return values.map((value) => f64ToBits(value));
  return [u64(f32ToBits(values[0])) | BigInt.asUintN(64, u64(f32ToBits(values[1])) << 32n)];
}

function addTag(word: u64, exchange: i32): u64 {
  return (word & ~1n) | u64(getTag(exchange));
}

/** Calls `loadWords` until all its words have the tag of `exchange`, and returns them without it. */
function waitForWords(loadWords: () => u64[], exchange: i32): u64[] {
  for (;;) {
    const words = loadWords();
    const mismatches = words.reduce((bits, word) => bits | (u32(word) ^ getTag(exchange)), 0);
    if ((mismatches & 1) === 0) return words.map((word) => word & ~1n);
  }
}

/** Consecutive entries of a row, whose columns' words are requested together. */
interface Batch {
  /** The address of each column's words in the first buffer. */
  readonly addresses: readonly u64[];
  readonly values: readonly number[];
}

/** Returns the sum over the warp of the terms that `getTerms` returns for each lane's `termsPerLane` indices. */
function sumOverWarp(termsPerLane: number, getTerms: (indices: i32[]) => number[]): number {
  const indices = Array.from({ length: termsPerLane }, (_, k) => k * WARP_SIZE + warp.rank);
  return warp.sum(getTerms(indices).reduce((a, b) => a + b));
}

/** Returns a function that runs a correction of vectors like `b` on the grid, with `rowsPerBlock` rows in each block. */
export function createOnChipRounds(
  b: FloatArray,
  rowsPerBlock: i32,
  { threadsPerBlock, rowThreadCount, rowsPerThread, batchLength, cachesBatch, blocksPerLane }: OnChipLayout,
): (correction: Correction) => CorrectionResult {
  'use gpu';
  const rowCount = b.length;
  const isSingle = typeOf(b) === 'f32';
  const toElementType = isSingle ? f32 : f64;
  const elementArray = (isSingle ? Float32Array : Float64Array) as Float64ArrayConstructor;
  const zero = toElementType(0);
  const wordsPerRow = isSingle ? 1 : 2;
  const maxBlockCount = blocksPerLane * WARP_SIZE;
  const rowWords = scratch(BigUint64Array, 2 * wordsPerRow * rowCount);
  const sumWords = scratch(BigUint64Array, 2 * MAX_SUM_COUNT * maxBlockCount);
  const threadTerms = shared(elementArray, MAX_SUM_COUNT * rowThreadCount);
  const totals = shared(elementArray, MAX_SUM_COUNT);
  /** The number of rounds in all runs so far, modulo 4. */
  let exchange = 0;
  const firstBuffer = rowWords.subarray(0, wordsPerRow * rowCount);
  const getRowAddress = (row: i32): u64 => u64(addressOf(firstBuffer, wordsPerRow * row));
  const bufferBytes = u64(firstBuffer.length) * 8n;
  const selectBuffer = (address: u64): u64 =>
    BigInt.asUintN(64, address + ((exchange & 1) === 0 ? 0n : bufferBytes));
  // The two words of a vector access are separately atomic.
  const loadRowWords = (address: u64): u64[] =>
    isSingle
      ? [ptx('u64', 'read')`ld.relaxed.gpu.global.u64 $0, [${address}];`]
      : ptx(['u64', 'u64'], 'read')`ld.relaxed.gpu.global.v2.u64 {$0, $1}, [${address}];`;
  const storeRowWords = (address: u64, words: u64[]): void => {
    if (isSingle) ptx('void', 'write')`st.relaxed.gpu.global.u64 [${address}], ${words[0]};`;
    else ptx('void', 'write')`st.relaxed.gpu.global.v2.u64 [${address}], {${words[0]}, ${words[1]}};`;
  };
  const decodeWord = (word: u64): number[] =>
    isSingle ? [f32FromBits(u32(word)), f32FromBits(u32(word >> 32n))] : [f64FromBits(word)];

  const getSumIndex = (sum: i32, sender: i32): i32 =>
    ((exchange & 1) * MAX_SUM_COUNT + sum) * maxBlockCount + sender;
  /** Sends this block's total of the `threadTerms` of `sum`. A whole warp calls it. */
  const sendSum = (sum: i32): void => {
    const blockTotal = sumOverWarp(rowThreadCount / WARP_SIZE, (threads) =>
      threads.map((thread) => threadTerms[sum * rowThreadCount + thread]),
    );
    if (warp.rank === 0)
      relaxed.store(sumWords, getSumIndex(sum, blockIdx.x), addTag(f64ToBits(f64(blockTotal)), exchange));
  };
  /** Sets element `sum` of `totals` to the total of all blocks. A whole warp calls it. */
  const receiveSum = (sum: i32): void => {
    const total = sumOverWarp(blocksPerLane, (senders) => {
      const indices = senders.map((sender) => getSumIndex(sum, Math.min(sender, gridDim.x - 1)));
      const words = waitForWords(() => indices.map((index) => relaxed.load(sumWords, index)), exchange);
      return words.map((word, k) => (senders[k] < gridDim.x ? toElementType(f64FromBits(word)) : zero));
    });
    if (warp.rank === 0) totals[sum] = total;
  };

  /**
   * Returns the batch that starts at entry `first`, which must be below the `end` of its row. It is padded with zeros in
   * the block's first column, for which all lanes of a warp share one request.
   */
  const loadBatch = ({ columnIndices, values }: Matrix, first: i32, end: i32): Batch => {
    const entries = Array.from({ length: batchLength }, (_, k) => (first + k) | 0);
    const clamped = entries.map((entry) => Math.min(entry, (end - 1) | 0));
    const [columns, elements] = [
      clamped.map((entry) => columnIndices[entry]),
      clamped.map((entry) => values[entry]),
    ];
    return {
      addresses: columns.map((column, k) =>
        getRowAddress(entries[k] < end ? column : blockIdx.x * rowsPerBlock),
      ),
      values: elements.map((value, k) => (entries[k] < end ? toElementType(value) : zero)),
    };
  };

  return (correction) => {
    const { matrix, diagonal, vector } = correction;
    const isRowThread = block.rank < rowThreadCount;
    const rows = Array.from({ length: rowsPerThread }, (_, k) => {
      const indexInBlock = k * rowThreadCount + block.rank;
      const index = blockIdx.x * rowsPerBlock + indexInBlock;
      const exists = isRowThread && indexInBlock < rowsPerBlock && index < rowCount;
      const [begin, end] = exists ? [matrix.offsets[index], matrix.offsets[index + 1]] : [0, 0];
      const firstBatch = cachesBatch && begin < end ? loadBatch(matrix, begin, end) : undefined;
      const scale = diagonal && (exists ? diagonal[index] : toElementType(1));
      return { index, exists, begin, end, firstBatch, scale, inverseScale: 1 / (scale ?? 1) };
    });
    let states = rows.map(({ index, exists, inverseScale }) => ({
      d: zero,
      p: zero,
      z: (exists ? vector[index] : zero) * inverseScale,
      m: zero,
    }));
    // The step before the first round only sends z.
    for (let rounds = -1; ; rounds++) {
      rows.forEach(({ index, exists }, k) => {
        const words = encodeValues([states[k].z, states[k].m]).map((word) => addTag(word, exchange));
        if (exists) storeRowWords(selectBuffer(getRowAddress(index)), words);
      });
      const terms = rows
        .map(({ scale }, k) => getSumTerms(states[k], scale))
        .reduce((sums, rowTerms) => sums.map((sum, k) => sum + rowTerms[k]));
      if (isRowThread) terms.forEach((term, sum) => (threadTerms[sum * rowThreadCount + block.rank] = term));
      block.sync();

      const ownSum = Math.floor((threadsPerBlock - 1 - block.rank) / WARP_SIZE);
      const hasSum = ownSum >= 0 && ownSum < terms.length;
      if (hasSum) sendSum(ownSum);
      // Each row's elements of A z and A m.
      const products = rows.map(({ begin, end, firstBatch }) => {
        let [productZ, productM] = [zero, zero];
        const addBatch = ({ addresses, values }: Batch): void => {
          const current = addresses.map(selectBuffer);
          const received = waitForWords(() => current.flatMap(loadRowWords), exchange).flatMap(decodeWord);
          values.forEach((value, k) => {
            productZ = fma(value, received[2 * k], productZ);
            productM = fma(value, received[2 * k + 1], productM);
          });
        };
        if (firstBatch) addBatch(firstBatch);
        const firstUncached = cachesBatch ? (begin + batchLength) | 0 : begin;
        for (let entry = firstUncached; entry < end; entry = (entry + batchLength) | 0)
          addBatch(loadBatch(matrix, entry, end));
        return [productZ, productM];
      });
      if (hasSum) receiveSum(ownSum);
      block.sync();
      exchange = (exchange + 1) & 3;

      const next = evaluateSums(
        terms.map((_, sum) => totals[sum]),
        rounds,
        correction,
      );
      if (rounds >= 0 && next.isDone) {
        rows.forEach(({ index, exists }, k) => {
          if (exists) correction.addToSolution(index, states[k].d);
        });
        return { rounds, hasBrokenDown: next.hasBrokenDown };
      }
      const [alpha, beta] = rounds >= 0 ? [next.alpha, next.beta] : [zero, zero];
      states = products.map(([productZ, productM], k) =>
        advanceRow(states[k], (productZ - alpha * productM) * rows[k].inverseScale, { alpha, beta }),
      );
    }
  };
}
