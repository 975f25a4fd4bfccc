// Finds a module's entries without parsing their bodies. A GPU accepts more than the parser does, and loads
// megabytes of PTX that must not be tokenized first.
import { PtxError } from '../abi/backend.js';
import type { SourcePosition } from '../abi/device-function.js';
import { parseDeclarator } from './declarations.js';
import { demangleName } from './demangler.js';
import { scanInstructions } from './fragment.js';
import { blankCommentsAndStrings, countLineBreaks, Lexer } from './lexer.js';
import { resolveLocDirective } from './line-table.js';
import { validatePtx } from './validation.js';

export interface ExternalParameter {
  /** Compilers write `.u32` for signed integers too, and `.u64` for both pointers and integers. */
  readonly kind: 'integer' | 'float' | 'struct';
  readonly bytes: number;
}

export interface AlignedParameter extends ExternalParameter {
  readonly alignment: number;
}

export interface OutlinedEntry {
  readonly name: string;
  readonly line: number;
  /** The text of each parameter's declaration, for `parseParameter`. */
  readonly parameters: readonly string[];
}

const ROUTINE_HEADER = /(\.extern\s+)?\.(entry|func)\b\s*(?:\([^()]*\)\s*)?([\w$%]+)\s*(?:\(([^()]*)\))?/g;
const DYNAMIC_SHARED_DECLARATION = /\.extern\s+\.shared\s[^;[]{0,200}?\s([\w$]+)\s*\[\s*\]/g;

export class PtxOutline {
  readonly entries = new Map<string, OutlinedEntry>();
  /** The kernels that the module only declares, as one built with `-rdc` does for those that it launches. */
  readonly #externalEntries = new Set<string>();
  /** `ptx` without its comments and strings. */
  readonly #code: string;
  /** For each entry and function, the code from its header to the next header. */
  readonly #bodies = new Map<string, string>();

  /** Throws a `CompileError` at a line of `fileName` if `ptx` is not PTX or is truncated. */
  constructor(
    readonly ptx: string,
    fileName: string,
  ) {
    const code = (this.#code = blankCommentsAndStrings(ptx));
    validatePtx(ptx, code, fileName);
    const headers = [...code.matchAll(ROUTINE_HEADER)];
    let line = 1;
    headers.forEach(({ 1: externKeyword, 2: kind, 3: name, 4: list = '', index: offset }, index) => {
      line += countLineBreaks(code.slice(headers[index - 1]?.index, offset));
      this.#bodies.set(name, code.slice(offset, headers[index + 1]?.index));
      const parameters = list.split(',').map((text) => text.trim());
      if (kind === 'entry' && externKeyword) this.#externalEntries.add(name);
      else if (kind === 'entry')
        this.entries.set(name, { name, line, parameters: parameters.filter(Boolean) });
    });
  }

  /** `name` is the symbol in the PTX, or the C++ name with or without namespaces. Throws unless one entry matches. */
  getEntry(name: string): OutlinedEntry {
    const symbols = [...this.entries.keys()];
    const isMatch = (symbol: string): boolean =>
      symbol === name || `::${demangleName(symbol)}`.endsWith(`::${name}`);
    const matches = this.entries.has(name) ? [name] : symbols.filter(isMatch);
    if (matches.length === 1) return this.entries.get(matches[0])!;
    if (matches.length > 1)
      throw new Error(`The PTX has several kernels called ${name}. Pick one of: ${matches.join(', ')}.`);
    if (this.#externalEntries.values().some(isMatch))
      throw new Error(`The PTX only declares the kernel ${name}. Use the file that defines it.`);
    const labels = symbols.map((symbol) =>
      demangleName(symbol) === symbol ? symbol : `${demangleName(symbol)} (${symbol})`,
    );
    throw new Error(
      `The PTX has no kernel ${name}. ${symbols.length > 0 ? `It has: ${labels.join(', ')}.` : 'It has no .entry at all.'}`,
    );
  }

  /** Cooperative groups' `grid.sync()` is an atomic on a workspace whose address the driver puts in `%envreg`. */
  hasGridBarrier(entry: OutlinedEntry): boolean {
    if (!this.#code.includes('%envreg')) return false;
    const bodies = this.#findReachableBodies(entry);
    return [/%envreg[12]\b/, /\batom\./].every((pattern) => bodies.some((body) => pattern.test(body)));
  }

  /** Whether the body of `entry` refers to an `.extern .shared` array, whose size the launch gives. */
  hasDynamicShared(entry: OutlinedEntry): boolean {
    const arrays = new Set(this.#code.matchAll(DYNAMIC_SHARED_DECLARATION).map(([, name]) => name));
    if (arrays.size === 0) return false;
    const body = this.#bodies.get(entry.name)!;
    const instructions = scanInstructions(body.slice(body.indexOf('{')));
    return instructions.some(({ names }) => names.some((name) => arrays.has(name)));
  }

  /** Returns the first source position in `entry`, which for nvcc is that of the kernel's name. */
  findDeclarationPosition(entry: OutlinedEntry): SourcePosition | undefined {
    return resolveLocDirective(this.ptx, this.#bodies.get(entry.name)!);
  }

  #findReachableBodies({ name }: OutlinedEntry): string[] {
    const reached = new Set([name]);
    for (const routine of reached) {
      for (const [word] of this.#bodies.get(routine)!.matchAll(/[\w$%]+/g))
        if (this.#bodies.has(word) && !this.entries.has(word)) reached.add(word);
    }
    return [...reached].map((routine) => this.#bodies.get(routine)!);
  }
}

/** Parses one of `OutlinedEntry.parameters`. Returns undefined if it is malformed, or has a type such as `.texref`. */
export function parseParameter(declaration: string): AlignedParameter | undefined {
  try {
    const lexer = new Lexer(declaration);
    lexer.expectToken('.param');
    const { type, bytes, alignment, isArray } = parseDeclarator(lexer);
    if (lexer.next !== '' || bytes === 0) return undefined;
    return {
      kind: isArray ? 'struct' : type === 'f32' || type === 'f64' ? 'float' : 'integer',
      bytes,
      alignment,
    };
  } catch (error) {
    if (error instanceof PtxError) return undefined;
    throw error;
  }
}
