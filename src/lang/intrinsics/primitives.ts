// The functions that the compiler implements itself. The rest of the kernel library is written with them.
import type { LaunchRegister, RangeUnit } from '../../abi/manifest.js';
import {
  PRIMITIVE,
  STORAGE,
  type AtomicAccess,
  type AtomicScope,
  type PrimitiveName,
  type PtxEffect,
  type PtxTarget,
  type ShuffleMode,
  type Storage,
} from '../../abi/primitives.js';
import type { ArrayType, TypedArray, TypedArrayConstructor } from '../../abi/scalars.js';
import type { TRACE_PARAMETERS, TraceParameter, TraceSite } from '../../abi/trace.js';

export function definePrimitive<F extends (...args: never[]) => unknown>(
  name: PrimitiveName,
  hostImplementation?: F,
): F {
  const throwHostCallError = (): never => {
    throw new Error('This part of Warpstep runs only inside a kernel. Launch it with kernel(fn).run(...).');
  };
  return Object.assign(hostImplementation ?? throwHostCallError, { [PRIMITIVE]: name }) as F;
}

/** The result types of inline PTX, by name. */
export interface PtxResults {
  i8: number;
  u8: number;
  i16: number;
  u16: number;
  i32: number;
  u32: number;
  f32: number;
  f64: number;
  i64: bigint;
  u64: bigint;
  boolean: boolean;
  void: void;
}

type PtxTypeName = keyof PtxResults;
type PtxTemplate<Result> = (
  text: TemplateStringsArray,
  ...operands: (number | bigint | boolean | string)[]
) => Result;

interface InlinePtx {
  <T extends PtxTypeName>(result: T, effect: PtxEffect, needs?: PtxTarget): PtxTemplate<PtxResults[T]>;
  <const T extends readonly Exclude<PtxTypeName, 'void'>[]>(
    results: T,
    effect: PtxEffect,
    needs?: PtxTarget,
  ): PtxTemplate<{ -readonly [K in keyof T]: PtxResults[T[K]] }>;
}

/**
 * Returns a template tag for inline PTX. An interpolated string becomes text, and any other value an operand.
 * @param result The type of `$0`, or a tuple of the types of `$0`, `$1` and so on, which are returned as a tuple.
 * @param effect What the PTX does besides computing its results: `'none'` may be merged or removed, `'volatile'` stays
 * in position, and `'read'` and `'write'` also access or order memory.
 * @param needs The PTX version and GPU that an instruction requires, if the compiler does not know it.
 * @example
 * const reversed = ptx('u32', 'none')`brev.b32 $0, ${bits};`;
 * const [low, high] = ptx(['u32', 'u32'], 'none')`mov.b64 {$0, $1}, ${word};`;
 */
export const ptx = definePrimitive<InlinePtx>('ptx');

/**
 * One atomic instruction on `address`, which returns the previous value as `result`. A store has the result `'void'`,
 * and so may a relaxed or releasing update, which then does not wait for memory.
 */
export const emitAtomic =
  definePrimitive<
    <T extends PtxTypeName>(
      access: AtomicAccess,
      result: T,
      address: number | bigint,
      ...operands: (number | bigint)[]
    ) => PtxResults[T]
  >('emitAtomic');

/** A sequentially consistent fence for the threads in `scope`. */
export const emitFence = definePrimitive<(scope: AtomicScope) => void>('emitFence');

interface EmitBarrier {
  (mode: 'block' | 'warp'): void;
  (mode: 'any', condition: boolean): boolean;
  (mode: 'count', condition: boolean): number;
}

/** A hardware barrier. Modes `'any'` and `'count'` synchronize the block and reduce `condition` over it. */
export const emitBarrier = definePrimitive<EmitBarrier>('emitBarrier');

/** Returns one bit for each lane of the warp in which `condition` holds. */
export const emitBallot = definePrimitive<(condition: boolean) => number>('emitBallot');

/** Returns the `bits` of the lane that `mode` and `selector` specify. */
export const emitShuffle =
  definePrimitive<(mode: ShuffleMode, bits: number, selector: number) => number>('emitShuffle');

/**
 * Returns the scalar type of `value`, or of its elements if it is an array, at compile time. For an array of 8- or
 * 16-bit elements it returns the name of the array type.
 * @example const zero = typeOf(values) === 'f32' ? f32(0) : f64(0);
 */
export const typeOf = definePrimitive<(value: unknown) => keyof PtxResults | ArrayType>('typeOf');

/**
 * Returns the PTX state space of `array`, at compile time.
 * @example ptx('void', 'write')`st.${spaceOf(flags)}.u32 [${addressOf(flags, i)}], 1;`;
 */
export const spaceOf = definePrimitive<(array: TypedArray) => 'global' | 'shared' | 'local'>('spaceOf');

/**
 * Returns the address of `array[index]` in the array's state space, after a bounds check, for use in inline PTX. It is
 * a `u32` in shared memory and a `u64` elsewhere.
 * @example ptx('void', 'read')`prefetch.global.L2 [${addressOf(values, i)}];`;
 */
export const addressOf = definePrimitive<(array: TypedArray, index: number) => number | bigint>('addressOf');

/**
 * Makes `value` the result of the launch, from any thread. At most one thread may call it, and only in a kernel that
 * returns no value.
 * @example if (isLastBlock && block.rank === 0) setResult(total);
 */
export const setResult = definePrimitive<(value: unknown) => void>('setResult');

export const readLaunchRegister =
  definePrimitive<(register: LaunchRegister, axis: 0 | 1 | 2) => number>('readLaunchRegister');

/** An index, or a tuple with an index for each axis. */
export type RangeBound = number | readonly number[];

/** How a range divides its indices: in row-major order, each member of a group takes every `getSize()`-th index. */
export interface RangeDistribution {
  /** Returns this member's rank, which must not be negative. */
  getRank: () => number;
  /** Returns the number of members, which must be positive. */
  getSize: () => number;
  /** The group whose threads get the same indices, and so stay converged in the loop. */
  unit: RangeUnit;
  /** Whether this is a grid-stride range, from whose length the runtime can choose the launch configuration. */
  isGridStride: boolean;
}

interface RangeOptions extends RangeDistribution {
  /** The start if `end` is given. Otherwise it is the end, and the range starts at 0. */
  startOrEnd: RangeBound;
  end: RangeBound | undefined;
}

export const createStridedRange =
  definePrimitive<(options: RangeOptions) => Iterable<RangeBound>>('createStridedRange');

/**
 * Throws a `CompileError` if the collective `name` is called in a range that the threads of `group` leave at different
 * times.
 */
export const assertCollectiveAllowed =
  definePrimitive<(group: 'warp' | 'block' | 'grid', name: string) => void>('assertCollectiveAllowed');

/** Requires all blocks to be co-resident, and makes every thread call `exitHandler` when it returns. */
export const requireResidency = definePrimitive<(exitHandler: () => void) => void>('requireResidency');

/** Declares that the kernel reads `grid.rank`. If it also has a grid collective, it needs no launch configuration. */
export const markGridRankRead = definePrimitive<() => void>('markGridRankRead');

/**
 * Exits the thread if the launch has failed or been aborted, even with checks off. It reads the flag only periodically.
 */
export const pollAbortFlag = definePrimitive<() => void>('pollAbortFlag');

/** Declares that an abort reaches this thread here through another thread, so the enclosing loop needs no poll. */
export const markAsPolling = definePrimitive<() => void>('markAsPolling');

/** Returns whether the launch finds its resident blocks by discovery, at compile time. */
export const isDiscovering = definePrimitive<() => boolean>('isDiscovering');

/** Returns whether the launch is traced, at compile time. */
export const isTracing = definePrimitive<() => boolean>('isTracing');

/** Returns the index of the trace site with this `kind` and `name` at the user's call. */
export const getTraceSite =
  definePrimitive<(kind: TraceSite['kind'], name: string) => number>('getTraceSite');

export const getTraceParameter =
  definePrimitive<<N extends TraceParameter>(name: N) => PtxResults[(typeof TRACE_PARAMETERS)[N]]>(
    'getTraceParameter',
  );

/** Makes later failures report `rank` as their block index, instead of the hardware's. */
export const setReportedBlockIndex = definePrimitive<(rank: number) => void>('setReportedBlockIndex');

/**
 * Returns whether `fn(...args)` would not access memory, clocks or other threads, at compile time. It does not call
 * `fn`.
 */
export const isPure =
  definePrimitive<<A extends unknown[]>(fn: (...args: A) => unknown, ...args: A) => boolean>('isPure');

/**
 * Returns `fn()`, compiled without bounds and overflow checks. It is for library code whose indices follow from its own
 * invariants, and must not enclose a user's callback.
 */
export const withoutChecks = definePrimitive<<T>(fn: () => T) => T>('withoutChecks');

/** Converts between values of one structure and the list of their scalars. */
export interface ValueLayout<T> {
  /** The type of each scalar, as `typeOf` names it. */
  readonly types: readonly string[];
  /** Returns the scalars of `value`, converted to `types` as by an annotation. */
  readonly flattenValue: (value: T) => (number | bigint | boolean)[];
  readonly unflattenValue: (scalars: (number | bigint | boolean)[]) => T;
}

/**
 * Returns the narrowest layout that holds every value that `visit` passes to `report`, or `undefined` if it passes none.
 * `visit` emits no code. It is compiled repeatedly until the layout stops changing, with a `sample` of the layout so
 * far and an `index` whose values are unknown. The first type argument of the calling function annotates the values.
 * `subject` names a value in errors.
 */
export const inferValueLayout =
  definePrimitive<
    <T>(
      subject: string,
      visit: (report: (value: T) => void, sample: T | undefined, index: number) => void,
    ) => ValueLayout<T> | undefined
  >('inferValueLayout');

/** Returns the byte offset from the start of `from` to the start of `to`, or `undefined` if they cannot overlap. */
export const getByteDistance =
  definePrimitive<(from: TypedArray, to: TypedArray) => bigint | undefined>('getByteDistance');

export const failLaunch =
  definePrimitive<(kind: 'assert' | 'barrier' | 'limit', message: string, values?: object) => never>(
    'failLaunch',
  );

/** Throws a `CompileError` with this `problem` and `fix`, located at the user's call. */
export const throwCompileError =
  definePrimitive<(problem: string, fix: string) => never>('throwCompileError');

function declareStorage<T>(description: Storage): T {
  return Object.freeze({ [STORAGE]: description }) as T;
}

/** Declares a zeroed array in device memory, of which each launch has one instance. */
export function declareLaunchStorage<T extends TypedArray>(
  type: TypedArrayConstructor<T>,
  length: number,
): T {
  return declareStorage({ scope: 'launch', type: type.name as ArrayType, length });
}

/** Like `scratch`, but all calls with the same `name` return the same array. They must agree on `length`. */
export const getNamedScratch =
  definePrimitive<<T extends TypedArray>(type: TypedArrayConstructor<T>, length: number, name: string) => T>(
    'scratch',
  );

/** Like `scratch`, but the runtime need not zero the array, which for a large one would also evict the GPU's cache. */
export const allocateUninitializedScratch = definePrimitive<
  <T extends TypedArray>(type: TypedArrayConstructor<T>, length: number) => T
>('allocateUninitializedScratch');

/** Declares an uninitialized array in shared memory, of which each block has one instance. */
export function declareBlockStorage<T extends TypedArray>(type: TypedArrayConstructor<T>, length: number): T {
  return declareStorage({ scope: 'block', type: type.name as ArrayType, length });
}

/** Declares variables, with their `initial` values, that each thread keeps in registers for the whole launch. */
export function declareThreadStorage<T extends Record<string, number>>(initial: T): Record<keyof T, number> {
  return declareStorage({ scope: 'thread', initial });
}
