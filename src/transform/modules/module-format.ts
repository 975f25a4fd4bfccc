// Decides whether a file is an ES module or CommonJS.
import { dirname } from 'node:path';
import type { Node, ParseResult } from 'oxc-parser';
import { analyzeCaptures } from '../tagging/captures.js';
import { findPackageScope } from './package-scope.js';
import { isFunction, parseFile, walkProgram } from '../syntax.js';
import { getCompilerOptions } from './tsconfig.js';

export type ModuleFormat = 'module' | 'commonjs';

const COMMONJS_GLOBALS = new Set(['require', 'module', 'exports', '__dirname', '__filename']);

/**
 * Returns the format in which to run `file`, whose content is `text`. Outside a `"type": "module"` package, TypeScript
 * uses `import` for either format, so the syntax decides unless the file uses a feature of only one format. `isEntry`
 * is true for the program's entry point.
 */
export function detectModuleFormat(file: string, text: string, isEntry: boolean): ModuleFormat {
  const declared = getExtensionFormat(file);
  if (declared) return declared;
  if (findPackageScope(dirname(file)).type === 'module') return 'module';
  const parsed = parseFile(file, text);
  if (needsEsm(parsed)) return 'module';
  // Every file that a CommonJS entry point requires is CommonJS too, so a tsc project behaves as tsc's output would.
  if (isEntry && /^(?:commonjs|node)/i.test(getCompilerOptions(file).module ?? '')) return 'commonjs';
  return parsed.module.hasModuleSyntax && !needsCommonJs(parsed) ? 'module' : 'commonjs';
}

export function getExtensionFormat(file: string): ModuleFormat | undefined {
  if (/\.m[jt]s$/.test(file)) return 'module';
  return /\.c[jt]s$/.test(file) ? 'commonjs' : undefined;
}

/** Whether the parsed file has `import.meta` or a top-level `await`. */
export function needsEsm({ program, module }: ParseResult): boolean {
  let found = module.importMetas.length > 0;
  walkProgram(program, {
    enter(node) {
      if (isFunction(node)) this.skip();
      found ||= isAwaiting(node);
    },
  });
  return found;
}

function isAwaiting(node: Node): boolean {
  if (node.type === 'ForOfStatement') return node.await;
  return (
    node.type === 'AwaitExpression' || (node.type === 'VariableDeclaration' && node.kind === 'await using')
  );
}

function needsCommonJs({ program }: ParseResult): boolean {
  const globals = analyzeCaptures(program)(program).names;
  return globals.some((name) => COMMONJS_GLOBALS.has(name)) || program.body.some(isCommonJsStatement);
}

function isCommonJsStatement(node: Node): boolean {
  if (node.type === 'TSImportEqualsDeclaration')
    return node.moduleReference.type === 'TSExternalModuleReference';
  return node.type === 'TSExportAssignment';
}
