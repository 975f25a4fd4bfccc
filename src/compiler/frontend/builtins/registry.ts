// Maps host functions and member names to the compiler's implementations of them.
import { getPrimitiveName } from '../../../abi/primitives.js';
import type { BuiltinRegistry, LoweringContext } from '../context.js';
import type { Builtin } from '../values/abstract-values.js';
import { findGlobalDefinition } from './globals.js';
import { findBuiltinMember, getArrayMethod, getTypedArrayMember } from './methods.js';
import { definePrimitive } from './primitives.js';

export function createBuiltinRegistry(context: LoweringContext): BuiltinRegistry {
  const bindFunction = (hostFunction: object): Builtin | undefined => {
    const primitiveName = getPrimitiveName(hostFunction);
    const definition = primitiveName ? definePrimitive(primitiveName) : findGlobalDefinition(hostFunction);
    return (
      definition && {
        ...definition,
        kind: 'builtin',
        isGlobal: !primitiveName,
        call: (args) => definition.call(context, args),
      }
    );
  };
  // A builtin's identity is its function's identity, so each is bound once.
  const functions = new Map<object, Builtin | undefined>();
  return {
    findFunction: (hostFunction) => functions.getOrInsertComputed(hostFunction, bindFunction),
    findMember: (object, name) => findBuiltinMember(context, object, name),
    getTypedArrayMember: (array, name) => getTypedArrayMember(context, array, name),
    getTupleMethod: (tuple, name) => getArrayMethod(context, tuple, name),
  };
}
