// Hooks `require`. Other loaders, such as tsx, replace the CommonJS loader, which bypasses the import hooks.
import Module from 'node:module';
import { COMPILED_EXTENSIONS, readSource } from '../files.js';
import { detectModuleFormat, type ModuleFormat } from '../modules/module-format.js';
import { emitForNode, openForNode } from './node-source.js';
import { resolveSpecifier } from '../modules/resolve.js';

interface CommonJsModule extends Module {
  _compile: (this: CommonJsModule, code: string, file: string, format?: ModuleFormat) => unknown;
}

/** The undocumented part of the CommonJS loader that every `require` hook uses. */
interface CommonJsLoader {
  readonly prototype: CommonJsModule;
  readonly _extensions: Record<string, (module: CommonJsModule, file: string) => unknown>;
  _resolveFilename: (specifier: string, parent: Module | null | undefined, ...rest: unknown[]) => string;
}

export function hookRequire(): void {
  const loader = Module as unknown as CommonJsLoader;

  const resolveFilename = loader._resolveFilename.bind(loader);
  // A `#` specifier is left to the resolve hook, which is told the process's export conditions.
  loader._resolveFilename = (specifier, parent, ...rest) =>
    resolveFilename(
      parent?.filename && !specifier.startsWith('#')
        ? resolveSpecifier(specifier, parent.filename, ['require'])
        : specifier,
      parent,
      ...rest,
    );

  for (const extension of Object.keys(COMPILED_EXTENSIONS)) {
    loader._extensions[extension] ??= (module, file) => module._compile(readSource(file), file);
  }

  // Every loader calls `_compile`, so the order in which they were registered does not matter.
  const compile = loader.prototype._compile;
  loader.prototype._compile = function (code, file, givenFormat) {
    const transform = openForNode(file);
    if (!transform) return compile.call(this, code, file, givenFormat);
    // Node passes an entry point that is an ES module on to `import`. Any other module must run synchronously.
    const format = this.id === '.' ? detectModuleFormat(file, transform.text, true) : 'commonjs';
    return compile.call(this, format === 'module' ? '' : emitForNode(transform, format), file, format);
  };
}
