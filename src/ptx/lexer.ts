// Splits PTX text into tokens.
import { parseLiteral } from './literals.js';
import { createPtxError, type Literal } from './syntax.js';

const BLANK = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const UP_TO_BRACE = /[^}]*/y;
export const STRING = /"(?:[^"\\\n]|\\.){0,65536}"/;
const DECIMAL_WITH_EXPONENT = /\d+(?:\.\d*)?[eE][+-]\d+/;
const DIRECTIVE = /\.\w+/;
const WORD = /[\w$%][\w$.]*(?:::[\w$.]+){0,16}/;
const PUNCTUATION = /[,;:(){}[\]<>@!|+=-]/;
const TOKEN = new RegExp(
  [STRING, DECIMAL_WITH_EXPONENT, DIRECTIVE, WORD, PUNCTUATION].map(({ source }) => source).join('|'),
  'y',
);

const COMMENT_OR_STRING = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.){0,65536}"?/g;
const TOKEN_OR_CHARACTER = new RegExp(`${TOKEN.source}|\\S`, 'g');

/** Replaces each comment and string in `text` with a space for each of its lines, so that line numbers still hold. */
export function blankCommentsAndStrings(text: string): string {
  return text.replaceAll(COMMENT_OR_STRING, (match) => match.replaceAll(/[^\n]+/g, ' '));
}

/** Returns all tokens of `text` except strings. A character that starts no token is a token by itself. */
export function splitTokens(text: string): string[] {
  return blankCommentsAndStrings(text).match(TOKEN_OR_CHARACTER) ?? [];
}

export function isName(token: string): boolean {
  return /^[a-z_$%]/i.test(token);
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) count++;
  return count;
}

export class Lexer {
  /** The next token, or '' at the end of the text. */
  next = '';
  /** The line number of `next`, from 1. */
  line = 1;
  #offset = 0;
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
    this.#readNextToken();
  }

  takeToken(): string {
    const token = this.next;
    if (token === '') throw createPtxError(this.line, 'the text ends too early');
    this.#readNextToken();
    return token;
  }

  acceptToken(token: string): boolean {
    if (this.next !== token) return false;
    this.#readNextToken();
    return true;
  }

  expectToken(token: string): void {
    if (!this.acceptToken(token)) this.throwUnexpectedToken(`'${token}'`);
  }

  throwUnexpectedToken(expected: string): never {
    const found = this.next === '' ? 'the end of the text' : `'${this.next.slice(0, 80)}'`;
    throw createPtxError(this.line, `expected ${expected}, found ${found}`);
  }

  parseName(): string {
    return isName(this.next) ? this.takeToken() : this.throwUnexpectedToken('a name');
  }

  parseString(): string {
    if (!this.next.startsWith('"')) this.throwUnexpectedToken('a string');
    return unquoteString(this.takeToken());
  }

  parseLiteral(): Literal {
    const negative = this.acceptToken('-');
    const literal = parseLiteral(this.next, negative) ?? this.throwUnexpectedToken('a number');
    this.#readNextToken();
    return literal;
  }

  /** Parses an integer literal from `minimum` to 2^31 - 1. */
  parseInteger(minimum = 0): number {
    const { line } = this;
    const { kind, bits } = this.parseLiteral();
    if (kind !== 'integer' || bits < minimum || bits >= 2 ** 31)
      throw createPtxError(line, 'a number is out of range');
    return Number(bits);
  }

  /** Parses one or more comma-separated items with `parseItem`. */
  parseList<Item>(parseItem: () => Item): Item[] {
    const items = [parseItem()];
    while (this.acceptToken(',')) items.push(parseItem());
    return items;
  }

  /** Skips past the next `}` without tokenizing. The text must have no nested braces, as in a debug section. */
  skipPastBrace(): void {
    if (this.next !== '}') this.line += countLineBreaks(this.#matchPattern(UP_TO_BRACE));
    if (this.next !== '}') this.#readNextToken();
    this.expectToken('}');
  }

  #readNextToken(): void {
    for (let blank = this.#matchPattern(BLANK); blank !== ''; blank = this.#matchPattern(BLANK))
      this.line += countLineBreaks(blank);
    this.next = this.#matchPattern(TOKEN);
    if (this.next === '' && this.#offset < this.#text.length) {
      throw createPtxError(this.line, `unexpected character ${JSON.stringify(this.#text[this.#offset])}`);
    }
  }

  #matchPattern(pattern: RegExp): string {
    pattern.lastIndex = this.#offset;
    const text = pattern.exec(this.#text)?.[0] ?? '';
    this.#offset += text.length;
    return text;
  }
}

/**
 * Returns the value of the string literal `quoted`. nvcc writes each byte of a non-ASCII character as an octal escape.
 */
export function unquoteString(quoted: string): string {
  const decodeOctalEscapes = (escapes: string): string =>
    String(Buffer.from(escapes.match(/\d+/g)!.map((digits) => parseInt(digits, 8))));
  return quoted
    .slice(1, -1)
    .replaceAll(
      /(?:\\[0-7]{3})+|\\(.)/g,
      (escapes, character?: string) => character ?? decodeOctalEscapes(escapes),
    );
}
