// `scanInclusive` and `scanExclusive`.
import { createValueCodec, kernel, memoizeKernels, warp, type AnyArray, type TypedArray } from 'warpstep';
import {
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type Algorithm,
  type AlgorithmOptions,
  type ArrayConstructor,
  type Element,
  type Operator,
  type SameType,
  type Value,
} from './arguments.js';
import { limitInput } from './tiles/input.js';
import { TiledKernel } from './tiles/launch.js';
import { joinTotals, scanLaneTotals } from './tiles/look-back.js';
import { forEachItem, loadSegment, stageItems, storeSegment } from './tiles/segment.js';
import { claimTile } from './tiles/tile.js';
import { scaleItemCount, selectTileShape, TUNING, type TileShape } from './tuning.js';

const SCAN_INCLUSIVE = defineAlgorithm('scanInclusive', [], true);
const SCAN_EXCLUSIVE = defineAlgorithm('scanExclusive', [], true);

const BATCH_LENGTH = 8;

/** The scan is exclusive if `identity` is given. */
const getScanKernel = memoizeKernels(
  (
    operator: Operator<Value>,
    identity: Value | undefined,
    type: ArrayConstructor,
    shape: TileShape,
  ): TiledKernel => {
    const { threads } = shape;
    const itemCount = scaleItemCount(shape, type.BYTES_PER_ELEMENT);
    const scanArray = kernel((values: TypedArray, output: TypedArray, inputCount?: Int32Array) => {
      const input = limitInput(values, inputCount);
      const tile = claimTile([input], itemCount);
      if (tile.segmentCount === 0) return;
      const staged = stageItems(loadSegment(input, tile), type);
      const first = warp.rank * itemCount;
      const validCount = tile.segmentLength - first;
      const firstElement = staged.loadElement(first);
      const codec = createValueCodec(
        identity === undefined ? [firstElement] : [firstElement, identity],
        operator,
      );
      const combine = (a: Value, b: Value): Value => codec.convertValue(operator(a, b));
      const firstItem = codec.convertValue(firstElement);
      let running = firstItem;
      forEachItem(staged, 1, validCount, BATCH_LENGTH, (element, _, isValid) => {
        if (isValid) running = combine(running, codec.convertValue(element));
      });
      const { lanePrefix } = scanLaneTotals(tile, running, combine, codec);

      const prefix = validCount > 0 ? lanePrefix : undefined;
      running = (
        identity === undefined
          ? joinTotals(prefix, firstItem, combine)
          : joinTotals(codec.convertValue(identity), prefix, combine)
      )!;
      staged.storeElement(first, running);
      let previous = firstItem;
      forEachItem(staged, 1, validCount, BATCH_LENGTH, (element, item, isValid) => {
        const current = codec.convertValue(element);
        if (isValid) running = combine(running, identity === undefined ? current : previous);
        previous = current;
        staged.storeElement(first + item, running);
      });
      storeSegment(output.subarray(tile.segmentStart).subarray(0, tile.segmentLength), staged);
    });
    return new TiledKernel(scanArray, threads, threads * itemCount);
  },
);

function runScan(
  algorithm: Algorithm,
  values: AnyArray,
  output: AnyArray,
  operator: unknown,
  identity: Value | undefined,
  options: AlgorithmOptions | undefined,
): Promise<void> {
  return runAlgorithm(algorithm, { reads: { values }, writes: { output }, options }, (call) => {
    const { values, output } = call.arrays;
    call.assertSameType('output', 'values');
    call.assertSameLength('output', 'values');
    call.assertOperator(operator, 'values');
    if (algorithm === SCAN_EXCLUSIVE) call.assertElement('identity', identity, 'values');
    const shape = selectTileShape(TUNING.scan, values.length);
    const tiled = getScanKernel(operator as Operator<Value>, identity, getConstructor(values), shape);
    void tiled.queueLaunch(call.sequence, values.length, [values, output, call.inputCount]);
  });
}

/**
 * Sets each element of `output` to the reduction of `values` up to and including that index. `operator` must be
 * associative, and need not commute. `output` may be `values`.
 * @example await scanInclusive(prices, runningMax, Math.max);
 */
export function scanInclusive<T extends TypedArray>(
  values: AnyArray<T>,
  output: NoInfer<SameType<T>>,
  operator: Operator<Element<T>>,
  options?: AlgorithmOptions,
): Promise<void> {
  return runScan(SCAN_INCLUSIVE, values, output, operator, undefined, options);
}

/**
 * Sets each element of `output` to the reduction of `identity` and the `values` before that index. `operator` must be
 * associative, and need not commute. `output` may be `values`.
 * @example await scanExclusive(rowLengths, rowOffsets, (a, b) => a + b, 0);
 */
export function scanExclusive<T extends TypedArray>(
  values: AnyArray<T>,
  output: NoInfer<SameType<T>>,
  operator: Operator<Element<T>>,
  identity: NoInfer<Element<T>>,
  options?: AlgorithmOptions,
): Promise<void> {
  return runScan(SCAN_EXCLUSIVE, values, output, operator, identity, options);
}
