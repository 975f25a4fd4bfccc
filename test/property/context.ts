// The names that are in scope at one point of a generated program.
import type { ArrayType } from '../../src/abi/scalars.js';
import type { Choices } from './choices.js';
import type { Type } from './values.js';

/** A variable, or a field such as `p.x`. */
export interface Variable {
  readonly name: string;
  readonly type: Type;
  readonly isMutable?: boolean;
}

export interface ArrayVariable {
  readonly name: string;
  readonly type: ArrayType;
  readonly isWritable: boolean;
  /** Whether it is a `let`, and so can be swapped with another array. */
  readonly isSwappable?: boolean;
}

export interface Field {
  readonly key: string;
  readonly type: Type;
  /** Whether reading it may give `undefined`. */
  readonly isOptional: boolean;
  /** Whether a spread copies it, which excludes a missing field and an inherited getter. */
  readonly isOwn: boolean;
  /** Whether the object's type lists it. Otherwise only spreads and enumeration read it. */
  readonly isDeclared: boolean;
}

export interface ObjectVariable {
  readonly name: string;
  readonly fields: readonly Field[];
}

export type FloatType = 'f32' | 'f64';

export interface Helper {
  readonly name: string;
  readonly parameters: readonly Type[];
  readonly result: Type;
}

/** The types of the fields of the module's classes, and of their methods' parameter and result. */
export interface ClassHierarchy {
  readonly fields: readonly Type[];
  readonly parameter: Type;
  readonly result: Type;
}

export interface Context {
  readonly choose: Choices;
  /** Returns an unused name that starts with `prefix`. */
  readonly createName: (prefix: string) => string;
  readonly variables: Variable[];
  /** The counters of the enclosing loops, which their bodies must not assign. */
  readonly counters: string[];
  readonly arrays: ArrayVariable[];
  readonly objects: ObjectVariable[];
  /** Maps each type name to the type that it resolves to. For `Box`, that is the type of its field. */
  readonly types: Map<string, FloatType>;
  readonly helpers: Helper[];
  /** Set in the kernel. */
  readonly classes?: ClassHierarchy;
  /** Generators of the `break`, `continue` and `return` statements that are valid here. */
  readonly jumps: ((context: Context) => string)[];
  /** False in a module-level helper, where the kernel's parameters are out of scope. */
  readonly isInKernel: boolean;
  readonly loopDepth: number;
}

/** Returns a copy of `context` for a nested block, so that the block's declarations do not escape it. */
export function createInnerContext(context: Context, changes: Partial<Context> = {}): Context {
  const { variables, counters, arrays, objects, types, helpers, jumps } = context;
  return {
    ...context,
    variables: [...variables],
    counters: [...counters],
    arrays: [...arrays],
    objects: [...objects],
    types: new Map(types),
    helpers: [...helpers],
    jumps: [...jumps],
    ...changes,
  };
}

export function pickType({ choose }: Context): Type {
  return choose.pickWord(
    'integer integer integer integer integer number number f32 bigint bigint boolean',
  ) as Type;
}
