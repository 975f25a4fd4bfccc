// A kernel of the corpus, with the inputs on which it and its CUDA C++ equivalent run.
import type { Device } from 'warpstep';

export type CorpusArray =
  | Float32Array
  | Float64Array
  | Int32Array
  | Uint32Array
  | Uint8Array
  | Uint8ClampedArray;
export type CorpusArgument = number | CorpusArray | Readonly<Record<string, number>>;

/** The subset of `Kernel` that the corpus uses. */
export interface CorpusKernel {
  with(options: { device: Device; checks?: boolean }): CorpusKernel;
  run(...args: unknown[]): Promise<unknown>;
  enqueue(...args: unknown[]): void;
}

export interface CorpusInput {
  readonly args: readonly CorpusArgument[];
  /** The length of the kernel's range. The C++ kernel gets it after `args`, whose objects are flattened. */
  readonly count: number;
}

export interface CorpusCase {
  readonly kernel: CorpusKernel;
  /** Returns inputs whose work is proportional to `size`. Repeated launches on them must not fail. */
  createInput(size: number): CorpusInput;
  /** Whether the kernel returns a number. The C++ kernel then accumulates it in a last `double*` parameter. */
  readonly hasResult?: boolean;
  /** The allowed difference in integer outputs that are rounded from floats, which compilers fuse differently. */
  readonly integerTolerance?: number;
}

/** Cases by the name of their C++ kernel. */
export type CorpusCases = Readonly<Record<string, CorpusCase>>;
