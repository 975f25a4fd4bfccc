// `computeHistogram`. Each block counts in shared memory, and then adds its counts to the output.
import {
  atomic,
  block,
  f64,
  fma,
  grid,
  gridDim,
  kernel,
  memoizeKernels,
  ptx,
  relaxed,
  scratch,
  shared,
  typeOf,
  warp,
  type AnyArray,
  type i32,
  type TypedArray,
} from 'warpstep';
import {
  describeArgument,
  getConstructor,
  defineAlgorithm,
  runAlgorithm,
  type AlgorithmOptions,
} from './arguments.js';
import { forEachElement, getWarpIndex, limitInput } from './tiles/input.js';
import { TiledKernel } from './tiles/launch.js';
import { countItemsPerThread, TUNING } from './tuning.js';

export interface HistogramOptions extends AlgorithmOptions {
  /** The lower edge of the first bin. */
  readonly min: number;
  /** The upper edge of the last bin, which is not part of it. */
  readonly max: number;
}

const COMPUTE_HISTOGRAM = defineAlgorithm('computeHistogram', ['min', 'max']);

/** With more bins than fit in 32 KB of shared memory, each element is counted in device memory. */
const MAX_SHARED_BINS = 8192;
const BYTE_VALUES = 256;
/** Within these widths of the range, no step of `findBin` overflows, and none underflows outside the first bin. */
const WIDTH_LIMITS = { min: 1e-270, max: 1e290 };

interface Bins {
  readonly min: f64;
  readonly max: f64;
  readonly width: f64;
  readonly inverseWidth: f64;
}

/** Calls `countInBin` with the bin of `value` among `binCount`, if it has one. */
function findBin(value: number | bigint, bins: Bins, binCount: i32, countInBin: (bin: i32) => void): void {
  const x = f64(value);
  if (!(x >= bins.min && x < bins.max)) return;
  const scaled = (x - bins.min) * binCount;
  // With the correctly rounded reciprocal, one correction step gives the correctly rounded `scaled / bins.width`.
  const estimate = scaled * bins.inverseWidth;
  const quotient = fma(fma(-estimate, bins.width, scaled), bins.inverseWidth, estimate);
  countInBin(Math.min(ptx('i32', 'none')`cvt.rzi.s32.f64 $0, ${quotient};`, binCount - 1));
}

/** Has the first block to start zero `counts`. Returns a function that waits for that, which the whole block calls. */
function zeroInFirstBlock(counts: Int32Array): () => void {
  const [ticketCounter, isZeroed] = [scratch(Int32Array, 1), scratch(Int32Array, 1)];
  if (getWarpIndex() === 0) {
    const isOnlyBlock = gridDim.x === 1;
    if (warp.any(warp.rank === 0 && (isOnlyBlock || relaxed.add(ticketCounter, 0, 1) === 0))) {
      for (const bin of warp.range(counts.length)) counts[bin] = 0;
      warp.sync();
      if (warp.rank === 0 && !isOnlyBlock) atomic.store(isZeroed, 0, 1);
    }
  }
  return () => {
    if (block.rank === block.size - 1 && gridDim.x > 1) while (atomic.load(isZeroed, 0) === 0);
    block.sync();
  };
}

/** Unlike `fill`, a launch does not run if the call has been aborted. */
const zeroCounts = kernel((counts: Int32Array) => {
  for (const bin of grid.range(counts.length)) counts[bin] = 0;
});

/** Unless `usesSharedMemory`, the kernel expects `counts` to be zeroed. */
const getHistogramKernel = memoizeKernels(
  (usesSharedMemory: boolean, elementBytes: number, multiprocessorCount: number): TiledKernel => {
    const itemCount = countItemsPerThread(TUNING.histogram.bytesPerThread, elementBytes);
    const computeHistogram = kernel(
      (values: TypedArray, counts: Int32Array, bins: Bins, inputCount?: Int32Array) => {
        const input = limitInput(values, inputCount);
        const binCount = counts.length;
        const addToOutput = (bin: i32, count: i32): void => void relaxed.add(counts, bin, count);
        if (!usesSharedMemory) {
          forEachElement(input, itemCount, (value) =>
            findBin(value, bins, binCount, (bin) => addToOutput(bin, 1)),
          );
          return;
        }
        // Bytes are counted by value, and mapped to bins at the end.
        const countsBytes = input.BYTES_PER_ELEMENT === 1;
        const counters = shared(Int32Array, countsBytes ? BYTE_VALUES : binCount);
        const countInBlock = (counter: i32): void => void relaxed.add(counters, counter, 1, 'block');
        for (const counter of block.range(counters.length)) counters[counter] = 0;
        block.sync();
        const waitUntilZeroed = zeroInFirstBlock(counts);
        forEachElement(input, itemCount, (value) =>
          countsBytes ? countInBlock((value as number) & 0xff) : findBin(value, bins, binCount, countInBlock),
        );
        waitUntilZeroed();
        for (const counter of block.range(counters.length)) {
          const count = counters[counter];
          if (count === 0) continue;
          const byte = typeOf(input) === 'Int8Array' ? (counter << 24) >> 24 : counter;
          if (countsBytes) findBin(byte, bins, binCount, (bin) => addToOutput(bin, count));
          else addToOutput(counter, count);
        }
      },
    );
    const { threads, blocksPerMultiprocessor, minBytesPerBlock } = TUNING.histogram;
    return new TiledKernel(
      computeHistogram,
      threads,
      minBytesPerBlock / elementBytes,
      blocksPerMultiprocessor * multiprocessorCount,
    );
  },
);

/**
 * Sets each element of `counts` to the number of `values` in that bin. The bins divide the range from `options.min` up
 * to but not including `options.max` evenly. Values outside it, and NaN, are not counted.
 * @example await computeHistogram(pixels, new Uint32Array(256), { min: 0, max: 256 });
 */
export function computeHistogram(
  values: AnyArray,
  counts: AnyArray<Int32Array | Uint32Array>,
  options: HistogramOptions,
): Promise<void> {
  return runAlgorithm(COMPUTE_HISTOGRAM, { reads: { values }, writes: { counts }, options }, (call) => {
    const { sequence, arrays } = call;
    if (arrays.counts.type !== 'Int32Array' && arrays.counts.type !== 'Uint32Array')
      call.rejectArgument(
        'counts',
        `must have the type Int32Array or Uint32Array, not ${arrays.counts.type}`,
      );
    if (counts.length === 0) call.rejectArgument('counts', 'must have at least 1 element', RangeError);
    const { min, max } = options ?? {};
    for (const [name, edge] of Object.entries({ min, max }))
      if (!Number.isFinite(edge))
        call.rejectArgument(name, `must be a finite number, not ${describeArgument(edge)}`);
    const width = max - min;
    if (!(width >= WIDTH_LIMITS.min && width <= WIDTH_LIMITS.max)) {
      const problem = `must exceed min by ${WIDTH_LIMITS.min} to ${WIDTH_LIMITS.max}, but min is ${min} and max is ${max}`;
      call.rejectArgument('max', problem, RangeError);
    }
    const output = arrays.counts.reinterpret(Int32Array);
    const usesSharedMemory = counts.length <= MAX_SHARED_BINS;
    if (!usesSharedMemory) sequence.enqueue(zeroCounts, output);
    const elementBytes = getConstructor(arrays.values).BYTES_PER_ELEMENT;
    const tiled = getHistogramKernel(usesSharedMemory, elementBytes, sequence.device.limits.multiprocessors);
    const bins: Bins = { min, max, width, inverseWidth: 1 / width };
    void tiled.queueLaunch(sequence, values.length, [arrays.values, output, bins, call.inputCount]);
  });
}
