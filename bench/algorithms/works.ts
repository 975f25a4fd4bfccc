// The calls that the algorithms suite times beside CUB. Their results stay on the device, as CUB's do.
import { benchmark, type Device, type DeviceArray, type TypedArray } from 'warpstep';
import {
  computeHistogram,
  reduceArray,
  reduceByKey,
  scanExclusive,
  selectIf,
  sortKeys,
  sortPairs,
} from 'warpstep/algorithms';
import { computeChecksum, CONVERSIONS, fillArray, type Distribution } from './inputs.js';

export interface Case {
  readonly device: Device;
  readonly length: number;
  readonly distribution: Distribution;
}

/** The inputs of one case, and how to process them. */
interface PreparedWork {
  readonly resetInputs?: () => void;
  /** `call` counts the calls of a sample from 0. */
  queueCall(call: number): unknown;
  listOutputs(): DeviceArray[] | Promise<DeviceArray[]>;
}

/** Allocates an array of `type` that is freed after the case. Its default length is that of the case. */
type Allocate = <T extends TypedArray>(type: new (length: number) => T, length?: number) => DeviceArray<T>;
type Work = (allocate: Allocate, test: Case) => PreparedWork;

/** A short call is repeated within a sample, since an event's resolution is about half a microsecond. */
export function countCalls(length: number): number {
  return length < 5e6 ? 10 : 1;
}

const add = (a: number, b: number): number => a + b;

function defineSort(bitCount: 32 | 64, hasValues: boolean): Work {
  return (allocate, { length, distribution }) => {
    const conversions = [CONVERSIONS[`toKey${bitCount}`], CONVERSIONS[`toIndex${bitCount}`]].slice(
      0,
      hasValues ? 2 : 1,
    );
    const type = bitCount === 32 ? Uint32Array : BigUint64Array;
    const arrays = conversions.map(() => allocate<TypedArray>(type, countCalls(length) * length));
    const getColumns = (call: number): DeviceArray[] =>
      arrays.map((array) => array.subarray(call * length, (call + 1) * length));
    return {
      resetInputs: () =>
        arrays.forEach((array, index) => fillArray(array, conversions[index], distribution, length)),
      queueCall(call) {
        const [keys, values] = getColumns(call);
        return hasValues ? sortPairs(keys, values) : sortKeys(keys);
      },
      listOutputs: () => getColumns(0),
    };
  };
}

function defineHistogram(
  type: new (length: number) => TypedArray,
  convert: (word: number) => number,
  max: number,
): Work {
  return (allocate, { distribution }) => {
    const [values, counts] = [fillArray(allocate(type), convert, distribution), allocate(Int32Array, 256)];
    return {
      queueCall: () => computeHistogram(values, counts, { min: 0, max }),
      listOutputs: () => [counts],
    };
  };
}

async function trimToCount(
  arrays: DeviceArray[],
  outputCount: DeviceArray<Int32Array>,
): Promise<DeviceArray[]> {
  const [count] = await outputCount.read();
  return arrays.map((array) => array.subarray(0, count));
}

export const WORKS: Readonly<Record<string, Work>> = {
  'sortKeys u32': defineSort(32, false),
  'sortPairs u32': defineSort(32, true),
  'sortKeys u64': defineSort(64, false),
  'sortPairs u64': defineSort(64, true),
  'reduceArray i32'(allocate, { distribution }) {
    const [values, output] = [
      fillArray(allocate(Int32Array), CONVERSIONS.toAddend, distribution),
      allocate(Int32Array, 1),
    ];
    return { queueCall: () => reduceArray(values, add, 0, { output }), listOutputs: () => [output] };
  },
  'scanExclusive i32'(allocate, { distribution }) {
    const [values, output] = [
      fillArray(allocate(Int32Array), CONVERSIONS.toAddend, distribution),
      allocate(Int32Array),
    ];
    return { queueCall: () => scanExclusive(values, output, add, 0), listOutputs: () => [output] };
  },
  'selectIf u32'(allocate, { distribution }) {
    const keys = fillArray(allocate(Uint32Array), CONVERSIONS.toKey32, distribution);
    const [output, outputCount] = [allocate(Uint32Array), allocate(Int32Array, 1)];
    return {
      queueCall: () => selectIf(keys, output, (key) => key < 2 ** 31, { outputCount }),
      listOutputs: () => trimToCount([output], outputCount),
    };
  },
  'reduceByKey u32 i32'(allocate, { distribution }) {
    const keys = fillArray(allocate(Uint32Array), CONVERSIONS.toKey32, distribution);
    const values = fillArray(allocate(Int32Array), CONVERSIONS.toAddend, distribution);
    const [groupKeys, totals, outputCount] = [
      allocate(Uint32Array),
      allocate(Int32Array),
      allocate(Int32Array, 1),
    ];
    return {
      queueCall: () => reduceByKey(keys, values, groupKeys, totals, add, { outputCount }),
      listOutputs: () => trimToCount([groupKeys, totals], outputCount),
    };
  },
  'computeHistogram u8': defineHistogram(Uint8Array, CONVERSIONS.toByte, 256),
  'computeHistogram f32': defineHistogram(Float32Array, CONVERSIONS.toFraction, 1),
};

/** Resolves to the median device time of one call of the work `name` in `test`, and the checksum of its output. */
export async function measureWork(
  name: string,
  test: Case,
  samples: number,
): Promise<{ microseconds: number; checksum: bigint }> {
  const { device, length } = test;
  using arrays = new DisposableStack();
  const allocate: Allocate = (type, count = length) => arrays.use(device.array(type as never, count));
  const work = WORKS[name](allocate, test);
  const callCount = countCalls(length);
  const queueCalls = (): void => {
    for (let call = 0; call < callCount; call++) work.queueCall(call);
  };
  const { medianMs } = await benchmark(queueCalls, { device, warmUp: 1, samples, reset: work.resetInputs });
  return {
    microseconds: (medianMs * 1000) / callCount,
    checksum: await computeChecksum(await work.listOutputs()),
  };
}
