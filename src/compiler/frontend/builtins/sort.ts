// `sort`. JavaScript sorts a copy, so a comparator that reads the receiver sees its original elements.
import { isSameValue, type Instruction } from '../../ir/ir.js';
import { flattenInstructions } from '../../ir/walk.js';
import type { LoweringContext } from '../context.js';
import { getElements, setMember } from '../semantics/members.js';
import { describeLibraryAccess } from '../semantics/memory.js';
import {
  createConstant,
  isUndefined,
  UNDEFINED,
  type AbstractValue,
  type ArrayValue,
  type Builtin,
} from '../values/abstract-values.js';

function isLoadFrom(instruction: Instruction, array: ArrayValue): boolean {
  const address = instruction.kind === 'load' ? instruction.args[0].definition : undefined;
  return (
    address?.op === 'elementAddress' &&
    isSameValue(address.args[0], array.base) &&
    isSameValue(address.args[2], array.length)
  );
}

/** Wraps `comparator` so that it is rejected if it reads `array`, which is sorted in place for lack of memory for a copy. */
function guardComparator(context: LoweringContext, comparator: AbstractValue, array: ArrayValue): Builtin {
  return {
    kind: 'builtin',
    call(args) {
      const instructionCount = context.body.length;
      const result = context.callValue(comparator, args, undefined, 'The comparator');
      if (!flattenInstructions(context.body.slice(instructionCount)).some((each) => isLoadFrom(each, array)))
        return result;
      throw context.createError(
        'The comparator reads the typed array that is being sorted in place.',
        'Read those elements into variables, or copy the array, before the call of sort.',
      );
    },
  };
}

export function lowerSort(
  context: LoweringContext,
  receiver: AbstractValue,
  [comparator = UNDEFINED]: AbstractValue[],
): AbstractValue {
  const { sort } = context.options.prelude.arrayMethods;
  if (receiver.kind === 'array' && !isUndefined(comparator))
    return context.callHostFunction(sort, [receiver, guardComparator(context, comparator, receiver)]);
  if (receiver.kind !== 'record') return context.callHostFunction(sort, [receiver, comparator]);
  const copy = context.bindings.createTuple(getElements(context, receiver));
  context.callHostFunction(sort, [copy, comparator]);
  for (const [index, element] of getElements(context, copy).entries())
    setMember(context, receiver, createConstant(index), element, describeLibraryAccess(receiver));
  return receiver;
}
