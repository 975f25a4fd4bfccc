// Resolves an import as TypeScript does: `./x.js` may be `./x.ts`, the extension may be left out, and `paths` applies.
import { realpathSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, extname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  DECLARATION_FILE,
  getSourceExtensions,
  isDependency,
  isFile,
  isExternalScript,
  needsCompiling,
} from '../files.js';
import { resolveSubpathImport } from './package-resolver.js';
import { matchPaths } from './tsconfig.js';

const IMPLIED_EXTENSIONS = ['.ts', '.tsx', '.js', '.jsx'];

/**
 * Returns a specifier by which Node finds the file that `specifier` names in `importer`, under the export
 * `conditions`. One that names no source file, such as a package's, is returned as it is.
 */
export function resolveSpecifier(specifier: string, importer: string, conditions: readonly string[]): string {
  const isUserFile = isExternalScript(importer) && (needsCompiling(importer) || !isDependency(importer));
  if (!isUserFile || isBuiltin(specifier)) return specifier;
  if (specifier.startsWith('file:') || isAbsolute(specifier) || /^\.\.?(?:\/|$)/.test(specifier)) {
    return completePath(specifier, importer) ?? specifier;
  }
  const path = resolveAlias(specifier, importer, conditions);
  if (path === undefined) return specifier;
  return conditions.includes('require') ? path : pathToFileURL(path).href;
}

/** Returns the real path of the TypeScript file that the relative `specifier` names in `importer`, if there is one. */
export function findRelativeSource(specifier: string, importer: string): string | undefined {
  const completed = specifier.startsWith('.') ? completePath(specifier, importer) : undefined;
  return completed && needsCompiling(completed)
    ? realpathSync(resolve(dirname(importer), completed))
    : undefined;
}

/** Resolves `specifier` through `paths` in tsconfig.json, and then through `imports` in package.json. */
function resolveAlias(
  specifier: string,
  importer: string,
  conditions: readonly string[],
): string | undefined {
  // A mapping to declarations, or into a package, only tells tsc where the types are.
  const mapped = matchPaths(specifier, importer)
    .map((candidate) => completePath(candidate, importer))
    .find((path) => path !== undefined && !DECLARATION_FILE.test(path) && !isDependency(path));
  if (mapped !== undefined || !specifier.startsWith('#')) return mapped;
  const path = resolveSubpathImport(specifier, importer, conditions);
  return path === undefined || isDependency(path) ? undefined : completePath(path, importer);
}

/** Returns `specifier`, a path or a file URL, with the name of an existing file spelled out. */
function completePath(specifier: string, importer: string): string | undefined {
  const isCompiled = needsCompiling(importer);
  const isUrl = specifier.startsWith('file:');
  const extension = extname(specifier);
  const sources = getSourceExtensions(extension).map(
    (source) => specifier.slice(0, -extension.length) + source,
  );
  const directory = specifier.replace(/\/?$/, '/');
  const stems = /(?:^|\/)\.{0,2}$/.test(specifier) ? [`${directory}index`] : [specifier, `${directory}index`];
  const candidates = [
    // For a TypeScript importer, a `.js` file beside its `.ts` source is probably stale output.
    ...(isCompiled ? [...sources, specifier] : [specifier, ...sources]),
    ...stems.flatMap((stem) => IMPLIED_EXTENSIONS.map((implied) => stem + implied)),
  ];
  const toFilePath = (candidate: string): string =>
    isUrl ? fileURLToPath(candidate) : resolve(dirname(importer), candidate);
  return candidates.find((candidate) => isFile(toFilePath(candidate)));
}
