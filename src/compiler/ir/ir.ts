// The typed IR: single-assignment values in structured control flow. docs/compiler.md shows its text form.
import type { Dim3 } from '../../abi/backend.js';
import type {
  LargeLaunch,
  LaunchRegister,
  Layout,
  ParameterRole,
  RangeUnit,
  SiteKind,
} from '../../abi/manifest.js';
import type {
  AtomicAccess,
  AtomicScope,
  BarrierMode,
  PtxEffect,
  PtxTarget,
  ShuffleMode,
} from '../../abi/primitives.js';
import type { ArrayType, IntegerType, ScalarType, TypedArray } from '../../abi/scalars.js';
import type { ScannedInstruction } from '../../ptx/index.js';
import type { SourceLocation } from '../source.js';

/** Integers of every width are `bigint`. */
export type Constant = bigint | number | boolean;

export interface Interval {
  readonly min: bigint;
  readonly max: bigint;
}

export type Space = 'global' | 'shared' | 'local';

/** The source of a value that is defined before the kernel's first instruction. */
export type Input =
  | { readonly kind: 'parameter'; readonly index: number }
  | { readonly kind: 'launch'; readonly register: LaunchRegister; readonly axis: number }
  | { readonly kind: 'dynamicShared' | 'dynamicScratch' }
  /** `enclosingLoops` lists the loops around the user's call of `shared` or `local`. */
  | {
      readonly kind: 'shared' | 'local' | 'scratch';
      readonly bytes: number;
      readonly name?: string | undefined;
      enclosingLoops?: readonly Instruction[];
    }
  | { readonly kind: 'table'; readonly data: TypedArray };

export interface Value {
  /** Increases in order of creation. */
  readonly id: number;
  readonly type: ScalarType;
  readonly constant?: Constant;
  readonly input?: Input;
  /** The range of an integer, valid at every use of the value. */
  interval?: Interval;
  definition?: Operation;
}

export type Comparison = 'eq' | 'ne' | 'lt' | 'le' | 'ult';
export type Arithmetic = 'add' | 'sub' | 'mul';

/**
 * Integer operations wrap, and `div` truncates. `ult` compares as unsigned, so it tests both bounds of an index at
 * once. `addNoOverflow`, `subNoOverflow` and `mulNoOverflow` are true if the operation would not wrap. `elementAddress`
 * takes a base address, an index, the array's length and the element size. The `expand` pass turns it into `scaledAdd`,
 * which takes any constant scale and no length, and extends the index according to its signedness. `assumeBelow` returns its first
 * operand, which is known to be non-negative and less than the second at this position. `expand` removes it.
 * `encodeHalf` rounds a float to f16 and returns its bits as an `i32`. `decodeHalf` reads the low 16 bits as an `f32`.
 */
export type Opcode =
  | Arithmetic
  | `${Arithmetic}NoOverflow`
  | Comparison
  | 'div'
  | 'rem'
  | 'mulHigh'
  | 'fma'
  | 'neg'
  | 'abs'
  | 'min'
  | 'max'
  | 'floor'
  | 'ceil'
  | 'trunc'
  | 'roundToEven'
  | 'and'
  | 'or'
  | 'xor'
  | 'not'
  | 'shl'
  | 'shr'
  | 'select'
  | 'convert'
  | 'encodeHalf'
  | 'decodeHalf'
  | 'assumeBelow'
  | 'elementAddress'
  | 'scaledAdd';

interface Common {
  args: Value[];
  readonly location: SourceLocation;
}

export interface Operation extends Common {
  readonly kind: 'op';
  readonly op: Opcode;
  readonly result: Value;
  /** The operation is known not to wrap at this position, or assumed not to if checks are off. */
  readonly noWrap?: boolean;
}

/** `args[0]` is the address. */
export interface Load extends Common {
  readonly kind: 'load';
  readonly result: Value;
  readonly space: Space;
  readonly element: ArrayType;
  /** The address is in bounds even if a preceding check fails, so the load may move above that check. */
  readonly proven?: boolean;
  /** The load runs only if all of these hold. `schedule-checks` sets it when it moves a load above checks. */
  readonly onlyIf?: readonly Value[];
}

/** `args` holds the address and the value. */
export interface Store extends Common {
  readonly kind: 'store';
  readonly space: Space;
  readonly element: ArrayType;
}

interface CommonIntrinsic extends Common {
  readonly results: readonly Value[];
}

/**
 * `args` holds the address, then the operand: none for `load`, and the expected and the new value for `cas`.
 * The result, if there is one, is the value that memory held.
 */
export interface Atomic extends CommonIntrinsic, AtomicAccess {
  readonly kind: 'atomic';
}

export interface Fence extends CommonIntrinsic {
  readonly kind: 'fence';
  readonly order: 'sc' | 'acq_rel';
  readonly scope: AtomicScope;
}

/** Synchronizes a block or a warp, and orders memory within it. Modes `any` and `count` take a condition. */
export interface Barrier extends CommonIntrinsic {
  readonly kind: 'barrier';
  readonly mode: BarrierMode;
  /** Set on a barrier that a pass inserted for ptxas. The program's correctness does not depend on it. */
  readonly isWorkaround?: boolean;
}

/** A vote of the whole warp. The result has one bit for each lane in which `args[0]` holds. */
export interface Ballot extends CommonIntrinsic {
  readonly kind: 'ballot';
}

/** A shuffle of the whole warp. `args` holds the 32-bit value and the lane selector. */
export interface Shuffle extends CommonIntrinsic {
  readonly kind: 'shuffle';
  readonly mode: ShuffleMode;
}

/** Inline PTX. `args[i]` goes between `text[i]` and `text[i + 1]`, and `$0`, `$1`, ... name the results. */
export interface InlineAsm extends CommonIntrinsic {
  readonly kind: 'inlineAsm';
  readonly text: readonly string[];
  /** The decoded instructions of `text`, by which passes classify it. */
  readonly statements: readonly ScannedInstruction[];
  readonly effect: PtxEffect;
  readonly requiredTarget?: PtxTarget;
  /** It is one plain `ld` or `st` of a vector, whose address is `args[0]`. */
  readonly isPlainAccess?: boolean;
}

/** An instruction that passes cannot fold. They only know its effect, from `getEffect`. */
export type Intrinsic = Atomic | Fence | Barrier | Ballot | Shuffle | InlineAsm;

export interface FailureSite {
  readonly kind: SiteKind;
  readonly message: Layout;
  readonly values: readonly (readonly [string, Layout])[];
  /** As in the manifest's `Site`. */
  readonly positionSlot?: number;
  readonly location: SourceLocation;
}

/** Fails the thread unless `args[0]` holds. The other arguments fill the slots of `site`. */
export interface Check extends Common {
  readonly kind: 'check';
  readonly site: FailureSite;
  /**
   * No pass has assumed the condition, so later loads need not wait for the check. The first simplification sets it.
   */
  readonly isIsolated?: boolean;
  /** The check is skipped if this holds. `schedule-checks` sets it when it hoists a check out of a branch. */
  readonly unless?: Value;
}

/** Makes later failures report `args[0]` as their block index. */
export interface SetReportedBlockIndex extends Common {
  readonly kind: 'setReportedBlockIndex';
}

/** Polls the abort flag, if enough cycles have passed since the last poll. */
export interface Poll extends Common {
  readonly kind: 'poll';
  readonly site: FailureSite;
}

/** Sends `args` to the host, as a log line or as the kernel's result. */
export interface Report extends Common {
  readonly kind: 'log' | 'result';
  readonly layout: Layout;
}

/**
 * Emits no code. It marks `args[0]` as the length of a grid-stride range or of an array that is sized at launch, or it
 * marks a point at which the thread notices an abort without a poll of its own.
 */
export interface LaunchAnnotation extends Common {
  readonly kind: 'annotation';
  readonly about:
    | { unit: RangeUnit }
    | {
        list: 'dynamicShared' | 'dynamicScratch';
        offset: Value;
        elementBytes: number;
        isUninitialized?: boolean;
      }
    | { pollsAbortFlag: true };
}

export interface Label {
  parameters: Value[];
}

/** Runs `body` if `args[0]` holds. The body ends in a jump or a failing check, so the following code is the `else`. */
export interface If extends Common {
  readonly kind: 'if';
  body: Instruction[];
}

/** A jump to `label` leaves the block, and the label's parameters are its results. Control never runs off its end. */
export interface Block extends Common {
  readonly kind: 'block';
  readonly label: Label;
  body: Instruction[];
}

/**
 * `args` initializes the parameters of `label`, and a jump to it starts the next iteration. Control never runs off the
 * end of `body`.
 */
export interface Loop extends Common {
  readonly kind: 'loop';
  readonly label: Label;
  body: Instruction[];
  /** Set if the loop polls the abort flag on its back edges. */
  abortSite?: FailureSite;
  /** Set for the loop of a `grid.range`: its counter starts at the thread's rank, and its step is the grid's size. */
  isGridRange?: boolean;
  /** Set on a loop that runs only if the guard of its fast copy fails. It is optimized for size. */
  readonly isFallback?: boolean;
  /** Set on a range between barriers whose guard is tested once, before the loop around it. */
  readonly isUnswitched?: boolean;
  /** Set on a loop that runs several iterations of the original one at a time. */
  readonly isUnrolled?: boolean;
  /** Whether its poll keeps the lanes of a warp together, which takes a branch. */
  hasConvergentPoll?: boolean;
}

/**
 * Flattened control flow: `body` is a list of states, and execution starts in the first. As with a block, a jump to
 * `label` leaves it. It is emitted as one loop that tests each lane's current state.
 */
export interface Dispatch extends Common {
  readonly kind: 'dispatch';
  readonly label: Label;
  body: Instruction[];
}

/** A basic block of a dispatch. Any state of the same dispatch may jump to `label`. */
export interface State extends Common {
  readonly kind: 'state';
  readonly label: Label;
  body: Instruction[];
}

export interface Jump extends Common {
  readonly kind: 'jump';
  readonly label: Label;
}

export type Instruction =
  | Operation
  | Load
  | Store
  | Intrinsic
  | Check
  | Poll
  | SetReportedBlockIndex
  | Report
  | LaunchAnnotation
  | If
  | Block
  | Loop
  | Dispatch
  | State
  | Jump;

export interface KernelParameter {
  readonly name: string;
  readonly role: ParameterRole;
  readonly value: Value;
  /** Set for the address of an array argument, whose length is the next parameter. */
  readonly elementBytes?: number | undefined;
}

/** A whole kernel. Passes replace its `body`, and `writeModule` needs nothing else to turn it into PTX. */
export interface KernelIr {
  readonly name: string;
  /** The name of the PTX entry point. */
  readonly entry: string;
  parameters: readonly KernelParameter[];
  /** The parameters that hold the addresses of the launch's control buffer and result buffer. */
  readonly controlBuffer: Value;
  readonly resultBuffer: Value;
  /** Undefined if the runtime chooses the block size. */
  readonly threadsPerBlock: Dim3 | undefined;
  /** Set if each block polls the abort flag as it starts. */
  readonly entryAbortSite: FailureSite | undefined;
  /** Undefined until a pass finds that it would speed up large launches. */
  largeLaunch?: LargeLaunch;
  /** Whether the passes for large launches transform the kernel. Otherwise they only set `largeLaunch`. */
  readonly isForLargeLaunch?: boolean;
  body: Instruction[];
}

let nextId = 0;

export function createValue(type: ScalarType, interval?: Interval, input?: Input): Value {
  return { id: nextId++, type, constant: undefined, input, interval, definition: undefined };
}

export function createConstantValue(type: ScalarType, value: Constant): Value {
  return {
    id: nextId++,
    type,
    constant: value,
    input: undefined,
    interval: undefined,
    definition: undefined,
  };
}

export const TRUE = createConstantValue('bool', true);
export const FALSE = createConstantValue('bool', false);

export function isInteger(type: ScalarType): type is IntegerType {
  return type[0] === 'i' || type[0] === 'u';
}

export function isFloat(type: ScalarType): boolean {
  return type[0] === 'f';
}

export function isSigned(type: ScalarType): boolean {
  return type[0] === 'i';
}

export function getIntegerConstant(value: Value): bigint | undefined {
  return typeof value.constant === 'bigint' ? value.constant : undefined;
}

/** Returns a key that is equal for two values exactly if they are interchangeable. */
export function getValueKey(value: Value): string | number {
  if (value.constant === undefined) return value.id;
  return `${value.type}:${Object.is(value.constant, -0) ? '-0' : value.constant}`;
}

export function isSameValue(a: Value, b: Value): boolean {
  return a === b || (a.constant !== undefined && a.type === b.type && Object.is(a.constant, b.constant));
}
