// The stack of calls that are being inlined.
import type { CallExpression, Node } from 'oxc-parser';
import type { FunctionNode, SourceFile, SourceLocation } from '../../source.js';
import type { AbstractValue } from '../values/abstract-values.js';
import type { Join } from './joins.js';

export interface JumpTarget {
  readonly labels: readonly string[];
  readonly kind: 'loop' | 'switch' | 'block' | 'optional chain';
  readonly exit: Join;
  readonly next?: Join;
}

/** One inlined call. */
export interface InlineFrame {
  readonly name: string;
  readonly node: FunctionNode;
  readonly file: SourceFile;
  readonly caller?: InlineFrame;
  readonly calledAt?: SourceLocation;
  readonly targets: JumpTarget[];
  /** The call expression of this function that was most recently entered. */
  currentCall?: CallExpression;
  /** Lowers a `return` of `result`, which ends the current path. */
  readonly emitReturn: (result: AbstractValue) => never;
}

export class CallStack {
  /** The innermost call. It is set before the kernel's body is lowered. */
  frame!: InlineFrame;
  /** The number of calls that have been inlined into the kernel so far. */
  inlinedCallCount = 0;
  /** Whether a call of `withoutChecks` is open. */
  omitsChecks = false;

  get isInLibrary(): boolean {
    return this.frame.file.module.library === true;
  }

  /** Returns the source text of `node`, which belongs to the innermost function. */
  getNodeText(node: Node): string {
    return this.frame.file.getNodeText(node);
  }

  /** Returns the location of `node`. Unless `includesLibrary` is set, library code is located at the user's call. */
  getLocation(node: Node, includesLibrary = false): SourceLocation {
    const { file, name, calledAt } = this.frame;
    if (this.isInLibrary && calledAt && !includesLibrary) return calledAt;
    return { file, offset: node.start, function: name, caller: calledAt };
  }
}
