// Transforms a snippet and runs it in this process.
import { compileFunction } from 'node:vm';
import { getFunctionSource, type FunctionSource } from '../../src/abi/device-function.js';
import { FileTransform } from '../../src/transform/transform.js';

export const IMPORT_KERNEL = "import { kernel } from 'warpstep';\n";

export function isTransformed(text: string, file = '/app.ts'): boolean {
  return new FileTransform(file, text).tagDeviceFunctions();
}

/** Returns the exports of `text`. Each module that it imports has a `kernel` that returns its argument. */
export function evaluateModule<Exports = Record<string, () => unknown>>(
  text: string,
  file = '/app.ts',
): Exports {
  const transform = new FileTransform(file, text);
  transform.tagDeviceFunctions();
  const module = { exports: {} as Exports };
  const require = () => ({ kernel: (fn: unknown) => fn, imported: 7 });
  compileFunction(transform.emitCode({ format: 'cjs' }).code, ['module', 'require'])(module, require);
  return module.exports;
}

export function getRecord(fn: object): FunctionSource {
  const record = getFunctionSource(fn);
  if (!record) throw new Error('The function has no record.');
  return record;
}

/** Returns the source text from the start offset in the record of `fn`. */
export function getTextFromRecord(fn: object): string {
  const { module, start } = getRecord(fn);
  return module.text.slice(start);
}
