// `selectIf` and `selectUnique`.
import {
  block,
  createValueCodec,
  kernel,
  memoizeKernels,
  warp,
  type AnyArray,
  type i32,
  type TypedArray,
} from 'warpstep';
import {
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type Algorithm,
  type AlgorithmOptions,
  type ArrayConstructor,
  type CountOptions,
  type CountResult,
  type Element,
  type InKernel,
  type SameType,
} from './arguments.js';
import { limitInput } from './tiles/input.js';
import { TiledKernel } from './tiles/launch.js';
import { findSegmentPrefix } from './tiles/look-back.js';
import { reportCount, reserveOutput, selectInSegment } from './tiles/selection.js';
import { storeSegment } from './tiles/segment.js';
import { claimTile } from './tiles/tile.js';
import { scaleItemCount, selectTileShape, TUNING, type TileShape } from './tuning.js';

export interface SelectOptions<Parameters> extends CountOptions {
  /** The last argument of `predicate`: numbers and arrays that may change between calls without a new compilation. */
  readonly parameters?: Parameters;
}

const SELECT_IF = defineAlgorithm('selectIf', ['outputCount', 'parameters']);
const SELECT_UNIQUE = defineAlgorithm('selectUnique', ['outputCount']);

type Predicate = (value: number | bigint, index: i32, parameters: unknown) => unknown;

/** Without `predicate`, it selects the first element of each run of equal ones. */
const getSelectKernel = memoizeKernels(
  (predicate: Predicate | undefined, type: ArrayConstructor, shape: TileShape): TiledKernel => {
    const { threads } = shape;
    const itemCount = scaleItemCount(shape, type.BYTES_PER_ELEMENT);
    const selectElements = kernel(
      <Parameters extends object>(
        values: TypedArray,
        output: TypedArray,
        inputCount?: Int32Array,
        outputCount?: Int32Array,
        parameters?: Parameters,
      ) => {
        const input = limitInput(values, inputCount);
        const tile = claimTile([input], itemCount);
        if (tile.segmentCount === 0) {
          if (tile.index === 0 && block.rank === 0) reportCount(0, outputCount);
          return;
        }
        const { staged, count } = selectInSegment(
          input,
          type,
          tile,
          predicate && ((value, index) => predicate(value, index, parameters)),
        );
        const start =
          findSegmentPrefix(tile, count, 0, (a, b) => (a + b) | 0, createValueCodec([count])) ?? 0;
        storeSegment(reserveOutput('output', output, start, count), staged);
        if (tile.hasLastElement && warp.rank === 0) reportCount(start + count, outputCount);
      },
    );
    return new TiledKernel(selectElements, threads, threads * itemCount);
  },
);

function runSelection(
  algorithm: Algorithm,
  values: AnyArray,
  output: AnyArray,
  predicate: unknown,
  options: CountOptions | undefined,
): Promise<unknown> {
  return runAlgorithm(algorithm, { reads: { values }, writes: { output }, options }, (call) => {
    const { sequence, arrays, inputCount, outputCount, parameters } = call;
    call.assertSameType('output', 'values');
    if (algorithm === SELECT_IF) call.assertFunction('predicate', predicate);
    const shape = selectTileShape(TUNING.select, values.length);
    const tiled = getSelectKernel(predicate as Predicate | undefined, getConstructor(arrays.values), shape);
    const args = [arrays.values, arrays.output, inputCount, outputCount, parameters];
    return tiled.queueLaunch(sequence, values.length, args, !outputCount);
  });
}

/**
 * Copies the elements of `values` for which `predicate` holds to the start of `output`, in order, and resolves to
 * their count.
 * @example const hitCount = await selectIf(energies, hits, (energy) => energy > 0.5);
 */
export function selectIf<
  T extends TypedArray,
  Parameters = undefined,
  Options extends CountOptions = AlgorithmOptions,
>(
  values: AnyArray<T>,
  output: NoInfer<SameType<T>>,
  predicate: (value: Element<T>, index: i32, parameters: InKernel<Parameters>) => unknown,
  options?: Options & SelectOptions<Parameters>,
): Promise<CountResult<Options>> {
  return runSelection(SELECT_IF, values, output, predicate, options) as never;
}

/**
 * Copies the first element of each run of equal elements in `values` to the start of `output`, and resolves to their
 * count. Elements are compared with `===`.
 * @example const distinctCount = await selectUnique(sortedIds, distinctIds);
 */
export function selectUnique<T extends TypedArray, Options extends CountOptions = AlgorithmOptions>(
  values: AnyArray<T>,
  output: NoInfer<SameType<T>>,
  options?: Options,
): Promise<CountResult<Options>> {
  return runSelection(SELECT_UNIQUE, values, output, undefined, options) as never;
}
