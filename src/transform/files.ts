// Classifies a file by its name and text, without parsing it.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PACKAGE_NAME, SOURCE_KEY } from '../abi/device-function.js';

export const SCRIPT_FILE = /\.(?:[cm]?[jt]s|[jt]sx)$/;
export const DECLARATION_FILE = /\.d\.[cm]?ts$/;

/** Maps each extension that Node cannot run to the extension of the compiled file. */
export const COMPILED_EXTENSIONS: Readonly<Record<string, string>> = {
  '.ts': '.js',
  '.tsx': '.js',
  '.jsx': '.js',
  '.mts': '.mjs',
  '.cts': '.cjs',
};

/** Returns the extensions of the sources that compile to `outputExtension`. */
export function getSourceExtensions(outputExtension: string): string[] {
  return Object.keys(COMPILED_EXTENSIONS).filter((source) => COMPILED_EXTENSIONS[source] === outputExtension);
}

/** The expression for the record's key in tagged code. Minifiers preserve it, so it also identifies such code. */
export const KEY_EXPRESSION = `globalThis.Symbol.for(${JSON.stringify(SOURCE_KEY)})`;

const OWN_DIRECTORY = fileURLToPath(new URL('..', import.meta.url));

/** Whether `file` has types or JSX to remove. */
export function needsCompiling(file: string): boolean {
  return /\.(?:[cm]?ts|[jt]sx)$/.test(file);
}

export function isDependency(file: string): boolean {
  return file.split(/[\\/]/).includes('node_modules');
}

/** Whether `file` is a script that loaders should transform. Warpstep's own code is built ahead of time. */
export function isExternalScript(file: string): boolean {
  return SCRIPT_FILE.test(file) && !file.replaceAll('/', sep).startsWith(OWN_DIRECTORY);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Whether `path` is `directory` or lies under it. */
export function isInsideDirectory(directory: string, path: string): boolean {
  return join(path, sep).startsWith(join(directory, sep));
}

export function readSource(file: string): string {
  return readFileSync(file, 'utf8').replace(/^\uFEFF/, '');
}

/** Whether `text`, the content of `file`, is worth parsing: it may have device functions and is not yet tagged. */
export function mayHaveDeviceFunctions(file: string, text: string): boolean {
  // Many packages have an unrelated `kernel` and are expensive to parse, so a dependency must name Warpstep.
  const mayUseWarpstep = text.includes(PACKAGE_NAME) || (!isDependency(file) && /\bkernel\b/.test(text));
  return (mayUseWarpstep || /['"]use gpu['"]/.test(text)) && !isTagged(text);
}

function isTagged(text: string): boolean {
  return ['"', "'", '`'].some((quote) => text.includes(KEY_EXPRESSION.replaceAll('"', quote)));
}
