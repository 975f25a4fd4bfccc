// Maps an instruction, or a line of PTX, to a source position by the module's `.file` and `.loc` directives.
import type { SourcePosition } from '../abi/device-function.js';
import { blankCommentsAndStrings, STRING, unquoteString } from './lexer.js';
import type { Instruction, LocDirective, Module } from './syntax.js';

/** Matches the usual installation directories, and for a toolkit installed elsewhere, the names of its headers. */
const TOOLKIT_HEADERS = [
  /(^|\/)(targets\/[^/]+|cuda(-[\d.]+)?|cuda\/v[\d.]+|nvidia\/[^/]+|usr|gcc\/[^/]+\/[^/]+)\/(bin\/\.\.\/)?include\//i,
  /\/include\/(c\+\+|cccl|cooperative_groups|crt|cub|cuda|nv|thrust)[/.]/,
  /\/include\/(sm_\d+|cuda|device|vector)_\w+\.h(pp)?$/,
];

export function isToolkitHeader(file: string): boolean {
  const path = file.replaceAll('\\', '/');
  return TOOLKIT_HEADERS.some((pattern) => pattern.test(path));
}

export function isFromCub({ files }: Module, { location }: Instruction): boolean {
  for (let link = location; link; link = link.caller)
    if (/[/\\]cub[/\\]/.test(files.get(link.file) ?? '')) return true;
  return false;
}

/** Returns the innermost position of `instruction` that is in the user's source, rather than in a toolkit header. */
export function findSourcePosition(module: Module, instruction: Instruction): SourcePosition | undefined {
  if (instruction.position) return instruction.position;
  let position: SourcePosition | undefined;
  for (let { location } = instruction; location; location = location.caller) {
    for (let candidate: LocDirective | undefined = location; candidate; candidate = candidate.previous) {
      const file = module.files.get(candidate.file);
      if (file === undefined) continue;
      const found = { file, line: candidate.line, column: Math.max(candidate.column, 1) };
      if (!isToolkitHeader(file)) return found;
      if (candidate === location) position = found;
    }
  }
  return position;
}

const LOC_DIRECTIVE = /\.loc\s+(\d+)\s+(\d+)\s+(\d+)/;

/** Returns the position in the first `.loc` of `code`, with the file name that a `.file` of `ptx` gives it. */
export function resolveLocDirective(ptx: string, code: string): SourcePosition | undefined {
  const [, fileIndex, line, column] = LOC_DIRECTIVE.exec(code) ?? [];
  const quoted = fileIndex && new RegExp(`\\.file\\s+${fileIndex}\\s+(${STRING.source})`).exec(ptx)?.[1];
  return quoted ? { file: unquoteString(quoted), line: Number(line), column: Number(column) } : undefined;
}

/**
 * Returns the position in the last `.loc` at or before line `ptxLine` of `ptx`, with the file name as the PTX has it.
 * The text need not parse, so this also locates the errors of a driver.
 */
export function findPositionOfPtxLine(ptx: string, ptxLine: number): SourcePosition | undefined {
  const lines = blankCommentsAndStrings(ptx).split('\n', ptxLine);
  return resolveLocDirective(ptx, lines.findLast((line) => LOC_DIRECTIVE.test(line)) ?? '');
}
