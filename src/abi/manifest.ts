// What the compiler says about a kernel's PTX, as plain JSON: how to launch it and read what it reports.

import type { SourcePosition } from './device-function.js';
import type { ArrayType, Dim3, ScalarType } from './scalars.js';
import type { TraceSite } from './trace.js';

/** What a type annotation promises. `number` and `bigint` leave the width open. */
export type Annotation =
  | { readonly kind: 'scalar'; readonly type: ScalarType }
  | { readonly kind: 'number' | 'bigint' }
  /** `each` is the type of every element or field, if the value turns out to be an array or an object. */
  | {
      readonly kind: 'unknown';
      readonly each?: Annotation;
      /** Set for a type that could not be resolved: the error for a number or bigint, whose width is then unknown. */
      readonly createError?: () => Error;
    }
  /** Either an `i32` or a `u32`, for PTX that does not say which. */
  | { readonly kind: 'word' }
  | { readonly kind: 'array'; readonly type: ArrayType }
  /** `isOpen` says that there may be fields which the file does not show. */
  | {
      readonly kind: 'tuple' | 'object';
      readonly fields: Readonly<Record<string, Annotation>>;
      readonly isOpen?: boolean;
      /** The type of the fields that `fields` does not list. Both may be lazy, since a type can be recursive. */
      readonly each?: Annotation;
    }
  | { readonly kind: 'optional'; readonly type: Annotation };

export interface DeclaredParameter {
  readonly name: string;
  readonly annotation: Annotation;
}

/** The type of an actual argument. A kernel is compiled once for each list of these. */
export type ArgumentType =
  | { readonly kind: 'scalar'; readonly type: ScalarType }
  | { readonly kind: 'array'; readonly type: ArrayType }
  | {
      readonly kind: 'tuple' | 'object';
      /** The fields that are passed, in the order of the kernel's parameters. A missing optional field has no entry. */
      readonly fields: Readonly<Record<string, ArgumentType>>;
      /** For an object: `Object.keys` of the argument. Any other field is inherited or not enumerable. */
      readonly keys?: readonly string[];
      /** For an object: the fields that exist but are not passed, each with a description such as "a string". */
      readonly opaqueFields?: Readonly<Record<string, string>>;
      /** For an instance of a transformed class: its prototype. */
      readonly prototype?: object | undefined;
    }
  | { readonly kind: 'absent' };

export type ParameterRole = 'value' | 'address' | 'length' | 'offset' | 'control' | 'report' | 'trace';

/** One `.param` of the entry point. */
export interface Parameter {
  readonly name: string;
  readonly role: ParameterRole;
  readonly type: ScalarType;
  readonly offset: number;
  /** For an array's address: whether the kernel may write through it. */
  readonly written?: boolean;
  /** For a scalar: whether the length of a range or an array in the kernel follows from it. */
  readonly sizesLaunch?: boolean;
}

/** How to rebuild a JavaScript value from the 8-byte slots that a thread wrote. */
export type Layout =
  | { readonly kind: 'slot'; readonly slot: number; readonly type: ScalarType; readonly asNumber?: boolean }
  | { readonly kind: 'constant'; readonly value?: string | null }
  | { readonly kind: 'choice'; readonly test: Layout; readonly whenTrue: Layout; readonly whenFalse: Layout }
  | { readonly kind: 'fixed'; readonly number: Layout; readonly digits: number }
  | { readonly kind: 'tuple' | 'text'; readonly items: readonly Layout[] }
  | { readonly kind: 'object'; readonly fields: readonly (readonly [string, Layout])[] };

export interface CallFrame extends SourcePosition {
  readonly function: string;
}

/** `stopped` is a place where a thread can notice a timeout or an abort. */
export type SiteKind = 'assert' | 'bounds' | 'overflow' | 'barrier' | 'limit' | 'stopped';

/** A place where a thread can fail. */
export interface Site {
  readonly kind: SiteKind;
  readonly message: Layout;
  /** Source text and its value. */
  readonly values: readonly (readonly [string, Layout])[];
  /**
   * Set in a vectorized loop, whose threads run other positions than the range specifies. This slot and the next two
   * hold the failing position, the grid's size and the block's size, which determine the thread to report.
   */
  readonly positionSlot?: number;
  /** The user's inlined calls, innermost first. */
  readonly calls: readonly CallFrame[];
}

export type LaunchRegister = 'threadIdx' | 'blockIdx' | 'blockDim' | 'gridDim';

/** A number that the host can work out before the launch. */
export type HostExpression =
  | number
  | { readonly parameter: number }
  | { readonly register: 'blockDim' | 'gridDim'; readonly axis: number }
  | { readonly op: HostOperator; readonly args: readonly HostExpression[] };

export type HostOperator = keyof typeof HOST_OPERATORS;

export const HOST_OPERATORS = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  min: Math.min,
  max: Math.max,
  shl: (a, b) => a * 2 ** b,
  shr: (a, b) => Math.floor(a / 2 ** b),
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  fround: Math.fround,
  imul: Math.imul,
  toInt32: (a) => a | 0,
  toUint32: (a) => a >>> 0,
  neg: (a) => -a,
  abs: Math.abs,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  eq: (a, b) => Number(a === b),
  lt: (a, b) => Number(a < b),
  le: (a, b) => Number(a <= b),
  ne: (a, b) => Number(a !== b),
  select: (condition, a, b) => (condition ? a : b),
} satisfies Record<string, (a: number, b: number, c: number) => number>;

export type RangeUnit = 'thread' | 'warp' | 'block';

/** A `grid` range: how many items it has, if the arguments tell, and who takes one. */
export interface GridStrideRange {
  readonly unit: RangeUnit;
  readonly length?: HostExpression;
  /** Set if it is inside another loop. It is a `frontier` if that loop loads its length from memory. */
  readonly repetition?: 'fixed' | 'frontier';
  /** Set for a `fixed` range in which a global address depends on a value that the same iteration loads. */
  readonly hasGather?: boolean;
}

/** An array that the launch sizes, in dynamic shared memory or after the control block. */
export interface DynamicArray {
  /** The parameter that takes its byte offset. The next one takes its length. */
  readonly parameter: number;
  readonly elementBytes: number;
  readonly length: HostExpression;
  /** Set for a scratch array that the kernel writes before it reads, and that therefore need not be zeroed. */
  readonly isUninitialized?: boolean;
}

/** Describes a kernel that has a second version for large launches. Either version is correct for any launch. */
export interface LargeLaunch {
  /** The second version is faster from about this many iterations of a range. */
  readonly minLength: number;
  /** Set in the second version if each thread runs this many consecutive iterations at a time. */
  readonly vectorLength?: number;
  /** Set in the second version if each block ends by adding its table of atomic updates to global memory. */
  readonly aggregatesAtomics?: boolean;
}

export interface Manifest {
  readonly name: string;
  readonly entry: string;
  readonly parameters: readonly Parameter[];
  readonly parameterBytes: number;
  /** The sizes of the two blocks in `launch-blocks.ts`. */
  readonly controlBytes: number;
  readonly reportBytes: number;
  /** How much of the control block, at its end, is scratch memory. */
  readonly scratchBytes: number;
  readonly sites: readonly Site[];
  /** One for each `return`. The report block says which one thread 0 took. */
  readonly results: readonly Layout[];
  /** The arguments of each `console.log`, and where and how its lines are stored in the report block. */
  readonly log?: {
    readonly formats: readonly Layout[];
    readonly offset: number;
    readonly lineBytes: number;
    readonly capacity: number;
  };
  /** The places that record, if it was compiled for a trace. */
  readonly traceSites?: readonly TraceSite[];
  /** The block that it was compiled for. Without one, any block along x alone will do. */
  readonly threadsPerBlock?: Dim3;
  /** How many axes of the grid may be longer than 1. */
  readonly gridAxes: number;
  readonly spreads: readonly GridStrideRange[];
  readonly largeLaunch?: LargeLaunch;
  readonly staticSharedBytes: number;
  readonly dynamicShared: readonly DynamicArray[];
  readonly dynamicScratch: readonly DynamicArray[];
  /** Its blocks wait for each other. */
  readonly resident: boolean;
  /** They do so inside a loop, so a small launch is quicker in one block. */
  readonly meetsInLoop?: boolean;
  /** A range stores in transposed order, which is fastest with one thread for each index. */
  readonly transposes?: boolean;
  /** It finds the blocks that are alive together by itself, and so needs no cooperative launch. */
  readonly discovers: boolean;
  /** The oldest GPU that can run it: 70 for sm_70. */
  readonly computeCapability: number;
}
