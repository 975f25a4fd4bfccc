// Pauses Node's inspector when a simulated thread reaches a `debugger` statement.
import type { EntryPoint } from '../../abi/backend.js';
import type { Breakpoint } from '../../abi/breakpoint.js';

/** Whether this thread's inspector accepts connections, as after `--inspect` or `inspector.open()`. */
export function isInspectorOpen(): boolean {
  // An import would add to every start-up.
  return process.features.inspector && process.getBuiltinModule('node:inspector').url() !== undefined;
}

/**
 * Returns a function with the parameters `names`, whose only statement is a `debugger` at the position of `breakpoint`.
 * The rest of the file surrounds it as comments, so every client of the inspector shows the kernel's source.
 */
function compilePause({ functionName, position, sourceText }: Breakpoint, names: string[]): Function {
  const lines = sourceText
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .map((line, index) =>
      index + 1 === position.line ? `${' '.repeat(position.column - 1)}debugger;` : `// ${line}`,
    );
  // A later use keeps V8 from optimizing the parameters away.
  lines.push(`return [${names.join(', ')}];`);
  const pause = process
    .getBuiltinModule('node:vm')
    .compileFunction(lines.join('\n'), names, { filename: `${position.file} (kernel)` });
  return Object.defineProperty(pause, 'name', { value: functionName });
}

/** Returns the callback that pauses at each of `breakpoints`, by its index. */
export function createBreakpointHandler(breakpoints: readonly Breakpoint[]): EntryPoint['pauseAtBreakpoint'] {
  const pauses: Function[] = [];
  return (index, thread) => {
    const { variables } = breakpoints[index];
    const names = [...variables.keys()].filter((name) => name !== 'this');
    pauses[index] ??= compilePause(breakpoints[index], names);
    pauses[index].apply(
      variables.get('this')?.(thread),
      names.map((name) => variables.get(name)!(thread)),
    );
  };
}
