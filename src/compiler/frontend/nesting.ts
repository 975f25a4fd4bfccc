// The limit on nesting, which protects the compiler's own call stack.
import type { CompileError } from '../../abi/errors.js';
import { createCompileError, type SourceLocation } from '../source.js';

/** The maximum nesting depth of branches, loops and inlined calls. The later passes recurse through each level. */
export const MAX_OPEN_JOINS = 512;

export const NESTING_FIX =
  'Split it into statements, use early returns, or move repeated cases into a loop over a table.';

export function createNestingError(location: SourceLocation): CompileError {
  return createCompileError(location, 'This code is nested too deeply.', NESTING_FIX);
}
