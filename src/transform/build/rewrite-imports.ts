// Rewrites a file's imports and worker paths to the names of the built files, since Node needs exact names.
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type { Node } from 'oxc-parser';
import { COMPILED_EXTENSIONS, DECLARATION_FILE, isFile, isInsideDirectory } from '../files.js';
import type { ModuleFormat } from '../modules/module-format.js';
import { resolveSpecifier } from '../modules/resolve.js';
import { parseFile, walkProgram } from '../syntax.js';
import type { FileTransform } from '../transform.js';

const RESOLVING_FUNCTIONS = new Set(['require', 'require.resolve', 'import.meta.resolve']);
const PATH_FUNCTION = /^(?:\w+\.)?(?:join|resolve)$/;
const DIRECTORY_NAMES = new Set(['__dirname', 'import.meta.dirname']);

/** Returns `path` with the extension that it has once compiled. */
export function getCompiledName(path: string): string {
  const extension = extname(path);
  return extension in COMPILED_EXTENSIONS
    ? path.slice(0, -extension.length) + COMPILED_EXTENSIONS[extension]
    : path;
}

/** Rewrites each import, and each path relative to the file, that names a script in `sourceDirectory`. */
export function rewriteImports(
  { file, text, edits }: FileTransform,
  sourceDirectory: string,
  format: ModuleFormat,
): void {
  const replaceString = (node: Node | null | undefined, getReplacement: (value: string) => string): void => {
    const value = node && getStringValue(node);
    const replacement = typeof value === 'string' ? getReplacement(value) : value;
    if (node && replacement !== value) edits.update(node.start, node.end, JSON.stringify(replacement));
  };

  function rewriteSpecifier(specifier: string, isRequired: boolean): string {
    const resolved = resolveSpecifier(specifier, file, ['node', isRequired ? 'require' : 'import']);
    if (specifier.startsWith('.')) return getCompiledName(resolved);
    // What an alias names outside the sources is not part of the output, so that is left to Node.
    const path = resolved !== specifier && resolved.startsWith('file:') ? fileURLToPath(resolved) : resolved;
    if (resolved === specifier || !isInsideDirectory(sourceDirectory, path)) return specifier;
    return getCompiledName(
      relative(dirname(file), path)
        .replaceAll(sep, '/')
        .replace(/^(?!\.\.\/)/, './'),
    );
  }

  function rewritePath(last: string, path: string): string {
    return isInsideDirectory(sourceDirectory, path) && isFile(path) && !DECLARATION_FILE.test(path)
      ? getCompiledName(last)
      : last;
  }

  walkProgram(parseFile(file, text).program, {
    enter(node) {
      if ('source' in node) {
        const isRequired = format === 'commonjs' && node.type !== 'ImportExpression';
        replaceString(node.source, (value) => rewriteSpecifier(value, isRequired));
      } else if (node.type === 'TSExternalModuleReference') {
        replaceString(node.expression, (value) => rewriteSpecifier(value, true));
      } else if (node.type === 'CallExpression' || node.type === 'NewExpression') {
        const getCode = (part: Node | undefined): string => (part ? text.slice(part.start, part.end) : '');
        const [first, ...rest] = node.arguments;
        const callee = getCode(node.callee);
        if (RESOLVING_FUNCTIONS.has(callee)) {
          replaceString(first, (value) => rewriteSpecifier(value, callee.startsWith('require')));
        } else if (callee === 'URL' && getCode(rest[0]) === 'import.meta.url') {
          replaceString(first, (value) => rewritePath(value, resolve(dirname(file), unescape(value))));
        } else if (PATH_FUNCTION.test(callee) && DIRECTORY_NAMES.has(getCode(first))) {
          const parts = rest.map(getStringValue);
          if (!parts.every((part) => part !== undefined)) return;
          replaceString(rest.at(-1), (value) => rewritePath(value, join(dirname(file), ...parts)));
        }
      }
    },
  });
}

function getStringValue(node: Node): string | undefined {
  if (node.type === 'TemplateLiteral' && node.expressions.length === 0)
    return node.quasis[0].value.cooked ?? undefined;
  return node.type === 'Literal' && typeof node.value === 'string' ? node.value : undefined;
}
