// Lexical scopes inside device functions. A name that no scope declares is captured from the host.
import type { FunctionSource } from '../../../abi/device-function.js';
import { SourceFile } from '../../source.js';

export class LexicalScope<Binding> {
  readonly bindings = new Map<string, Binding>();
  readonly file: SourceFile;

  constructor(
    /** The transformed function that encloses this scope. */
    readonly source: FunctionSource,
    readonly parent?: LexicalScope<Binding>,
  ) {
    this.file = parent?.file ?? SourceFile.fromModule(source.module);
  }

  createChild(): LexicalScope<Binding> {
    return new LexicalScope(this.source, this);
  }

  findBinding(name: string): Binding | undefined {
    return this.bindings.get(name) ?? this.parent?.findBinding(name);
  }
}
