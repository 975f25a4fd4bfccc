// The part of cublas_api.h that Warpstep uses.
import type { ExternalHandles } from 'warpstep';
import { createOldLibraryError, loadSharedLibrary, type NativeFunction } from '../native/shared-library.js';
import type { ProductShape } from './shape.js';

/** The first version whose `cublasGemmEx` takes a `cublasComputeType_t`. */
const MIN_MAJOR_VERSION = 11;
const MAJOR_VERSIONS = [13, 12, MIN_MAJOR_VERSION];

const DESCRIPTION = {
  name: 'cuBLAS',
  pathVariable: 'WARPSTEP_CUBLAS_LIBRARY',
  fileNames: MAJOR_VERSIONS.map((major) =>
    process.platform === 'win32' ? `cublas64_${major}.dll` : `libcublas.so.${major}`,
  ),
  installation: 'Install the CUDA toolkit from https://developer.nvidia.com/cuda-downloads.',
};

/** `cudaDataType`. */
const DATA_TYPES = { Float32Array: 0, Float64Array: 1, Float16Array: 2 } as const;
/** `cublasComputeType_t`. */
const COMPUTE_TYPES = { f32: 68, f64: 70, tf32: 77 } as const;
/** `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`, without which partial sums may be rounded to the output's type. */
const MATH_MODE = 16;
const GEMM_DEFAULT = -1;
const MAJOR_VERSION_PROPERTY = 0;
const STATUS_NAMES: Readonly<Record<number, string>> = {
  1: 'not initialized; the driver may be older than this cuBLAS needs',
  3: 'out of memory',
  7: 'invalid value',
  8: 'architecture mismatch',
  11: 'mapping error',
  13: 'execution failed',
  14: 'internal error',
  15: 'not supported',
};

const MATRIX = 'uintptr_t, int, int';
const SHAPE = 'uintptr_t, int, int, int, int, int';
const DECLARATIONS = {
  cublasGetProperty: 'int, void *',
  cublasCreate_v2: 'void *',
  cublasSetMathMode: 'uintptr_t, int',
  cublasSetStream_v2: 'uintptr_t, uintptr_t',
  cublasGemmEx: `${SHAPE}, void *, ${MATRIX}, ${MATRIX}, void *, ${MATRIX}, int, int`,
  cublasGemmStridedBatchedEx: `${SHAPE}, void *, ${MATRIX}, int64_t, ${MATRIX}, int64_t, void *, ${MATRIX}, int64_t, int, int, int`,
};
type FunctionName = keyof typeof DECLARATIONS;

/** One and zero, which scale the product and the old output. */
const SCALES = {
  f32: [Float32Array.of(1), Float32Array.of(0)],
  f64: [Float64Array.of(1), Float64Array.of(0)],
} as const;

export type MatrixType = keyof typeof DATA_TYPES;

export interface Product {
  readonly shape: ProductShape;
  readonly inputType: MatrixType;
  readonly outputType: MatrixType;
  readonly allowTf32: boolean;
}

function checkStatus(name: FunctionName, status: number): void {
  if (status !== 0)
    throw new Error(`cuBLAS failed: ${STATUS_NAMES[status] ?? 'unknown error'} (${name}, status ${status}).`);
}

export class Cublas {
  readonly #functions: Record<FunctionName, NativeFunction>;
  /** By CUDA context. They live as long as the context. */
  readonly #handles = new Map<bigint, { readonly handle: bigint; stream?: bigint }>();

  constructor() {
    const library = loadSharedLibrary(DESCRIPTION);
    this.#functions = Object.fromEntries(
      Object.entries(DECLARATIONS).map(([name, types]) => [
        name,
        library.bindFunction(`int ${name}(${types})`),
      ]),
    ) as never;
    const major = new Int32Array(1);
    this.#callFunction('cublasGetProperty', MAJOR_VERSION_PROPERTY, major);
    if (major[0] < MIN_MAJOR_VERSION)
      throw createOldLibraryError(
        DESCRIPTION,
        library.path,
        `it is version ${major[0]}, and ${MIN_MAJOR_VERSION} is needed`,
      );
  }

  /** Queues `product` of the two matrices in `handles.reads` into the one in `handles.writes`. */
  queueProduct(product: Product, handles: ExternalHandles): void {
    const { inputType, outputType } = product;
    const { m, n, k, transposeA, transposeB, batchCount, strideA, strideB } = product.shape;
    const precision = inputType === 'Float64Array' ? 'f64' : 'f32';
    const computeType = COMPUTE_TYPES[product.allowTf32 && inputType === 'Float32Array' ? 'tf32' : precision];
    const [alpha, beta] = SCALES[precision];
    const { cublasGemmEx, cublasGemmStridedBatchedEx } = this.#functions;
    const handle = this.#prepareHandle(handles);
    const { 0: a, 1: b } = handles.reads;
    const c = handles.writes[0];
    const lda = transposeA ? m : k;
    const ldb = transposeB ? k : n;
    const input = DATA_TYPES[inputType];
    const output = DATA_TYPES[outputType];
    // cuBLAS is column-major, and so sees each matrix transposed. It is asked for the transpose of c, as b times a.
    // prettier-ignore
    const status = batchCount === 1
      ? cublasGemmEx(
          handle, +transposeB, +transposeA, n, m, k,
          alpha, b, input, ldb, a, input, lda,
          beta, c, output, n, computeType, GEMM_DEFAULT)
      : cublasGemmStridedBatchedEx(
          handle, +transposeB, +transposeA, n, m, k,
          alpha, b, input, ldb, strideB, a, input, lda, strideA,
          beta, c, output, n, m * n, batchCount, computeType, GEMM_DEFAULT);
    checkStatus(batchCount === 1 ? 'cublasGemmEx' : 'cublasGemmStridedBatchedEx', status);
  }

  #prepareHandle({ context, stream }: ExternalHandles): bigint {
    const entry = this.#handles.getOrInsertComputed(context, () => {
      const output = new BigUint64Array(1);
      this.#callFunction('cublasCreate_v2', output);
      this.#callFunction('cublasSetMathMode', output[0], MATH_MODE);
      return { handle: output[0] };
    });
    if (entry.stream !== stream) this.#callFunction('cublasSetStream_v2', entry.handle, stream);
    entry.stream = stream;
    return entry.handle;
  }

  #callFunction(name: FunctionName, ...args: unknown[]): void {
    checkStatus(name, this.#functions[name](...args));
  }
}
