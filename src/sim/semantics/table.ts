// Finds the definition of an opcode.
import { decodeOpcode, type Opcode } from '../../ptx/decoder.js';
import { expandPattern, OpcodeTable } from '../../ptx/opcode-table.js';
import { defineComparisons, defineSetInstructions } from './comparison-definitions.js';
import { defineConversions, defineHalfConversions } from './conversion-definitions.js';
import { instantiateDefinition, type Semantics, type InstructionDefinition } from './definition.js';
import { defineDirectedRoundings, FLOAT_DEFINITIONS } from './float-definitions.js';
import { defineHalfInstructions } from './half-definitions.js';
import { ATOMIC_DEFINITIONS, CARRY_DEFINITIONS, INTEGER_DEFINITIONS } from './integer-definitions.js';
import { defineSmallIntegerInstructions } from './small-integer-definitions.js';

/** Builds its index on first use, so that a program pays only for the tables that it needs. */
class DefinitionTable {
  readonly #createDefinitions: () => readonly InstructionDefinition[];
  #definitions: OpcodeTable<InstructionDefinition> | undefined;
  readonly #semanticsByKey = new Map<string, Semantics>();

  constructor(createDefinitions: () => readonly InstructionDefinition[]) {
    this.#createDefinitions = createDefinitions;
  }

  findSemantics(opcode: Opcode): Semantics | undefined {
    this.#definitions ??= new OpcodeTable(
      this.#createDefinitions().map((definition) => [definition[0], definition]),
    );
    const definition = this.#definitions.get(opcode);
    return (
      definition &&
      this.#semanticsByKey.getOrInsertComputed(opcode.key, () => instantiateDefinition(definition, opcode))
    );
  }

  listOpcodes(): string[] {
    return this.#createDefinitions().flatMap(([pattern]) => expandPattern(pattern));
  }
}

const COMMON = new DefinitionTable(() => [
  ...INTEGER_DEFINITIONS,
  ...FLOAT_DEFINITIONS,
  ...defineComparisons(),
  ...defineConversions(),
]);
const RARE = new DefinitionTable(() => [
  ...defineSmallIntegerInstructions(),
  ...defineDirectedRoundings(),
  ...defineSetInstructions(),
  ...defineHalfInstructions(),
  ...defineHalfConversions(),
]);
const ATOMIC_ONLY = new DefinitionTable(() => ATOMIC_DEFINITIONS);
const CARRIES = new DefinitionTable(() => CARRY_DEFINITIONS);

export function findSemantics(opcode: Opcode): Semantics | undefined {
  return COMMON.findSemantics(opcode) ?? RARE.findSemantics(opcode);
}

/** The atomic updates that compute the same as the ordinary instruction of that name. */
const ORDINARY_UPDATES = [
  'add.{u32,s32,u64,f32,f64}',
  '{min,max}.{s32,u32,s64,u64}',
  '{and,or,xor}.{b32,b64}',
  '{add,min,max}.noftz.{f16,bf16,f16x2,bf16x2}',
];

function listAtomicUpdates(): string[] {
  return [...ORDINARY_UPDATES.flatMap(expandPattern), ...ATOMIC_ONLY.listOpcodes()];
}

function getUpdateSemantics(update: string): Semantics {
  const opcode = decodeOpcode(update.replace('.noftz', ''));
  return ATOMIC_ONLY.findSemantics(opcode) ?? findSemantics(opcode)!;
}

let atomicUpdates: OpcodeTable<string> | undefined;

/** `opcode` is an `atom` without its space, order, scope, vector size and cache hints, such as `atom.add.u32`. */
export function findAtomicUpdate(opcode: Opcode): Semantics | undefined {
  atomicUpdates ??= new OpcodeTable(listAtomicUpdates().map((update) => [`atom.${update}`, update]));
  const update = atomicUpdates.get(opcode);
  return update === undefined ? undefined : getUpdateSemantics(update);
}

/** `name` is one of those in the table of carry definitions, such as `add.32.cc`. */
export function getCarrySemantics(name: string): Semantics {
  return CARRIES.findSemantics(decodeOpcode(name))!;
}

/** Returns the semantics of every opcode that has a definition, by the opcode's text. */
export function listInstructionDefinitions(): Map<string, Semantics> {
  const opcodes = [...COMMON.listOpcodes(), ...RARE.listOpcodes()];
  return new Map(opcodes.map((text) => [text, findSemantics(decodeOpcode(text))!]));
}

/** Returns the semantics of every update of `atom` and `red`, by its text, such as `add.u32`. */
export function listAtomicDefinitions(): Map<string, Semantics> {
  return new Map(listAtomicUpdates().map((update) => [update, getUpdateSemantics(update)]));
}
