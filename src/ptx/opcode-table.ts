// Maps opcodes to values, regardless of the order of their modifiers.
import { decodeOpcode, type Opcode } from './decoder.js';

/** Expands alternatives in braces, as a shell does: `add{,.sat}.s32` gives `add.s32` and `add.sat.s32`. */
export function expandPattern(pattern: string): string[] {
  const group = /\{(.*?)\}/.exec(pattern);
  if (!group) return [pattern];
  return group[1].split(',').flatMap((choice) => expandPattern(pattern.replace(group[0], choice)));
}

export type OpcodeTableEntry<Value> = readonly [pattern: string, value: Value];

/** Patterns are expanded and decoded on the first lookup of their instruction name, to keep start-up fast. */
export class OpcodeTable<Value> {
  readonly #entriesByName = new Map<string, OpcodeTableEntry<Value>[]>();
  readonly #valuesByName = new Map<string, Map<string, Value>>();

  /** Each pattern in `entries` is in the syntax of `expandPattern`. */
  constructor(entries: Iterable<OpcodeTableEntry<Value>>) {
    for (const [pattern, value] of entries) {
      for (const named of pattern.startsWith('{') ? expandPattern(pattern) : [pattern])
        this.#entriesByName.getOrInsert(named.split(/[.{]/, 1)[0], []).push([named, value]);
    }
  }

  get({ name, key }: Opcode): Value | undefined {
    const entries = this.#entriesByName.get(name);
    return entries && this.#valuesByName.getOrInsertComputed(name, () => indexByKey(entries)).get(key);
  }

  has(opcode: Opcode): boolean {
    return this.get(opcode) !== undefined;
  }
}

function indexByKey<Value>(entries: readonly OpcodeTableEntry<Value>[]): Map<string, Value> {
  const values = new Map<string, Value>();
  for (const [pattern, value] of entries)
    for (const text of expandPattern(pattern)) values.set(decodeOpcode(text).key, value);
  return values;
}

/** Returns a table of the opcodes that `patterns` expand to, for use with `has`. */
export function createOpcodeSet(...patterns: string[]): OpcodeTable<true> {
  return new OpcodeTable(patterns.map((pattern) => [pattern, true]));
}
