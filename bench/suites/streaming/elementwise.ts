// Compares one-line kernels, with checks and no launch configuration, with a device copy of the same bytes.
import { grid, kernel, type Device, type DeviceArray } from 'warpstep';
import { createComparison, reportFailure, reportRow, tryMeasurement, type Row } from '../../report.js';
import type { SuiteContext } from '../../suite-list.js';
import { measureLaunchMicroseconds } from '../../timing.js';

type NumberArray = Uint8Array | Int16Array | Float32Array | Float64Array;

const TABLE =
  'Elementwise kernels on 10^8 elements: device µs (ratio to an aligned device copy; the target is 1.1)';
const LENGTH = 10 ** 8;
/** The offsets of the input and the output in their allocations, in elements. */
const OFFSETS = {
  aligned: [0, 0],
  'both misaligned': [1, 1],
  'input misaligned': [1, 0],
  'output misaligned': [0, 3],
};
const PADDING = 3;
/** The input repeats with this prime period, so a shift by any small distance changes it. */
const PERIOD = 251;

async function timeKernel(
  device: Device,
  type: new (length: number) => NumberArray,
  mapElement: (element: number) => number,
): Promise<void> {
  const mapElements = kernel((input: NumberArray, output: NumberArray) => {
    for (const i of grid.range(output.length)) output[i] = mapElement(input[i]);
  });
  const fillPattern = kernel((array: NumberArray) => {
    for (const i of grid.range(array.length)) array[i] = i % PERIOD;
  });
  // The sum depends on the thread, so this kernel is not itself vectorized.
  const countErrors = kernel((output: NumberArray) => {
    let errorCount = 0;
    for (const i of grid.range(output.length)) if (output[i] !== mapElement(i % PERIOD)) errorCount++;
    return grid.sum(errorCount);
  });
  using source = device.array(type as Uint8ArrayConstructor, LENGTH + PADDING);
  using target = device.array(type as Uint8ArrayConstructor, LENGTH + PADDING);
  const getView = (array: DeviceArray<Uint8Array>, offset: number): DeviceArray<Uint8Array> =>
    array.subarray(offset, offset + LENGTH);
  const copy = await measureLaunchMicroseconds(device, () => getView(target, 0).write(getView(source, 0)));
  const row: Row = { elements: type.name, copy };
  for (const [alignment, [inputOffset, outputOffset]] of Object.entries(OFFSETS)) {
    const [input, output] = [getView(source, inputOffset), getView(target, outputOffset)];
    fillPattern.enqueue(input);
    output.fill(0);
    row[alignment] = createComparison(
      await measureLaunchMicroseconds(device, () => mapElements.enqueue(input, output)),
      copy,
    );
    const errorCount = await countErrors.run(output);
    if (errorCount > 0) reportFailure(`${type.name}, ${alignment}`, `${errorCount} elements are wrong`);
  }
  reportRow(TABLE, row);
}

function invertByte(byte: number): number {
  'use gpu';
  return 255 - byte;
}

function scaleAndShift(element: number): number {
  'use gpu';
  return 2 * element + 1;
}

export async function runElementwiseSuite({ device }: SuiteContext): Promise<void> {
  for (const type of [Uint8Array, Int16Array, Float32Array, Float64Array])
    await tryMeasurement(type.name, () =>
      timeKernel(device, type, type === Uint8Array ? invertByte : scaleAndShift),
    );
}
