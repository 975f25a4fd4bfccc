// `warpstep/cublas`: matrix products on NVIDIA's cuBLAS.
import { inspect } from 'node:util';
import {
  runSequence,
  type AnyArray,
  type CallOptions,
  type Device,
  type DeviceArray,
  type Sequence,
} from 'warpstep';
import { Cublas, type MatrixType, type Product } from './binding.js';
import { multiplyElementwise } from './product-kernel.js';
import { checkFlag, resolveShape, type ProductDimensions } from './shape.js';

export type MatrixElements = Float16Array | Float32Array | Float64Array;

export interface ProductOptions extends ProductDimensions, Pick<CallOptions, 'device' | 'stream'> {
  /** Lets cuBLAS round f32 inputs to TF32, which has 10 fraction bits, to use tensor cores. */
  readonly allowTf32?: boolean;
}

type Operands = Readonly<Record<'a' | 'b' | 'c', DeviceArray<MatrixElements>>>;

const OWN_OPTIONS = ['m', 'n', 'k', 'transposeA', 'transposeB', 'batchCount', 'allowTf32'];
/** By the type of the inputs. */
const OUTPUT_TYPES: Readonly<Record<string, readonly MatrixType[] | undefined>> = {
  Float16Array: ['Float16Array', 'Float32Array'],
  Float32Array: ['Float32Array'],
  Float64Array: ['Float64Array'],
};
const MAX_KNOWN_PRODUCT_COUNT = 128;

let cublas: Cublas | undefined;
/** The products whose kernels cuBLAS has loaded, which it does at their first use and only while the device is idle. */
const knownProductsByDevice = new WeakMap<Device, unknown[][]>();

function describeProduct(operands: Operands, options: ProductOptions): Product {
  const { a, b, c } = operands;
  if (typeof options !== 'object')
    throw new TypeError('multiplyMatrices needs { m, n, k } as its last argument.');
  for (const name of ['timeoutMs', 'signal'])
    if (Reflect.get(options, name) !== undefined)
      throw new TypeError(`multiplyMatrices has no option ${name}, since cuBLAS cannot be stopped.`);
  if (!OUTPUT_TYPES[a?.type]?.includes(c?.type) || b?.type !== a.type) {
    const types = [a, b, c].map((array) => array?.type ?? inspect(array, { depth: -1 })).join(', ');
    throw new TypeError(
      `multiplyMatrices needs three arrays of one floating-point type, or Float16Array inputs and a Float32Array result, not ${types}.`,
    );
  }
  if (c.overlaps(a) || c.overlaps(b))
    throw new RangeError('Argument c of multiplyMatrices must not overlap a or b.');
  const { allowTf32 = false } = options;
  checkFlag('allowTf32', allowTf32);
  const shape = resolveShape(options, { a: a.length, b: b.length, c: c.length });
  return { shape, inputType: a.type, outputType: c.type, allowTf32 };
}

function queueOnCublas(sequence: Sequence, { a, b, c }: Operands, product: Product): void {
  const library = (cublas ??= new Cublas());
  const knownProducts = knownProductsByDevice.getOrInsertComputed(sequence.device, () => []);
  const { m, n, k, transposeA, transposeB, batchCount } = product.shape;
  // cuBLAS also selects a kernel by the alignment of the matrices.
  const key = [
    a.type,
    c.type,
    m,
    n,
    k,
    transposeA,
    transposeB,
    batchCount,
    product.allowTf32,
    a.alignment,
    b.alignment,
    c.alignment,
  ];
  const mayBlock = !knownProducts.some((known) => known.every((item, index) => item === key[index]));
  sequence.enqueueExternal({ reads: [a, b], writes: [c], mayBlock }, (handles) => {
    library.queueProduct(product, handles);
    if (mayBlock && knownProducts.unshift(key) > MAX_KNOWN_PRODUCT_COUNT) knownProducts.pop();
  });
}

function queueOnKernel(sequence: Sequence, { a, b, c }: Operands, { shape }: Product): void {
  const { m, n, k, batchCount, strideA, strideB } = shape;
  const stridesA = shape.transposeA ? ([strideA, 1, m] as const) : ([strideA, k, 1] as const);
  const stridesB = shape.transposeB ? ([strideB, k, 1] as const) : ([strideB, 1, n] as const);
  sequence.enqueue(multiplyElementwise, a, stridesA, b, stridesB, c, m, n, k, batchCount);
}

/**
 * Stores the product of the row-major matrices `a`, of m x k, and `b`, of k x n, in `c`. Sums are in at least f32.
 * It is queued at the call, and on the simulator it is a plain kernel.
 * @example await multiplyMatrices(queries, documents, scores, { m: 8, n: 100_000, k: 384, transposeB: true });
 */
export function multiplyMatrices<T extends MatrixElements>(
  a: AnyArray<T>,
  b: AnyArray<T>,
  c: AnyArray<T | (T extends Float16Array ? Float32Array : never)>,
  options: ProductOptions,
): Promise<void> {
  const call = { name: 'multiplyMatrices', reads: { a, b }, writes: { c }, options, ownOptions: OWN_OPTIONS };
  return runSequence(call, (sequence, arrays) => {
    const operands = arrays as unknown as Operands;
    const product = describeProduct(operands, options);
    if (operands.c.length === 0) return;
    const usesCublas = sequence.device.kind === 'cuda' && product.shape.k > 0;
    (usesCublas ? queueOnCublas : queueOnKernel)(sequence, operands, product);
  });
}
