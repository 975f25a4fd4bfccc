// `reduceByKey`: a segmented scan, in which the first element of each run writes its key and the previous run's total.
import {
  block,
  createValueCodec,
  kernel,
  memoizeKernels,
  popcount,
  warp,
  type u32,
  type AnyArray,
  type i32,
  type TypedArray,
} from 'warpstep';
import {
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type AlgorithmOptions,
  type ArrayConstructor,
  type CountOptions,
  type CountResult,
  type Element,
  type Operator,
  type SameType,
  type Value,
} from './arguments.js';
import { createTuple, limitInput, WARP_SIZE } from './tiles/input.js';
import { TiledKernel } from './tiles/launch.js';
import { scanLaneTotals } from './tiles/look-back.js';
import { reportCount, reserveOutput, selectInSegment } from './tiles/selection.js';
import { forEachItem, loadSegment, stageItems, storeSegment, type StagingBuffer } from './tiles/segment.js';
import { claimTile } from './tiles/tile.js';
import { scaleItemCount, selectTileShape, TUNING, type TileShape } from './tuning.js';

const REDUCE_BY_KEY = defineAlgorithm('reduceByKey', ['outputCount']);

/** Each item of a batch keeps a predicate register for its check. */
const BATCH_LENGTH = 4;

/** Of consecutive elements: how many runs start among them, and the reduction of their values in the last run. */
interface RunSummary {
  readonly runCount: i32;
  readonly total: Value;
}

/** Returns the `count` bits from bit `first` of the concatenation of the lanes' `word`. `count` is below 32. */
function extractBits(word: u32, first: i32, count: i32): i32 {
  const [low, high] = [warp.shuffle(word, first >> 5), warp.shuffle(word, (first >> 5) + 1)];
  return ((low >>> (first & 31)) | ((high << 1) << (31 - (first & 31)))) & ~(-1 << count);
}

/** Moves this lane's items of `staged` whose bits are set in `mask` to consecutive indices from `start`. */
function compactItems({ itemCount, loadElement, storeElement }: StagingBuffer, mask: i32, start: i32): void {
  const first = warp.rank * itemCount;
  const items = createTuple(itemCount, (item) => loadElement(first + item));
  warp.sync();
  let offset = Math.max(0, Math.min(start, WARP_SIZE * itemCount));
  items.forEach((value, item) => {
    const bit = (mask >> item) & 1;
    const index = Math.min(offset, WARP_SIZE * itemCount - 1);
    if (bit !== 0) storeElement(index, value);
    offset += bit;
  });
}

const getReduceByKeyKernel = memoizeKernels(
  (
    operator: Operator<Value>,
    keyType: ArrayConstructor,
    valueType: ArrayConstructor,
    shape: TileShape,
  ): TiledKernel => {
    const { threads } = shape;
    const itemCount = scaleItemCount(shape, Math.max(keyType.BYTES_PER_ELEMENT, valueType.BYTES_PER_ELEMENT));
    const reduceByKey = kernel(
      (
        keys: TypedArray,
        values: TypedArray,
        groupKeys: TypedArray,
        totals: TypedArray,
        inputCount?: Int32Array,
        outputCount?: Int32Array,
      ) => {
        const input = limitInput(keys, inputCount);
        const inputValues = values.subarray(0, input.length);
        const tile = claimTile([input, inputValues], itemCount);
        if (tile.segmentCount === 0) {
          if (tile.index === 0 && block.rank === 0) reportCount(0, outputCount);
          return;
        }
        const valueItems = loadSegment(inputValues, tile);
        const runs = selectInSegment(input, keyType, tile, undefined);
        const staged = stageItems(valueItems, valueType);
        const first = warp.rank * itemCount;
        const validCount = tile.segmentLength - first;
        const runStarts = extractBits(runs.mask, first, itemCount);
        const startsRun = (item: i32): boolean => ((runStarts >> item) & 1) !== 0;
        const lastRunStart = Math.max(0, Math.min(31 - Math.clz32(runStarts), itemCount - 1));
        const lastRunElement = staged.loadElement(first + lastRunStart);
        const valueCodec = createValueCodec([lastRunElement], operator);
        const combine = (a: Value, b: Value): Value =>
          valueCodec.convertValue(operator(a, valueCodec.convertValue(b)));
        let running = valueCodec.convertValue(lastRunElement);
        forEachItem(staged, lastRunStart + 1, validCount, 1, (element, _, isValid) => {
          if (isValid) running = combine(running, element);
        });
        const own = { runCount: popcount(runStarts), total: running };
        const joinSummaries = (a: RunSummary, b: RunSummary): RunSummary => ({
          runCount: (a.runCount + b.runCount) | 0,
          total: b.runCount > 0 ? b.total : combine(a.total, b.total),
        });
        const { segmentPrefix, lanePrefix } = scanLaneTotals(
          tile,
          own,
          joinSummaries,
          createValueCodec([own]),
        );

        // Each element is replaced by the running total before it, which at the start of a run is the previous run's total.
        running = lanePrefix?.total ?? running;
        const scanItem = (element: Value, item: i32, isValid: boolean): void => {
          staged.storeElement(first + item, running);
          const restarted = isValid ? valueCodec.convertValue(element) : running;
          running = isValid && !startsRun(item) ? combine(running, element) : restarted;
        };
        scanItem(staged.loadElement(first), 0, validCount > 0);
        forEachItem(staged, 1, validCount, BATCH_LENGTH, scanItem);

        const start = segmentPrefix?.runCount ?? 0;
        const firstTotal = Math.max(0, start - 1);
        // The array's first element follows no run.
        const totalMask = lanePrefix === undefined ? runStarts & ~1 : runStarts;
        compactItems(staged, totalMask, Math.max(0, (lanePrefix?.runCount ?? 0) - 1) - firstTotal);
        const runCount = (start + runs.count) | 0;
        storeSegment(reserveOutput('groupKeys', groupKeys, start, runs.count), runs.staged);
        storeSegment(totals.subarray(firstTotal, runCount - 1), staged);
        if (!tile.hasLastElement || validCount <= 0 || validCount > itemCount) return;
        totals[runCount - 1] = running;
        reportCount(runCount, outputCount);
      },
    );
    return new TiledKernel(reduceByKey, threads, threads * itemCount);
  },
);

/**
 * Reduces the `values` of each run of equal `keys` with `operator`, in order, and resolves to the number of runs. It
 * writes the first key of each run to `groupKeys`, and its result to `totals`. Keys are compared with `===`.
 * @example const shopCount = await reduceByKey(sortedShops, amounts, shops, revenues, (a, b) => a + b);
 */
export function reduceByKey<
  Keys extends TypedArray,
  Values extends TypedArray,
  Options extends CountOptions = AlgorithmOptions,
>(
  keys: AnyArray<Keys>,
  values: AnyArray<Values>,
  groupKeys: NoInfer<SameType<Keys>>,
  totals: NoInfer<SameType<Values>>,
  operator: Operator<Element<Values>>,
  options?: Options,
): Promise<CountResult<Options>> {
  return runAlgorithm(
    REDUCE_BY_KEY,
    { reads: { keys, values }, writes: { groupKeys, totals }, options },
    (call) => {
      const { keys, values, groupKeys, totals } = call.arrays;
      call.assertSameLength('values', 'keys');
      call.assertSameType('groupKeys', 'keys');
      call.assertSameType('totals', 'values');
      call.assertSameLength('totals', 'groupKeys');
      call.assertOperator(operator, 'values');
      const shape = selectTileShape(TUNING.reduceByKey, keys.length);
      const tiled = getReduceByKeyKernel(operator, getConstructor(keys), getConstructor(values), shape);
      const args = [keys, values, groupKeys, totals, call.inputCount, call.outputCount];
      return tiled.queueLaunch(call.sequence, keys.length, args, !call.outputCount);
    },
  ) as never;
}
