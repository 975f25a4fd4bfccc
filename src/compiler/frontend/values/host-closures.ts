// Creates closures for the host's transformed functions.
import { getSourcePosition } from '../../../abi/code-frame.js';
import { getFunctionSource, type FunctionSource } from '../../../abi/device-function.js';
import { CompileError } from '../../../abi/errors.js';
import { isStackOverflow } from '../../../abi/stack-overflow.js';
import { NESTING_FIX } from '../nesting.js';
import type { Closure, Scope } from './abstract-values.js';
import { LexicalScope } from './scope.js';

/**
 * Creates the outermost scope of the function `source`. The first such scope of a file traverses its whole syntax
 * tree.
 */
export function createOuterScope(source: FunctionSource, name: string): Scope {
  try {
    return new LexicalScope(source);
  } catch (error) {
    if (!isStackOverflow(error)) throw error;
    const { file, text } = source.module;
    const position = { function: name, ...getSourcePosition(file, text, source.start) };
    throw new CompileError(
      'An expression in this file is too long or nested too deeply.',
      NESTING_FIX,
      [position],
      text,
    );
  }
}

export function getHostClosure(hostFunction: object): Closure | undefined {
  const source = getFunctionSource(hostFunction);
  if (!source) return undefined;
  const hostName = (hostFunction as { name: string }).name || 'a callback';
  const scope = createOuterScope(source, hostName);
  const node = scope.file.functions.get(source.start)!;
  const name = node.id?.name ?? hostName;
  return { kind: 'closure', creationIndex: -1, name, node, scope };
}
