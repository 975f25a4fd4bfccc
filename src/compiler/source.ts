// Parses a transformed file once, and converts offsets in it to positions.
import {
  parseSync,
  type ArrowFunctionExpression,
  type Class,
  type Function as FunctionDeclaration,
  type Node,
  type Program,
} from 'oxc-parser';
import type { SourceModule, SourcePosition } from '../abi/device-function.js';
import { CompileError } from '../abi/errors.js';
import type { CallFrame } from '../abi/manifest.js';
import { getChildNodes } from '../abi/type-syntax.js';

export type FunctionNode = FunctionDeclaration | ArrowFunctionExpression;

const parsed = new WeakMap<SourceModule, SourceFile>();

export class SourceFile {
  readonly functions = new Map<number, FunctionNode>();
  readonly classes = new Map<number, Class>();
  /** The name of the variable that is initialized with `kernel(fn)`, by the start offset of `fn`. */
  readonly kernelNames = new Map<number, string>();
  readonly program: Program;
  readonly #lineStarts = [0];

  static fromModule(module: SourceModule): SourceFile {
    return parsed.getOrInsertComputed(module, () => new SourceFile(module));
  }

  constructor(readonly module: SourceModule) {
    this.program = parseSync(module.file, module.text).program;
    // oxc-parser's `Visitor` takes longer to load than this takes to run.
    const pending: Node[] = [this.program];
    for (let node: Node | undefined; (node = pending.pop());) {
      this.#recordNode(node);
      for (const child of getChildNodes(node).toReversed()) pending.push(child);
    }
    for (const { 0: end, index } of module.text.matchAll(/\r\n|[\n\r\u2028\u2029]/g)) {
      this.#lineStarts.push(index + end.length);
    }
  }

  #recordNode(node: Node): void {
    switch (node.type) {
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        return void this.functions.set(node.start, node);
      case 'ClassDeclaration':
      case 'ClassExpression':
        return void this.classes.set(node.start, node);
      case 'VariableDeclarator':
        if (node.id.type === 'Identifier') this.#recordKernelName(node.id.name, node.init);
    }
  }

  #recordKernelName(name: string, node: Node | null): void {
    if (node?.type !== 'CallExpression') return;
    if (node.arguments.length > 0) this.kernelNames.set(node.arguments[0].start, name);
    if (node.callee.type === 'MemberExpression') this.#recordKernelName(name, node.callee.object);
  }

  /** Returns the name of the innermost named function around `inner`, such as a factory that returns a kernel. */
  findEnclosingFunctionName(inner: Node): string | undefined {
    const enclosing = [...this.functions.values()].findLast(
      ({ id, start, end }) => id && start < inner.start && end >= inner.end,
    );
    return enclosing?.id?.name;
  }

  getNodeText(node: Node): string {
    return this.module.text.slice(node.start, node.end).replaceAll(/\s*\n\s*/g, ' ');
  }

  getPosition(offset: number): SourcePosition {
    let [low, high] = [0, this.#lineStarts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#lineStarts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.module.file, line: low + 1, column: offset - this.#lineStarts[low] + 1 };
  }
}

/** A location in the user's code, with the calls that led there. Library code uses the location of its caller. */
export interface SourceLocation {
  readonly file: SourceFile;
  readonly offset: number;
  readonly function: string;
  readonly caller: SourceLocation | undefined;
}

export function getCallFrames(location: SourceLocation): CallFrame[] {
  const calls: CallFrame[] = [];
  for (let frame: SourceLocation | undefined = location; frame; frame = frame.caller) {
    calls.push({ function: frame.function, ...frame.file.getPosition(frame.offset) });
  }
  return calls;
}

export function createCompileError(location: SourceLocation, problem: string, fix: string): CompileError {
  return new CompileError(problem, fix, getCallFrames(location), location.file.module.text);
}
