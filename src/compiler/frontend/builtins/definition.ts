// The form in which builtins are defined, before the registry binds them to a kernel's context.
import type { LoweringContext } from '../context.js';
import type { AbstractValue, Builtin } from '../values/abstract-values.js';

export type BuiltinFunction = (context: LoweringContext, args: AbstractValue[]) => AbstractValue;

export interface BuiltinDefinition extends Omit<Builtin, 'kind' | 'call' | 'isGlobal'> {
  readonly call: BuiltinFunction;
}
