// `reduceArray`. Each warp reduces a run of consecutive chunks, and the block that started last combines the totals of all.
import {
  block,
  blockIdx,
  createValueCodec,
  gridDim,
  kernel,
  loadVector,
  type i32,
  memoizeKernels,
  relaxed,
  scratch,
  setResult,
  shared,
  warp,
  type AnyArray,
  type TypedArray,
} from 'warpstep';
import {
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type AlgorithmOptions,
  type Element,
  type Operator,
  type Value,
} from './arguments.js';
import {
  createTuple,
  divideAmongWarps,
  getWarpIndex,
  limitInput,
  loadClamped,
  reduceItems,
  WARP_SIZE,
} from './tiles/input.js';
import { TiledKernel } from './tiles/launch.js';
import { createPublishedSlots, createSharedSlots } from './tiles/slots.js';
import { countItemsPerThread, TUNING } from './tuning.js';

export interface ReduceOptions extends AlgorithmOptions {
  /** An array of one element that receives the result, which then does not go to the host. */
  readonly output?: AnyArray;
}

const REDUCE_ARRAY = defineAlgorithm('reduceArray', ['output']);

/** If `isShort`, the grid has a warp for each chunk. */
const getReduceKernel = memoizeKernels(
  (operator: Operator<Value>, identity: Value, elementBytes: number, isShort: boolean): TiledKernel => {
    const { maxBlocks, short, long } = TUNING.reduce;
    const { threads } = isShort ? short : long;
    const itemCount = isShort ? short.itemCount : countItemsPerThread(long.bytesPerThread, elementBytes);
    const warpsPerBlock = threads / WARP_SIZE;
    const reduceArray = kernel((values: TypedArray, inputCount?: Int32Array, output?: TypedArray) => {
      const reportResult = (result: Value): void => {
        if (output) output[0] = result;
        else setResult(result);
      };
      const input = limitInput(values, inputCount);
      const runs = divideAmongWarps(input, itemCount, isShort ? undefined : maxBlocks);
      const blockCount = Math.ceil(runs.runCount / warpsPerBlock);
      if (blockIdx.x >= blockCount) {
        if (blockIdx.x === 0 && block.rank === 0) reportResult(identity);
        return;
      }
      const codec = createValueCodec([input[0]], operator);
      const combine = (a: Value, b: Value): Value => codec.convertValue(operator(a, b));
      const warpTotals = createSharedSlots(codec, warpsPerBlock);
      const blockTotals = createPublishedSlots(codec, gridDim.x);
      const sharedTicket = shared(Int32Array, 1);
      // Only the last block to take a ticket may wait for the others, since all of them have started by then. Given one
      // condition for both tests, ptxas aggregates the atomic across the warp, and waits for it before the loads.
      let ticket = 0;
      if (blockCount > 1) {
        if (block.rank === 0) ticket = relaxed.add(scratch(Int32Array, 1), 0, 1);
      }

      const first = warp.rank * itemCount;
      const reduceLane = (items: Value[], validCount: i32): Value =>
        reduceItems(
          items.map((item) => codec.convertValue(item)),
          validCount,
          combine,
        );
      let warpTotal = codec.decodeValue(createTuple(codec.wordCount, () => 0));
      runs.forEachChunk((rest, _, isFirst) => {
        const laneTotal =
          !isShort && rest.length >= WARP_SIZE * itemCount
            ? reduceLane(loadVector(rest, first, itemCount), itemCount)
            : reduceLane(loadClamped(rest, first, 1, itemCount), rest.length - first);
        const chunkTotal = warp.reduce(laneTotal, combine, Math.max(1, Math.ceil(rest.length / itemCount)));
        warpTotal = isFirst ? chunkTotal : combine(warpTotal, chunkTotal);
      });
      if (warp.rank === 0) warpTotals.storeValue(getWarpIndex(), warpTotal);
      if (block.rank === 0) sharedTicket[0] = ticket;
      block.sync();
      const isLastBlock = blockCount > 1 && sharedTicket[0] === blockCount - 1;
      if (block.rank === 0) {
        const total = warpTotals.reduceValues(runs.runCount - blockIdx.x * warpsPerBlock, combine);
        if (blockCount === 1) reportResult(operator(identity, total));
        else blockTotals.publishValue(blockIdx.x, total);
      }
      if (!isLastBlock) return;

      const groupTotals = createSharedSlots(codec, maxBlocks / WARP_SIZE);
      const laneCount = Math.max(1, blockCount - getWarpIndex() * WARP_SIZE);
      const groupTotal = warp.reduce(
        blockTotals.waitForValue(Math.min(block.rank, blockCount - 1)),
        combine,
        laneCount,
      );
      if (warp.rank === 0 && block.rank < maxBlocks) groupTotals.storeValue(getWarpIndex(), groupTotal);
      block.sync();
      if (block.rank === 0)
        reportResult(
          operator(identity, groupTotals.reduceValues(Math.ceil(blockCount / WARP_SIZE), combine)),
        );
    });
    return new TiledKernel(reduceArray, threads, threads * itemCount, maxBlocks);
  },
);

/**
 * Resolves to the reduction of `identity` and the elements of `values`, in order. `operator` must be associative, and
 * need not commute.
 * @example const total = await reduceArray(values, (a, b) => a + b, 0);
 */
export function reduceArray<T extends TypedArray, Options extends ReduceOptions = AlgorithmOptions>(
  values: AnyArray<T>,
  operator: Operator<Element<T>>,
  identity: NoInfer<Element<T>>,
  options?: Options,
): Promise<Options extends { readonly output: object } ? void : Element<T>> {
  const writes = (options?.output === undefined ? {} : { output: options.output }) as { output: unknown };
  return runAlgorithm(REDUCE_ARRAY, { reads: { values }, writes, options }, (call) => {
    const { values, output } = call.arrays;
    call.assertOperator(operator, 'values');
    call.assertElement('identity', identity, 'values');
    if (output && output.length !== 1)
      call.rejectArgument('output', `must have 1 element, not ${output.length}`, RangeError);
    if (output && output.type.startsWith('Big') !== values.type.startsWith('Big'))
      call.rejectArgument(
        'output',
        `must have elements of type ${typeof identity}, as values has, but is a ${output.type}`,
      );
    const { maxBlocks, short } = TUNING.reduce;
    const isShort = values.length <= maxBlocks * short.threads * short.itemCount;
    const tiled = getReduceKernel(operator, identity, getConstructor(values).BYTES_PER_ELEMENT, isShort);
    return tiled.queueLaunch(call.sequence, values.length, [values, call.inputCount, output], !output);
  }) as never;
}
