// Parses the declarations of registers and variables.
import type { StateSpace } from './decoder.js';
import type { Lexer } from './lexer.js';
import { toLiteralBits, getTypeBytes } from './literals.js';
import { createPtxError, type Pointer, type Register, type Scope, type Variable } from './syntax.js';

const MAX_VARIABLE_BYTES = 2 ** 28;

function parseTypeSize(lexer: Lexer): number {
  const size = lexer.next.startsWith('.') ? getTypeBytes(lexer.next.slice(1)) : undefined;
  if (size === undefined) lexer.throwUnexpectedToken('a type that the simulator has');
  lexer.takeToken();
  return size;
}

export function skipStatement(lexer: Lexer): void {
  while (!lexer.acceptToken(';')) lexer.takeToken();
}

/** Parses the rest of a `.reg` directive, and declares its registers in `scope`. */
export function parseRegisters(lexer: Lexer, scope: Scope): void {
  // An instruction that uses a 128-bit register is rejected later, and only if the entry can reach it.
  if (lexer.acceptToken('.b128')) return skipStatement(lexer);
  const width = parseRegisterWidth(lexer);
  lexer.parseList(() => {
    const { line } = lexer;
    const name = lexer.parseName();
    if (lexer.acceptToken('<')) {
      scope.declareFamily(name, lexer.parseInteger(), width);
      lexer.expectToken('>');
    } else {
      scope.declareName(name, { kind: 'register', width }, line);
    }
  });
  lexer.expectToken(';');
}

function parseRegisterWidth(lexer: Lexer): Register['width'] {
  return lexer.acceptToken('.pred') ? 1 : parseTypeSize(lexer) === 8 ? 64 : 32;
}

/** Parses and declares one `.reg` parameter of a function. */
export function parseRegisterParameter(lexer: Lexer, scope: Scope): Register {
  const { line } = lexer;
  lexer.expectToken('.reg');
  const register: Register = { kind: 'register', width: parseRegisterWidth(lexer) };
  scope.declareName(lexer.parseName(), register, line);
  return register;
}

/** Parses `name` or `generic(name)`, with an optional `+offset`. */
function parseAddress(lexer: Lexer): Pick<Pointer, 'name' | 'addend'> {
  let name = lexer.parseName();
  if (name === 'generic' && lexer.acceptToken('(')) {
    name = lexer.parseName();
    lexer.expectToken(')');
  }
  return { name, addend: lexer.acceptToken('+') ? lexer.parseInteger(-(2 ** 31)) : 0 };
}

function parseInitializer(lexer: Lexer, bytes: number, pointers: Pointer[]): Uint8Array {
  let count = 0;
  const parseElement = (): bigint => {
    const offset = bytes * count++;
    if (!/^[-\d]/.test(lexer.next)) {
      pointers.push({ offset, bytes, shift: 0, ...parseAddress(lexer) });
      return 0n;
    }
    const literal = lexer.parseLiteral();
    if (!lexer.acceptToken('(')) return toLiteralBits(literal, bytes * 8);
    // In a packed struct, a pointer is initialized one byte at a time, as in `0xFF00(name)`.
    pointers.push({ offset, bytes: 1, shift: literal.bits.toString(2).length - 8, ...parseAddress(lexer) });
    lexer.expectToken(')');
    return 0n;
  };
  const braced = lexer.acceptToken('{');
  const elements = braced ? lexer.parseList(parseElement) : [parseElement()];
  if (braced) lexer.expectToken('}');
  // Each element is written 8 bytes wide, and the next one overwrites the excess.
  const view = new DataView(new ArrayBuffer(count * bytes + 8));
  elements.forEach((bits, index) => view.setBigUint64(index * bytes, bits, true));
  return new Uint8Array(view.buffer, 0, count * bytes);
}

export interface Declarator {
  readonly name: string;
  /** The element type, such as `b8`. */
  readonly type: string;
  readonly elementBytes: number;
  /** Zero for an array of unspecified length. */
  readonly bytes: number;
  readonly alignment: number;
  readonly isArray: boolean;
}

/** Parses the alignment, type, name and dimensions that follow a state space such as `.shared`. */
export function parseDeclarator(lexer: Lexer): Declarator {
  const { line } = lexer;
  if (lexer.acceptToken('.attribute')) for (const token of ['(', '.managed', ')']) lexer.expectToken(token);
  const declaredAlignment = lexer.acceptToken('.align') ? lexer.parseInteger(1) : 1;
  const type = lexer.next.slice(1);
  const elementBytes = parseTypeSize(lexer);
  if (lexer.acceptToken('.ptr')) {
    // The state space and alignment after `.ptr` describe the pointee, and are ignored.
    if (/^\.(global|const|shared|local)$/.test(lexer.next)) lexer.takeToken();
    if (lexer.acceptToken('.align')) lexer.parseInteger(1);
  }
  const name = lexer.parseName();
  const isArray = lexer.next === '[';
  let bytes = elementBytes;
  while (lexer.acceptToken('[')) {
    bytes *= lexer.next === ']' ? 0 : lexer.parseInteger();
    lexer.expectToken(']');
  }
  if (!Number.isInteger(Math.log2(declaredAlignment)) || declaredAlignment > MAX_VARIABLE_BYTES)
    throw createPtxError(line, `${name} has an invalid alignment of ${declaredAlignment}`);
  return { name, type, elementBytes, bytes, alignment: Math.max(declaredAlignment, elementBytes), isArray };
}

/** Parses a declarator and its initializer, up to the closing `;`, `,` or `)`, and declares the variable in `scope`. */
export function parseVariable(lexer: Lexer, space: StateSpace, scope: Scope, isExternal = false): Variable {
  const { line } = lexer;
  const { name, elementBytes, bytes: declaredBytes, alignment } = parseDeclarator(lexer);
  const isInitialized = (space === 'global' || space === 'const') && lexer.acceptToken('=');
  const pointers: Pointer[] = [];
  const initial = isInitialized ? parseInitializer(lexer, elementBytes, pointers) : new Uint8Array();
  const bytes = declaredBytes || initial.length;

  if (initial.length > bytes) throw createPtxError(line, `${name} has too many initial values`);
  if (bytes > MAX_VARIABLE_BYTES) throw createPtxError(line, `${name} is too large`);

  const variable: Variable = {
    kind: 'variable',
    name,
    space,
    alignment,
    bytes,
    initial,
    pointers,
    isExternal,
    line,
  };
  scope.declareName(name, variable, line);
  return variable;
}
