// Reads a sparse matrix from a Matrix Market coordinate file, plain or gzipped.
import { constants } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { CsrBuilder } from './csr-builder.js';
import type { CsrMatrix } from './csr-matrix.js';

// The file must fit in one string, and the maximum string length excludes useful matrices above this size.
const MAX_SIZE = 2 ** 26;
const MIN_ENTRY_LENGTH = '1 1\n'.length;
const MAX_QUOTE_LENGTH = 60;

const UNSIGNED_INTEGER = /^\+?\d+$/;
const VALUE_SYNTAX = {
  integer: /^[+-]?\d+$/,
  real: /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i,
};

type Field = 'pattern' | keyof typeof VALUE_SYNTAX;

/** A Matrix Market file cannot be read, or is malformed. */
export class MatrixMarketError extends Error {
  override readonly name = 'MatrixMarketError';
}

/**
 * Reads the coordinate file at `path`, which is decompressed if its name ends in `.gz`. Symmetric storage is expanded to
 * both triangles, and the entries of a pattern have the value 1. Throws a `MatrixMarketError` that names the file and,
 * for malformed content, the line.
 * @example const graph = readMatrixMarket('roads-NY.mtx.gz');
 */
export function readMatrixMarket(path: string | URL): CsrMatrix {
  const fileName = path instanceof URL ? fileURLToPath(path) : path;
  return parseMatrixMarket(readText(fileName), fileName);
}

/**
 * Like `readMatrixMarket`, for the `text` of a file. Errors name it `fileName`.
 * @example const matrix = parseMatrixMarket(await response.text(), response.url);
 */
export function parseMatrixMarket(text: string, fileName = 'Matrix Market text'): CsrMatrix {
  if (typeof text !== 'string')
    throw new TypeError(`text of parseMatrixMarket must be a string, not ${inspect(text, { depth: -1 })}.`);
  const lines = new LineReader(text, fileName);
  const { field, symmetric } = readBanner(lines);
  const { rows, columns, entries } = readSize(lines);
  if (symmetric && rows !== columns)
    lines.throwError(`a symmetric matrix must be square, not ${rows} x ${columns}`);

  // The size line may overstate the entry count, so the allocation is bounded by the length of `text`.
  const maxStoredEntries = Math.min(entries, Math.ceil(text.length / MIN_ENTRY_LENGTH));
  const matrix = new CsrBuilder(symmetric ? 2 * maxStoredEntries : maxStoredEntries);
  const layout = field === 'pattern' ? ['row', 'column'] : ['row', 'column', 'value'];
  let storedTriangle = 0;
  for (let entry = 0; entry < entries; entry++) {
    const tokens =
      lines.readDataLine() ?? lines.throwError(`the file ends after ${entry} of ${entries} entries`);
    if (tokens.length !== layout.length) lines.throwLayoutError(layout.join(' '), tokens);
    const row = parseInteger(lines, 'the row', tokens[0], 1, rows) - 1;
    const column = parseInteger(lines, 'the column', tokens[1], 1, columns) - 1;
    const value = field === 'pattern' ? 1 : parseValue(lines, field, tokens[2]);
    matrix.addEntry(row, column, value);
    if (!symmetric || row === column) continue;
    // Mirroring a file that already has both triangles would silently double its values.
    const triangle = Math.sign(row - column);
    if (triangle * storedTriangle < 0) {
      lines.throwError(
        'a symmetric file stores one triangle, but this entry is in the other; is it "general"?',
      );
    }
    storedTriangle = triangle;
    matrix.addEntry(column, row, value);
  }
  if (lines.readDataLine()) lines.throwError(`more entries than the ${entries} that the size line declares`);
  return matrix.buildMatrix(rows, columns);
}

function readText(path: string): string {
  try {
    const stored = readFileSync(path);
    const isGzipped = path.toLowerCase().endsWith('.gz');
    const bytes = isGzipped ? gunzipSync(stored, { maxOutputLength: constants.MAX_STRING_LENGTH }) : stored;
    return new TextDecoder().decode(bytes);
  } catch (error) {
    throw new MatrixMarketError(`cannot read ${path}: ${(error as Error).message}`, { cause: error });
  }
}

function readBanner(lines: LineReader): { field: Field; symmetric: boolean } {
  const tokens = lines.readLine() ?? lines.throwError('the file is empty');
  const [banner, object, format, field, symmetry] = tokens.map((token) => token.toLowerCase());
  // Files from the Network Repository start with a single percent sign.
  if (!/^%%?matrixmarket$/.test(banner) || tokens.length !== 5) {
    lines.throwLayoutError('%%MatrixMarket matrix coordinate <field> <symmetry>', tokens);
  }
  parseChoice(lines, 'object', object, ['matrix']);
  parseChoice(lines, 'format', format, ['coordinate']);
  return {
    field: parseChoice(lines, 'field', field, ['pattern', 'integer', 'real']),
    symmetric: parseChoice(lines, 'symmetry', symmetry, ['general', 'symmetric']) === 'symmetric',
  };
}

function readSize(lines: LineReader): { rows: number; columns: number; entries: number } {
  const tokens = lines.readDataLine() ?? lines.throwError('the file ends before its size line');
  if (tokens.length !== 3) lines.throwLayoutError('rows columns entries', tokens);
  return {
    rows: parseInteger(lines, 'the number of rows', tokens[0], 0, MAX_SIZE),
    columns: parseInteger(lines, 'the number of columns', tokens[1], 0, MAX_SIZE),
    entries: parseInteger(lines, 'the number of entries', tokens[2], 0, MAX_SIZE),
  };
}

function parseChoice<Choice extends string>(
  lines: LineReader,
  label: string,
  token: string,
  choices: readonly Choice[],
): Choice {
  const choice = choices.find((candidate) => candidate === token);
  return choice ?? lines.throwError(`the ${label} must be ${choices.join(' or ')}, not ${quoteText(token)}`);
}

function parseInteger(lines: LineReader, label: string, token: string, min: number, max: number): number {
  const value = Number(token);
  if (UNSIGNED_INTEGER.test(token) && value >= min && value <= max) return value;
  return lines.throwError(`${label} must be an integer from ${min} to ${max}, not ${quoteText(token)}`);
}

function parseValue(lines: LineReader, field: keyof typeof VALUE_SYNTAX, token: string): number {
  const value = Number(token);
  if (VALUE_SYNTAX[field].test(token) && Number.isFinite(value)) return value;
  return lines.throwError(`the value must be a finite ${field} number, not ${quoteText(token)}`);
}

function quoteText(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}...` : text);
}

/** Splits each non-blank line into tokens, and tracks the line number for error messages. */
class LineReader {
  // Matched lazily, since an array of all lines would take many times the file's size.
  readonly #lines: Iterator<RegExpMatchArray>;
  readonly #fileName: string;
  #linesRead = 0;
  #currentLine = 1;

  constructor(text: string, fileName: string) {
    this.#lines = text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g);
    this.#fileName = fileName;
  }

  readLine(): string[] | undefined {
    for (let line = this.#lines.next(); !line.done; line = this.#lines.next()) {
      this.#linesRead++;
      const tokens = line.value[1].match(/\S+/g);
      if (!tokens) continue;
      this.#currentLine = this.#linesRead;
      return tokens;
    }
    return undefined;
  }

  /** Like `readLine`, but also skips comment lines. */
  readDataLine(): string[] | undefined {
    let tokens = this.readLine();
    while (tokens?.[0].startsWith('%')) tokens = this.readLine();
    return tokens;
  }

  throwError(problem: string): never {
    throw new MatrixMarketError(`${this.#fileName}, line ${this.#currentLine}: ${problem}`);
  }

  throwLayoutError(layout: string, tokens: readonly string[]): never {
    this.throwError(`expected "${layout}", found ${quoteText(tokens.join(' '))}`);
  }
}
