// Parses PTX text into a module. Opcodes are decoded, but their existence and their operands are not checked.
import { alignUp } from '../abi/scalars.js';
import { parseRegisterParameter, parseRegisters, parseVariable, skipStatement } from './declarations.js';
import { decodeOpcode, type Opcode } from './decoder.js';
import { Lexer } from './lexer.js';
import {
  createPtxError,
  createImplicitVariable,
  Scope,
  type Body,
  type LocDirective,
  type Module,
  type Operand,
  type Routine,
  type Variable,
} from './syntax.js';

const VARIABLE_SPACES = ['global', 'const', 'shared', 'local'] as const;
const MAX_NESTING = 256;
/** The distance between function addresses, which all lie below the first allocation. */
const FUNCTION_SPACING = 16;

/** The shared memory that a GPU adds to each block, where cooperative groups keep the state of multi-warp tiles. */
export const RESERVED_SHARED = createImplicitVariable('reserved shared memory', 'shared', 288, 1);

export function parseModule(text: string): Module {
  return new Parser(new Lexer(text)).parseDirectives();
}

class Parser {
  readonly #moduleScope = new Scope();
  readonly #module: Module = {
    computeCapability: 0,
    entries: new Map(),
    functions: [],
    variables: [],
    scope: this.#moduleScope,
    files: new Map(),
  };
  #location: LocDirective | undefined;
  /** The last `.loc` that has no `inlined_at`. */
  #outermost: LocDirective | undefined;
  /** The latest `.loc` for each source position, which is the one that an `inlined_at` refers to. */
  readonly #locations = new Map<string, LocDirective>();

  readonly #opcodes = new Map<string, Opcode>();
  readonly #lexer: Lexer;

  constructor(lexer: Lexer) {
    this.#lexer = lexer;
  }

  parseDirectives(): Module {
    const lexer = this.#lexer;
    lexer.expectToken('.version');
    lexer.parseLiteral();
    lexer.expectToken('.target');
    const targets = lexer.parseList(() => lexer.parseName());
    this.#module.computeCapability = Number(/\d+/.exec(targets[0])?.[0] ?? 0);
    lexer.expectToken('.address_size');
    lexer.expectToken('64');
    this.#moduleScope.declareName('%reserved_smem_offset_1', RESERVED_SHARED, 1);
    while (lexer.next !== '') this.#parseModuleDirective();
    return this.#module;
  }

  #parseModuleDirective(): void {
    const lexer = this.#lexer;
    if (lexer.acceptToken('.section')) return lexer.skipPastBrace();
    const isExternal = lexer.acceptToken('.extern');
    if (['.visible', '.weak', '.common'].includes(lexer.next)) lexer.takeToken();
    if (lexer.next === '.entry' || lexer.next === '.func')
      return this.#parseRoutine(lexer.takeToken() === '.entry');
    if (!this.#acceptDirective(this.#moduleScope, this.#module.variables, isExternal)) {
      lexer.throwUnexpectedToken('a directive that the simulator has');
    }
  }

  /** Parses a directive that is valid both inside and outside a routine. Returns false if none comes next. */
  #acceptDirective(scope: Scope, variables: Variable[], isExternal: boolean): boolean {
    const lexer = this.#lexer;
    if (lexer.acceptToken('.file')) {
      this.#module.files.set(lexer.parseInteger(), lexer.parseString());
      while (lexer.acceptToken(',')) lexer.parseLiteral();
      return true;
    }
    if (lexer.acceptToken('.pragma')) {
      lexer.parseList(() => lexer.parseString());
    } else {
      const space = VARIABLE_SPACES.find((name) => lexer.acceptToken(`.${name}`));
      if (!space) return false;
      variables.push(parseVariable(lexer, space, scope, isExternal));
    }
    lexer.expectToken(';');
    return true;
  }

  /** Parses a list of `.param` variables or, if `allowsRegisters`, one of registers. */
  #parseParameters(
    scope: Scope,
    allowsRegisters = false,
  ): Pick<Routine, 'parameters' | 'registerParameters'> {
    const lexer = this.#lexer;
    if (!lexer.acceptToken('(') || lexer.acceptToken(')')) return { parameters: [] };
    const parseMemoryParameter = (): Variable => {
      lexer.expectToken('.param');
      return parseVariable(lexer, 'param', scope);
    };
    const parameters =
      allowsRegisters && lexer.next === '.reg'
        ? { parameters: [], registerParameters: lexer.parseList(() => parseRegisterParameter(lexer, scope)) }
        : { parameters: lexer.parseList(parseMemoryParameter) };
    lexer.expectToken(')');
    return parameters;
  }

  /** Returns the routine called `name`, which already exists if a declaration preceded its definition. */
  #declareRoutine(name: string, isEntry: boolean, line: number): Routine {
    const { entries, functions } = this.#module;
    const declared = this.#moduleScope.resolveName(name);
    if (declared?.kind === 'routine' && isEntry === entries.has(name)) return declared;
    const address = FUNCTION_SPACING * (functions.length + entries.size + 1);
    const routine: Routine = { kind: 'routine', name, address, results: [], parameters: [] };
    this.#moduleScope.declareName(name, routine, line);
    if (isEntry) entries.set(name, routine);
    else functions.push(routine);
    return routine;
  }

  #parseRoutine(isEntry: boolean): void {
    const lexer = this.#lexer;
    const { line } = lexer;
    const scope = new Scope(this.#moduleScope);
    const results = isEntry ? [] : this.#parseParameters(scope).parameters;
    const routine = this.#declareRoutine(lexer.parseName(), isEntry, line);
    if (routine.body) throw createPtxError(line, `${routine.name} is declared twice`);
    Object.assign(routine, { results }, this.#parseParameters(scope, !isEntry));
    const body: Body = { variables: [], callOffsets: new Map(), instructions: [], maxThreads: Infinity };
    while (lexer.next.startsWith('.')) this.#parseTuningDirective(body);
    if (lexer.acceptToken(';')) return;
    lexer.expectToken('{');
    this.#location = this.#outermost = undefined;
    this.#locations.clear();
    this.#parseBlock(body, new Scope(scope), 0, 0);
    routine.body = body;
  }

  #parseTuningDirective(body: Body): void {
    const lexer = this.#lexer;
    const { line, next: directive } = lexer;
    const parseSizes = (): number[] =>
      /^\d/.test(lexer.next) ? lexer.parseList(() => lexer.parseInteger(1)) : [];
    if (lexer.acceptToken('.maxntid') || lexer.acceptToken('.reqntid')) {
      body.maxThreads = lexer
        .parseList(() => lexer.parseInteger(1))
        .reduce((product, size) => product * size);
    } else if (/^\.(minnctapersm|maxnreg|maxclusterrank|noreturn)$/.test(directive)) {
      lexer.takeToken();
      parseSizes();
    } else if (lexer.acceptToken('.explicitcluster') || lexer.acceptToken('.reqnctapercluster')) {
      body.loadError = createPtxError(line, `${directive}: the simulator has no clusters`);
      parseSizes();
    } else if (directive !== '.pragma' || !this.#acceptDirective(this.#moduleScope, [], false)) {
      lexer.throwUnexpectedToken("'{'");
    }
  }

  /**
   * Parses up to the closing brace. The `.param` variables get offsets from `start` on. Returns the end offset of
   * those variables and of the nested blocks' ones.
   */
  #parseBlock(body: Body, scope: Scope, depth: number, start: number): number {
    const lexer = this.#lexer;
    if (depth > MAX_NESTING) throw createPtxError(lexer.line, 'braces are nested too deeply');
    let [ownEnd, end] = [start, start];
    while (!lexer.acceptToken('}')) {
      if (lexer.acceptToken('{'))
        end = Math.max(end, this.#parseBlock(body, new Scope(scope), depth + 1, ownEnd));
      else if (lexer.acceptToken('.reg')) parseRegisters(lexer, scope);
      else if (lexer.acceptToken('.loc')) this.#parseLocation();
      else if (lexer.acceptToken('.param')) {
        const variable = parseVariable(lexer, 'param', scope);
        lexer.expectToken(';');
        body.callOffsets.set(variable, alignUp(end, variable.alignment));
        ownEnd = end = alignUp(end, variable.alignment) + variable.bytes;
      } else if (!this.#acceptDirective(scope, body.variables, lexer.acceptToken('.extern'))) {
        this.#parseStatement(body, scope);
      }
    }
    return end;
  }

  #parsePosition(): LocDirective {
    const lexer = this.#lexer;
    return { file: lexer.parseInteger(), line: lexer.parseInteger(), column: lexer.parseInteger() };
  }

  #parseLocation(): void {
    const lexer = this.#lexer;
    const locations = this.#locations;
    const toKey = ({ file, line, column }: LocDirective): string => `${file} ${line} ${column}`;
    let location = this.#parsePosition();
    if (lexer.acceptToken(',')) {
      lexer.expectToken('function_name');
      while (!lexer.acceptToken(',')) lexer.takeToken();
      lexer.expectToken('inlined_at');
      const call = this.#parsePosition();
      location = { ...location, caller: locations.get(toKey(call)) ?? call };
    } else if (location.line > 0) {
      const last = this.#outermost;
      this.#outermost = location = {
        ...location,
        previous: last?.file === location.file ? last.previous : last,
      };
    }
    locations.set(toKey(location), location);
    // Line 0 marks compiler-generated code, which keeps the previous location.
    if (location.line > 0) this.#location = location;
  }

  #parseLabel(name: string, body: Body, scope: Scope, line: number): void {
    const lexer = this.#lexer;
    if (lexer.acceptToken('.callprototype')) return skipStatement(lexer);
    if (!lexer.acceptToken('.branchtargets') && !lexer.acceptToken('.calltargets'))
      return scope.declareName(name, { kind: 'label', index: body.instructions.length }, line);
    scope.declareName(name, { kind: 'targets', names: lexer.parseList(() => lexer.parseName()) }, line);
    lexer.expectToken(';');
  }

  #parseStatement(body: Body, scope: Scope): void {
    const lexer = this.#lexer;
    const location = this.#location;
    const { line } = lexer;
    const guard = lexer.acceptToken('@') ? this.#parseScalar() : undefined;
    const word = lexer.parseName();
    if (!guard && lexer.acceptToken(':')) return this.#parseLabel(word, body, scope, line);
    const operands = lexer.next === ';' ? [] : [this.#parseOperand()];
    const secondResult = lexer.acceptToken('|') ? this.#parseScalar() : undefined;
    while (lexer.acceptToken(',')) operands.push(this.#parseOperand());
    if (!lexer.acceptToken(';')) lexer.throwUnexpectedToken(`';' to end ${word}`);
    const opcode = this.#opcodes.getOrInsertComputed(word, decodeOpcode);
    body.instructions.push({ opcode, guard, operands, secondResult, scope, line, location });
  }

  #parseOperand(): Operand {
    const lexer = this.#lexer;
    if (lexer.acceptToken('{')) {
      const items = lexer.parseList(() => this.#parseScalar());
      lexer.expectToken('}');
      return { kind: 'vector', items };
    }
    if (lexer.acceptToken('(')) {
      const items = lexer.next === ')' ? [] : lexer.parseList(() => this.#parseScalar());
      lexer.expectToken(')');
      return { kind: 'list', items };
    }
    if (lexer.acceptToken('[')) {
      const base = this.#parseScalar();
      if (lexer.acceptToken(',')) {
        // Only texture and surface operands have coordinates. Their instructions are rejected later, if reachable.
        while (!lexer.acceptToken(']')) lexer.takeToken();
        return { kind: 'list', items: [base] };
      }
      const offset = lexer.acceptToken('+') || lexer.next === '-' ? lexer.parseInteger(-(2 ** 31)) : 0;
      lexer.expectToken(']');
      return { kind: 'address', base, offset };
    }
    return this.#parseScalar();
  }

  #parseScalar(): Operand {
    const lexer = this.#lexer;
    if (/^[-\d]/.test(lexer.next)) return lexer.parseLiteral();
    const negated = lexer.acceptToken('!');
    return { kind: 'name', name: lexer.parseName(), negated };
  }
}
