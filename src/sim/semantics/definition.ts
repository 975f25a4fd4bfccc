// The format of the definitions that give the semantics of each computing instruction.
import type { Opcode } from '../../ptx/decoder.js';

/**
 * How generated code holds an operand:
 * - `pred`: a boolean
 * - `word`: 32 bits, as a signed integer
 * - `pair`: 64 bits, as two words, `$a.lo` and `$a.hi`
 * - `f32`, `f64`: a number
 * - `int64`, `uint64`: a BigInt, which is slow and only for rare instructions
 * - `s16`, `u16`, `f16`, `bf16`: the number in the low 16 bits of a register
 * - those with `x2`: the same for each half of a word, so that the definition is applied twice
 */
export type OperandType =
  | 'pred'
  | 'word'
  | 'pair'
  | 'f32'
  | 'f64'
  | 'int64'
  | 'uint64'
  | NarrowType
  | `${NarrowType}x2`;

export type NarrowType = 's16' | 'u16' | 'f16' | 'bf16';

/**
 * `opcodes` is a pattern for `expandPattern`, and `signature` gives the operand types as `result = first second`.
 * `expressions` are JavaScript over the operands `$a` to `$d` and the functions in `helpers.ts`. A `pair` result takes
 * two expressions, and the second may use the first as `$lo`. An `x2` result may take one for each half.
 * The result is wrapped or rounded to its type afterwards, and `.ftz` and a float's `.sat` are applied automatically.
 * An expression that rounds by itself can read `$ftz` to learn whether it must flush.
 */
export type InstructionDefinition = readonly [opcodes: string, signature: string, ...expressions: string[]];

export interface Semantics {
  readonly result: OperandType;
  readonly operands: readonly OperandType[];
  readonly expressions: readonly string[];
  /** The operand types whose subnormals are flushed to zero. */
  readonly flushes: readonly OperandType[];
  readonly saturates: boolean;
}

/** Returns the operand types that `.ftz` flushes. A conversion flushes only f32, and on an H100 not even that for an f16 result. */
function listFlushedTypes({ name, modifiers, types }: Opcode): OperandType[] {
  if (!modifiers.includes('ftz') || (types[0] === 'f16' && types[1] === 'f32')) return [];
  return name === 'cvt' ? ['f32'] : ['f32', 'f16', 'bf16'];
}

/** Returns the semantics of `opcode`, which is one of those that `definition` lists. */
export function instantiateDefinition(definition: InstructionDefinition, opcode: Opcode): Semantics {
  const [, signature, ...expressions] = definition;
  const [result, ...operands] = signature.split(/[ =]+/) as OperandType[];
  const saturates = opcode.modifiers.includes('sat') && /^b?f/.test(result);
  return { result, operands, expressions, flushes: listFlushedTypes(opcode), saturates };
}
