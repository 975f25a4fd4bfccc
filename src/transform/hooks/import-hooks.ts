// The `resolve` and `load` hooks for `module.registerHooks`.
import type { LoadHookSync, ResolveHookSync } from 'node:module';
import { fileURLToPath } from 'node:url';
import { detectModuleFormat } from '../modules/module-format.js';
import { emitForNode, openForNode } from './node-source.js';
import { resolveSpecifier } from '../modules/resolve.js';

let entryUrl: string | undefined;

export const resolveImport: ResolveHookSync = (specifier, context, next) => {
  if (!context.parentURL) entryUrl = specifier;
  // An entry point has no importing file, and a worker's may be named `.js` for its `.ts` source.
  const isEntry = !context.parentURL || context.parentURL.endsWith('/');
  const importer = toFilePath(isEntry ? specifier : context.parentURL);
  return next(importer ? resolveSpecifier(specifier, importer, context.conditions) : specifier, context);
};

export const loadImport: LoadHookSync = (url, context, next) => {
  const file = toFilePath(url);
  const isRequired = context.conditions.includes('require');
  const transform = file && !isRequired ? openForNode(file) : undefined;
  if (!transform) return next(url, context);
  const format = detectModuleFormat(transform.file, transform.text, url === entryUrl);
  const source = emitForNode(transform, format);
  // Without `responseURL`, tsx treats CommonJS that was compiled from TypeScript as an ES module.
  const output = { format, responseURL: url, shortCircuit: true };
  return { ...output, source: format === 'module' ? source : delegateToRequire(source) };
};

/**
 * In early releases of Node 26, CommonJS that comes from an import hook gets an incomplete `require`. The returned code
 * therefore reloads the module through the CommonJS loader, and Node only scans `source` for export names.
 */
function delegateToRequire(source: string): string {
  return `module.load(__filename); return;\n${source.replace(/^#!/, '//')}`;
}

function toFilePath(url: string | undefined): string | undefined {
  return url?.startsWith('file:') ? fileURLToPath(url) : undefined;
}
