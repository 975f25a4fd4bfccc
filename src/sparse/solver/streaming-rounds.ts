// Runs the recurrence on a system of any size, with one grid barrier per round. The vectors are in device memory, except
// for a thread's first elements of d and p, which no other thread reads.
import { block, f32, f64, grid, shared, typeOf, u32, type i32 } from 'warpstep';
import type { FloatArray } from '../csr-matrix.js';
import {
  advanceRow,
  evaluateSums,
  getSumTerms,
  type Correction,
  type CorrectionResult,
} from './recurrence.js';
import type { StreamingLayout } from './streaming-layout.js';

/** A row's entries are loaded in batches, so that their memory latencies overlap. */
const BATCH = Object.freeze([0, 1, 2]);

/** The direction p, and two copies each of z and m, since other rows read those. */
export type WorkVectors = readonly [FloatArray, FloatArray, FloatArray, FloatArray, FloatArray];
export const WORK_VECTOR_COUNT: WorkVectors['length'] = 5;

/** Returns the index of this thread's row number `step`. */
function getRow(step: i32): i32 {
  return (grid.rank + Math.imul(step, grid.size)) | 0;
}

/** Returns a function that runs a correction on the grid, with the vectors in `work`. */
export function createStreamingRounds(
  [directions, evenZ, evenM, oddZ, oddM]: WorkVectors,
  { threadsPerBlock = 0, sharedRowCount }: StreamingLayout,
): (correction: Correction) => CorrectionResult {
  'use gpu';
  const rowCount = directions.length;
  const isSingle = typeOf(directions) === 'f32';
  const toElementType = isSingle ? f32 : f64;
  const elementArray = (isSingle ? Float32Array : Float64Array) as Float64ArrayConstructor;
  const zero = toElementType(0);
  const stepCount =
    grid.rank < rowCount ? (Math.floor(u32(rowCount - 1 - grid.rank) / u32(grid.size)) + 1) | 0 : 0;
  const sharedLength = sharedRowCount * threadsPerBlock;
  const [sharedD, sharedP] =
    sharedRowCount > 0
      ? [shared(elementArray, sharedLength), shared(elementArray, sharedLength)]
      : ([] as Float64Array[]);
  const isShared = (step: i32): boolean => sharedRowCount > 0 && step >>> 0 < sharedRowCount;
  const getSharedIndex = (step: i32): i32 => step * threadsPerBlock + block.rank;

  return (correction) => {
    const { matrix, diagonal, vector } = correction;
    const { offsets, columnIndices, values } = matrix;
    const storeOwnElements = (step: i32, d: number, p: number): void => {
      if (isShared(step)) [sharedD[getSharedIndex(step)], sharedP[getSharedIndex(step)]] = [d, p];
      else [vector[getRow(step)], directions[getRow(step)]] = [d, p];
    };
    for (let step = 0; step < stepCount; step++) {
      const row = getRow(step);
      [evenZ[row], evenM[row]] = [vector[row] / (diagonal?.[row] ?? 1), 0];
      storeOwnElements(step, zero, zero);
    }
    grid.sync();

    let [alpha, beta] = [zero, zero];
    for (let rounds = 0; ; rounds++) {
      const isOdd = (rounds & 1) !== 0;
      // With one length, the vectors share their bounds checks.
      const [z, m, nextZ, nextM] = (isOdd ? [oddZ, oddM, evenZ, evenM] : [evenZ, evenM, oddZ, oddM]).map(
        (each) => each.subarray(0, rowCount),
      );
      const getProductTerm = (entry: i32): number =>
        toElementType(values[entry]) * (z[columnIndices[entry]] - alpha * m[columnIndices[entry]]);
      let sums = getSumTerms({ d: zero, p: zero, z: zero, m: zero }, diagonal && zero);
      for (let position = 0; position < stepCount; position++) {
        // Odd rounds run in reverse order, so that each round starts on the rows that are still cached.
        const step = isOdd ? (stepCount - 1 - position) | 0 : position;
        const row = getRow(step);
        const [begin, end] = [offsets[row], offsets[(row + 1) | 0]];
        const [previousZ, previousM, scale] = [z[row], m[row], diagonal?.[row]];
        let [d, p, product] = [zero, zero, zero];
        if (!isShared(step)) [d, p] = [vector[row], directions[row]];
        for (let entry = begin; entry < end; entry = (entry + BATCH.length) | 0) {
          const terms = BATCH.map((k) => getProductTerm(Math.min((entry + k) | 0, (end - 1) | 0)));
          for (const k of BATCH) product += ((entry + k) | 0) < end ? terms[k] : 0;
        }
        if (isShared(step)) [d, p] = [sharedD[getSharedIndex(step)], sharedP[getSharedIndex(step)]];
        const state = advanceRow(
          { d, p, z: previousZ, m: previousM },
          scale === undefined ? product : product / scale,
          { alpha, beta },
        );
        storeOwnElements(step, state.d, state.p);
        [nextZ[row], nextM[row]] = [state.z, state.m];
        sums = getSumTerms(state, scale).map((term, index) => sums[index] + term);
      }
      const next = evaluateSums(grid.sum(sums), rounds, correction);
      if (next.isDone) {
        for (let step = 0; step < stepCount; step++)
          correction.addToSolution(
            getRow(step),
            isShared(step) ? sharedD[getSharedIndex(step)] : vector[getRow(step)],
          );
        return { rounds, hasBrokenDown: next.hasBrokenDown };
      }
      [alpha, beta] = [next.alpha, next.beta];
    }
  };
}
