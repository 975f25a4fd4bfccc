// The errors for a value of the wrong type. Each hint follows from what the value is, and from who passed it.
import type { CompileError } from '../../../abi/errors.js';
import type { LoweringContext } from '../context.js';
import { getTypeofName, isNullish, type AbstractValue } from '../values/abstract-values.js';
import { describeValue } from '../values/describe.js';

/** Returns the callee as the user spelled it, if library code is being lowered for a call in the user's code. */
export function findLibraryCallee({ callStack }: LoweringContext): string | undefined {
  let { frame } = callStack;
  if (!callStack.isInLibrary) return undefined;
  while (frame.caller?.file.module.library) frame = frame.caller;
  const call = frame.caller?.currentCall;
  // A getter or an operator also enters the library, and leaves an earlier call in `currentCall`.
  return call && call.start === frame.calledAt?.offset
    ? frame.caller!.file.getNodeText(call.callee)
    : undefined;
}

/** Returns the hint for `value`, which is invalid where it is used. `fix` applies unless it is `undefined` or `null`. */
export function suggestFix(context: LoweringContext, value: AbstractValue, fix: string): string {
  const callee = findLibraryCallee(context);
  if (!isNullish(value)) return callee ? `Check the arguments of ${callee}. ${fix}` : fix;
  return callee
    ? `Check that no argument or option of ${callee} is missing or misspelled, and that each callback returns a value.`
    : 'Check that the name is spelled correctly, and that the value has been assigned, passed or returned.';
}

/** Returns how to get a number, a bigint or a boolean from `value`, which is none of those. */
function suggestScalar(value: AbstractValue): string {
  if (value.kind === 'optional') return 'Give it a default with ??.';
  if (value.kind === 'array') return 'Use one element, as in array[i], or the length of the array.';
  if (value.kind === 'range') return 'Loop over its indices with for...of.';
  if (getTypeofName(value) === 'function') return 'Call the function, and use its result.';
  if (getTypeofName(value) === 'string')
    return 'A string can only be tested for equality, used as a key or printed. Use a number, such as an enum.';
  const isTuple =
    value.kind === 'record' ? value.isTuple : value.kind === 'constant' && Array.isArray(value.value);
  return isTuple ? 'Use one of its elements.' : 'Use one of its fields.';
}

/** Creates the error for `value`, where `expected`, such as `'A number'`, is required. */
export function createTypeError(
  context: LoweringContext,
  expected: string,
  value: AbstractValue,
  fix = suggestScalar(value),
): CompileError {
  return context.createError(
    `${expected} is expected here, but this is ${describeValue(value)}.`,
    suggestFix(context, value, fix),
  );
}

/** Rejects a call of `value` or of its method if it is a `Kernel`, which only the host can launch. */
export function assertNotKernel(context: LoweringContext, value: AbstractValue | undefined): void {
  if (value?.kind !== 'constant' || !('getSpecializedPtx' in Object(value.value))) return;
  throw context.createError(
    'A kernel cannot call or launch another kernel.',
    'Move the shared code into a plain function, and call that from both.',
  );
}

/** Creates the error for a call of `callee`, which is no function. `spelling` is its source text. */
export function createNotCallableError(
  context: LoweringContext,
  callee: AbstractValue,
  spelling: string,
): CompileError {
  // The user did not write `spelling`.
  if (context.callStack.isInLibrary)
    return createTypeError(
      context,
      'A function',
      callee,
      'Pass a function, such as () => ..., and not its result.',
    );
  return context.createError(
    `${spelling} is ${describeValue(callee)}, not a function.`,
    isNullish(callee)
      ? 'Check the name and its import.'
      : callee.kind === 'array'
        ? 'Index it with square brackets.'
        : 'Use it without the parentheses of a call.',
  );
}
