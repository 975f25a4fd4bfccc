// `sortKeys` and `sortPairs`.
import type { AnyArray, DeviceArray, Sequence } from 'warpstep';
import {
  describeArgument,
  defineAlgorithm,
  runAlgorithm,
  type Algorithm,
  type AlgorithmOptions,
} from '../arguments.js';
import { TUNING } from '../tuning.js';
import { queueMergeSort } from './merge-sort.js';
import { queueOnesweep } from './onesweep.js';
import { viewBits } from './radix-keys.js';

export interface SortOptions extends AlgorithmOptions {
  /** Puts the greatest key first. Equal keys still keep their order. */
  readonly descending?: boolean;
}

const SORT_KEYS = defineAlgorithm('sortKeys', ['descending']);
const SORT_PAIRS = defineAlgorithm('sortPairs', ['descending']);

/** Queues a sort of `arrays`, which are the keys and optionally the values. */
export function queueSort(
  sequence: Sequence,
  arrays: readonly DeviceArray[],
  isDescending: boolean,
  inputCount: DeviceArray<Int32Array> | undefined,
): void {
  const [{ type: keyType, length }] = arrays;
  const queueMethod = length <= TUNING.mergeSort.maxLength ? queueMergeSort : queueOnesweep;
  queueMethod(sequence, { columns: arrays.map(viewBits), keyType, isDescending, inputCount });
}

function runSort(
  algorithm: Algorithm,
  writes: Record<string, AnyArray>,
  options: SortOptions | undefined,
): Promise<void> {
  return runAlgorithm(algorithm, { writes, options }, (call) => {
    const { keys, values } = call.arrays;
    const { descending = false } = options ?? {};
    if (typeof descending !== 'boolean')
      call.rejectArgument('descending', `must be true or false, not ${describeArgument(descending)}`);
    if (values) call.assertSameLength('values', 'keys');
    queueSort(call.sequence, values ? [keys, values] : [keys], descending, call.inputCount);
  });
}

/**
 * Sorts `keys` in place, in the order of `TypedArray.prototype.sort`: -0 before 0, and NaN last.
 * @example await sortKeys(scores, { descending: true });
 */
export function sortKeys(keys: AnyArray, options?: SortOptions): Promise<void> {
  return runSort(SORT_KEYS, { keys }, options);
}

/**
 * Sorts `keys` as `sortKeys` does, and moves each element of `values` with its key. Equal keys keep their order.
 * @example await sortPairs(depths, triangleIndices);
 */
export function sortPairs(keys: AnyArray, values: AnyArray, options?: SortOptions): Promise<void> {
  return runSort(SORT_PAIRS, { keys, values }, options);
}
