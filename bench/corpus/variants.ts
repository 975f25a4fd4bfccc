// Runs a corpus case as compiled by Warpstep or by nvcc, and compares the outputs.
import { fileURLToPath } from 'node:url';
import { isTypedArray } from 'node:util/types';
import { loadPtx, type Device, type DeviceArray } from 'warpstep';
import { getRelativeDifference } from '../kernels/workload.js';
import { hasSameBits } from '../loop-comparison.js';
import { getProgramOutput } from '../program.js';
import type { CorpusArray, CorpusCase, CorpusInput, CorpusKernel } from './corpus-case.js';

const SOURCE = fileURLToPath(new URL('kernels.cu', import.meta.url));
const BUILD_TIMEOUT_SECONDS = 120;
const THREADS_PER_BLOCK = 256;
const MAX_REDUCTION_BLOCKS = 1024;
const VIEW_ALIGNMENT = Float64Array.BYTES_PER_ELEMENT;
const FLOAT_TOLERANCE = 1e-5;

export type NvccModule = ReturnType<typeof loadPtx>;

/** A kernel with its own copy of the arguments on the device. */
export interface Variant extends Disposable {
  enqueueLaunch(): void;
  /**
   * Runs the kernel, and resolves to its array arguments followed by its result, if it has one. The arrays are views of
   * `storage` if that is given, which saves the page faults of new memory.
   */
  runAndRead(storage?: ArrayBuffer): Promise<CorpusArray[]>;
}

/** Compiles kernels.cu for `architecture`, which is a value of nvcc's `-arch`. */
export async function compileWithNvcc(architecture: string): Promise<NvccModule> {
  const flags = ['-O3', '-std=c++17', `-arch=${architecture}`, '-ptx', '-o', '-'];
  return loadPtx(await getProgramOutput('nvcc', [...flags, SOURCE], BUILD_TIMEOUT_SECONDS));
}

/** Returns consecutive views of `storage`, with the types and lengths of `templates`. */
function createViews(storage: ArrayBuffer, templates: readonly CorpusArray[]): CorpusArray[] {
  let byteOffset = 0;
  return templates.map(({ constructor, length, byteLength }) => {
    const view = Reflect.construct(constructor, [storage, byteOffset, length]) as CorpusArray;
    byteOffset += Math.ceil(byteLength / VIEW_ALIGNMENT) * VIEW_ALIGNMENT;
    return view;
  });
}

function createVariant(device: Device, kernel: CorpusKernel, hostArguments: readonly unknown[]): Variant {
  const hostArrays = hostArguments.filter((argument): argument is CorpusArray => isTypedArray(argument));
  const arrays: DeviceArray<CorpusArray>[] = [];
  const args = hostArguments.map((argument) => {
    if (!isTypedArray(argument)) return argument;
    arrays.push(device.array(argument as CorpusArray));
    return arrays.at(-1);
  });
  return {
    enqueueLaunch: () => kernel.enqueue(...args),
    async runAndRead(storage) {
      const result = await kernel.run(...args);
      const views = storage ? createViews(storage, hostArrays) : [];
      const outputs = await Promise.all(arrays.map((array, index) => array.read(views.at(index))));
      return typeof result === 'number' ? [...outputs, Float64Array.of(result)] : outputs;
    },
    [Symbol.dispose]: () => arrays.forEach((array) => array.dispose()),
  };
}

export function createWarpstepVariant(
  device: Device,
  { kernel }: CorpusCase,
  { args }: CorpusInput,
  checks: boolean,
): Variant {
  return createVariant(device, kernel.with({ device, checks }), args);
}

export function createNvccVariant(
  device: Device,
  module: NvccModule,
  name: string,
  { hasResult }: CorpusCase,
  { args, count }: CorpusInput,
): Variant {
  const blocks = Math.min(Math.ceil(count / THREADS_PER_BLOCK), hasResult ? MAX_REDUCTION_BLOCKS : Infinity);
  const kernel = module.kernel(name).with({ device, blocks, threadsPerBlock: THREADS_PER_BLOCK });
  const flattened = args.flatMap((argument): unknown[] =>
    typeof argument === 'number' || isTypedArray(argument) ? [argument] : Object.values(argument),
  );
  return createVariant(device, kernel, [...flattened, count, ...(hasResult ? [new Float64Array(1)] : [])]);
}

/** Describes the first output in which `actual` differs from `expected` beyond the case's tolerance, if any. */
export function findMismatch(
  { integerTolerance = 0 }: CorpusCase,
  expected: readonly CorpusArray[],
  actual: readonly CorpusArray[],
): string | undefined {
  if (actual.length !== expected.length) return `expected ${expected.length} outputs, got ${actual.length}`;
  for (const [index, output] of expected.entries()) {
    if (hasSameBits(output, actual[index])) continue;
    if (output instanceof Float32Array || output instanceof Float64Array) {
      const difference = getRelativeDifference(output, actual[index]);
      if (!(difference <= FLOAT_TOLERANCE))
        return `array ${index} has a relative difference of ${difference}`;
      continue;
    }
    const element = output.findIndex((value, i) => !(Math.abs(value - actual[index][i]) <= integerTolerance));
    if (element >= 0)
      return `element ${element} of array ${index}: expected ${output[element]}, got ${actual[index][element]}`;
  }
  return undefined;
}
