// The values that an expression can evaluate to during lowering. Only scalars, tags, and the address and length of
// an array exist at run time. Inlining resolves everything else.
import type { Annotation, RangeUnit } from '../../../abi/manifest.js';
import type { ArrayType, ScalarType } from '../../../abi/scalars.js';
import type { Space, Value } from '../../ir/ir.js';
import type { FunctionNode } from '../../source.js';
import type { LexicalScope } from './scope.js';
import type { UseContext } from './use-context.js';

/** A literal or a captured host value. A number adapts to the type of the other operand. */
export interface CompileTimeValue {
  readonly kind: 'constant';
  readonly value: unknown;
}

type Primitive = string | number | bigint | boolean | null | undefined;

/** `wide` is an integer `number` held in 64 bits, for arithmetic that mixes `i32` and `u32` or is about to wrap. */
export type NumberType = ScalarType | 'wide';

export interface Scalar {
  readonly kind: 'scalar';
  readonly type: NumberType;
  readonly value: Value;
  /** For `wide`: the magnitude is at most `2 ** bits`. */
  readonly bits?: number;
  /** The integer dividend and divisor, so that rounding the quotient can use integer division. */
  readonly quotient?: readonly [AbstractValue, AbstractValue];
  /** The `f32` factors, so that an addition can fuse with the multiplication. */
  readonly product?: readonly [Value, Value];
}

export interface ArrayValue {
  readonly kind: 'array';
  readonly space: Space;
  readonly element: ArrayType;
  readonly base: Value;
  readonly length: Value;
  /** Set for a captured table. */
  readonly readonly?: boolean;
  /** The source text that last referred to the array, for errors raised inside the library. */
  readonly name?: string;
}

/** The class of an instance. Each class has one such object. */
export interface InstanceType {
  readonly name: string;
  readonly prototype: object;
  /** The declared types of the fields, inherited ones included, by key. */
  readonly fieldAnnotations: ReadonlyMap<string, Annotation>;
}

/** An object, a tuple or an instance of a class. */
export interface RecordValue {
  readonly kind: 'record';
  readonly creationIndex: number;
  readonly isTuple: boolean;
  readonly fields: ReadonlyMap<string, Binding>;
  /**
   * Set if it was copied at a join or is such a copy. It is then read-only, because a write would not reach the other
   * object.
   */
  isCopied?: boolean;
  /** Set once a variable has held it. Later annotations then do not convert its fields. */
  isBound?: boolean;
  /** Set if it is part of a kernel argument. It is then read-only, because the host would not see a write. */
  readonly isArgument?: boolean;
  /** Its own keys in order, if they can differ from the keys of `fields`, which include inherited ones. See `key-order.ts`. */
  readonly keyOrder?: AbstractValue;
  readonly instanceType?: InstanceType;
  /** Set while its constructor is being lowered. Only then can it gain fields. */
  isUnderConstruction?: boolean;
}

export interface Closure {
  readonly kind: 'closure';
  readonly creationIndex: number;
  readonly name: string;
  readonly node: FunctionNode;
  readonly scope: Scope;
  /** Set if it replaces equivalent closures of several paths, and so has no identity to compare. */
  readonly isMerged?: boolean;
}

/** One axis of a range, with the indices `start..start+extent-1`. */
export interface RangeAxis {
  readonly start: Value;
  readonly extent: Value;
}

/** `start`, `end` and `step` describe this thread's row-major positions within `axes`. */
export interface RangeValue {
  readonly kind: 'range';
  readonly unit: RangeUnit;
  /** Whether it is a `grid.range`, which divides its indices among all threads of the launch. */
  readonly isGridRange: boolean;
  /** The same value for the ranges of one group: the grid, the block or the warp. */
  readonly group: unknown;
  readonly start: Value;
  readonly end: Value;
  readonly step: Value;
  readonly axes: readonly RangeAxis[];
  /** Whether it yields a tuple with an index for each axis, instead of a number. */
  readonly yieldsTuples: boolean;
}

/** A function that the compiler implements. */
export interface Builtin {
  readonly kind: 'builtin';
  /** The host function that it implements, if that has members of its own, as `Number` does. */
  readonly host?: object;
  /** Undefined if it is variadic. */
  readonly maxArguments?: number;
  /** Set for a pure function. Called under any other name, it is a callback and may ignore arguments. */
  readonly name?: string;
  /** How it uses its arguments. */
  readonly use?: UseContext;
  /** Whether it implements a JavaScript global, which is the same function on every path. */
  readonly isGlobal?: boolean;
  /** Set if a direct call is lowered from its syntax tree, without evaluating the arguments first. */
  readonly specialForm?: 'assert';
  readonly call: (args: AbstractValue[]) => AbstractValue;
}

/** A template literal with run-time values in it. */
export interface TextValue {
  readonly kind: 'text';
  readonly parts: readonly AbstractValue[];
  /** If set, the only part is a number that is formatted with `toFixed(digits)`. */
  readonly digits?: number;
}

/** The value of a binding whose types on merging paths are incompatible. Reading it is an error. */
export interface Conflict {
  readonly kind: 'conflict';
  readonly between: readonly [string, string];
  /** The subject of the error message, if that is not a variable. */
  readonly subject?: string;
}

/** A value that is present on some merging paths, and `undefined` or `null` on the others. */
export interface OptionalValue {
  readonly kind: 'optional';
  readonly isPresent: Value;
  /** Its IR values are zeros on the paths where it is absent. */
  readonly present: AbstractValue;
  readonly absent: AbstractValue;
}

/** A reference to one of several objects, selected by run-time indices. Unlike a copy, it is writable. */
export interface Alias {
  readonly kind: 'alias';
  /** Exactly one condition holds. */
  readonly targets: readonly (readonly [when: Value, record: RecordValue])[];
}

/** One of several constant strings, or of several functions. */
export interface Choice {
  readonly kind: 'choice';
  readonly tag: Value;
  readonly options: readonly AbstractValue[];
}

/** A field of an argument that the host cannot pass. It can be copied with its object, but not read. */
export interface Opaque {
  readonly kind: 'opaque';
  /** It is not among the argument's own keys, and so may be a method or a getter of its class. */
  readonly isInherited: boolean;
  /** The field's path from the parameter, such as `options.label`. */
  readonly name: string;
  readonly description: string;
}

export type AbstractValue =
  | Opaque
  | CompileTimeValue
  | Scalar
  | ArrayValue
  | RecordValue
  | Closure
  | RangeValue
  | Builtin
  | TextValue
  | Conflict
  | OptionalValue
  | Alias
  | Choice;

/** `'always'` is for a `let`. `'f32'` is for a `const` or a field, which keeps integers and constants. */
export type NumberConversion = 'always' | 'f32';

/** A variable or a field. */
export interface Binding {
  readonly creationIndex: number;
  /** Stays the same each time an enclosing loop is lowered again. */
  readonly key: string;
  /** Undefined until its declaration has run. */
  value: AbstractValue | undefined;
  annotation?: Annotation;
  readonly isConstant?: boolean;
  /** What a `number` in its annotation converts to `f64`. For a parameter it converts nothing. */
  numberConversion?: NumberConversion;
  /** Set for a `let` that starts as a constant number, or as absent without an annotation. It accumulates floats in `f64`. */
  startsFromConstant?: boolean;
}

export type Scope = LexicalScope<Binding>;

export function createConstant(value: unknown): CompileTimeValue {
  return { kind: 'constant', value };
}

export const UNDEFINED = createConstant(undefined);

export function createScalar(value: Value): Scalar {
  return { kind: 'scalar', type: value.type, value };
}

export function isUndefined(value: AbstractValue): boolean {
  return value.kind === 'constant' && value.value === undefined;
}

export function isNullish(value: AbstractValue): boolean {
  return value.kind === 'constant' && (value.value === undefined || value.value === null);
}

/** Whether `value` is a constant that the host can compare and print without running the user's code. */
export function isPrimitive(value: AbstractValue): value is CompileTimeValue & { value: Primitive } {
  return value.kind === 'constant' && Object(value.value) !== value.value && typeof value.value !== 'symbol';
}

/** Returns the result of JavaScript's `typeof` on `value`. */
export function getTypeofName(value: AbstractValue): string {
  switch (value.kind) {
    case 'constant':
      return typeof value.value;
    case 'scalar':
      if (value.type === 'bool') return 'boolean';
      return value.type === 'i64' || value.type === 'u64' ? 'bigint' : 'number';
    case 'closure':
    case 'builtin':
      return 'function';
    case 'text':
      return 'string';
    case 'choice':
      return getTypeofName(value.options[0]);
    default:
      return 'object';
  }
}

/** Returns the host value of `value`, which the caller expects to be a compile-time value. */
export function getConstantValue<T>(value: AbstractValue): T {
  return (value as CompileTimeValue).value as T;
}

/** Returns the number that `value` has at compile time, if any. */
export function getConstantNumber(value: AbstractValue): number | undefined {
  if (getTypeofName(value) !== 'number') return undefined;
  const constant = value.kind === 'scalar' ? value.value.constant : getConstantValue<number>(value);
  return constant === undefined ? undefined : Number(constant);
}
