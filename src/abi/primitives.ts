// The primitives that the compiler implements by name. The rest of the kernel library is written with them.
import type { ArrayType, ScalarType } from './scalars.js';

export type PrimitiveName =
  | 'i32'
  | 'u32'
  | 'f32'
  | 'f64'
  | 'i64'
  | 'u64'
  | 'assert'
  | 'failLaunch'
  | 'throwCompileError'
  | 'ptx'
  | 'emitAtomic'
  | 'emitFence'
  | 'emitBarrier'
  | 'emitBallot'
  | 'emitShuffle'
  | 'typeOf'
  | 'spaceOf'
  | 'addressOf'
  | 'loadVector'
  | 'storeVector'
  | 'viewVectors'
  | 'getByteDistance'
  | 'readLaunchRegister'
  | 'createStridedRange'
  | 'assertCollectiveAllowed'
  | 'requireResidency'
  | 'markGridRankRead'
  | 'pollAbortFlag'
  | 'markAsPolling'
  | 'isPure'
  | 'withoutChecks'
  | 'setResult'
  | 'inferValueLayout'
  | 'speculate'
  | 'withFailureValues'
  | 'convertToElement'
  | 'isDiscovering'
  | 'isTracing'
  | 'getTraceSite'
  | 'getTraceParameter'
  | 'setReportedBlockIndex'
  | 'scratch'
  | 'allocateUninitializedScratch'
  | 'shared'
  | 'local';

export const PRIMITIVE = Symbol.for('warpstep.primitive');

export function getPrimitiveName(value: object): PrimitiveName | undefined {
  return (value as { [PRIMITIVE]?: PrimitiveName })[PRIMITIVE];
}

/** State that the library declares at module level, and of which each kernel has one instance. */
export type Storage =
  /** Zeroed device memory for one launch, or a block's uninitialized shared memory. */
  | { readonly scope: 'launch' | 'block'; readonly type: ArrayType; readonly length: number }
  | { readonly scope: 'thread'; readonly initial: Readonly<Record<string, number>> };

export const STORAGE = Symbol.for('warpstep.storage');

export function getStorage(value: object): Storage | undefined {
  return (value as { [STORAGE]?: Storage })[STORAGE];
}

/**
 * The side effect of inline PTX. `none` may be moved, merged or removed. `volatile` stays in position but does not
 * access memory. `read` and `write` also access or order memory.
 */
export type PtxEffect = 'none' | 'volatile' | 'read' | 'write';

/** The PTX version and GPU that an instruction requires, as the PTX ISA states them: `{ version: 7.8, sm: 90 }`. */
export interface PtxTarget {
  readonly version: number;
  readonly sm: number;
}

/** The memory orders of an atomic access, with PTX's names. */
export type AtomicOrder = 'relaxed' | 'acquire' | 'release' | 'acq_rel';

/** The threads for which an access is atomic and ordered, with PTX's names: a block, a GPU or the whole system. */
export type AtomicScope = 'cta' | 'gpu' | 'sys';

export type AtomicUpdate = 'add' | 'min' | 'max' | 'and' | 'or' | 'xor' | 'exch';

/** The compile-time attributes of an atomic access. */
export interface AtomicAccess {
  readonly operation: 'load' | 'store' | 'cas' | AtomicUpdate;
  readonly order: AtomicOrder;
  readonly scope: AtomicScope;
  readonly space: 'global' | 'shared';
  /** The type in which memory is accessed and the operation is computed. */
  readonly type: ScalarType;
}

/** `block` and `warp` only synchronize. `any` and `count` are block barriers that also reduce a condition. */
export type BarrierMode = 'block' | 'warp' | 'any' | 'count';

/** The source lane of a shuffle: `idx` gives its index, and `bfly` a mask to XOR with the lane's own index. */
export type ShuffleMode = 'idx' | 'bfly';

/** The device functions that the compiler links implicitly. */
export interface Prelude {
  /** Runs before the kernel's body, and returns whether this block participates. */
  readonly joinGrid: object;
  /** Returns whether this is the thread whose result the host receives. */
  readonly isFirstThread: object;
  /** Returns an object with the indices and sizes that a `debugger` statement shows. */
  readonly getThreadIndices: object;
  /** A traced kernel calls these before its body, after its body, and before each of the user's statements. */
  readonly beginWarp: object;
  readonly endWarp: object;
  readonly countLine: object;
  /** Keyed by the names in `Math`. The arguments are all `f32` or all `f64`. */
  readonly floatMath: Readonly<Record<string, object>>;
  /** Keyed by the names in `Math`. The arguments keep their types. */
  readonly exactMath: Readonly<Record<string, object>>;
  /** The methods of arrays and tuples, keyed by name. The first argument is the receiver. */
  readonly arrayMethods: Readonly<Record<string, object>>;
  /** Implements `%` on two floats of the same type. */
  readonly computeRemainder: object;
  /** Implements `**` on a float and a constant exponent. */
  readonly raiseToConstantPower: object;
}
