// Decodes an opcode such as `ld.acquire.gpu.global.v2.f32` into its fields. As in ptxas, modifiers may come in any order.

export type StateSpace = 'global' | 'const' | 'shared' | 'local' | 'param';
export type MemoryOrder = 'weak' | 'volatile' | 'relaxed' | 'acquire' | 'release' | 'acq_rel' | 'sc';
export type MemoryScope = 'cta' | 'cluster' | 'gpu' | 'sys';

export interface Opcode {
  /** The opcode as it was written. */
  readonly text: string;
  /** The word before the first dot, such as `ld`. */
  readonly name: string;
  /** The first state space that it names. Undefined for a generic address. */
  readonly space: StateSpace | undefined;
  readonly order: MemoryOrder | undefined;
  readonly scope: MemoryScope | undefined;
  /** The first of `types`, which for `cvt` and `set` is that of the result. */
  readonly type: string | undefined;
  /** All type modifiers, in their written order, which is significant. */
  readonly types: readonly string[];
  /** The element count of `.v2`, `.v4` or `.v8`, and otherwise 1. */
  readonly vector: number;
  /** The modifiers that no other field holds, such as `ballot` and `sync`, in alphabetical order. */
  readonly modifiers: readonly string[];
  /** Equal for two opcodes exactly if they are spellings of the same instruction. */
  readonly key: string;
}

const TYPE = /^(pred|[bsu](1|2|4|8|16|32|64|128)|[su]16x2|b?f16(x2)?|t?f32|f32x2|f64|u?e\dm\d(x[24])?)$/;
/** `.shared::cluster` is no synonym of `.shared`, so it stays among the modifiers. */
const SPACE = /^(global|const|local|shared(::cta)?|param(::entry|::func)?)$/;
const ORDER = /^(weak|volatile|relaxed|acquire|release|acq_rel|sc)$/;
const SCOPE = /^(cta|cluster|gpu|sys)$/;
const VECTOR = /^v[248]$/;

/**
 * Splits `text` into fields. It never fails: whether the instruction exists is for the caller to decide. A second
 * space, order, scope or vector size is left in `modifiers`.
 */
export function decodeOpcode(text: string): Opcode {
  const [name, ...words] = text.split('.');
  const types: string[] = [];
  const modifiers: string[] = [];
  let space: StateSpace | undefined;
  let order: MemoryOrder | undefined;
  let scope: MemoryScope | undefined;
  let vector = 1;
  for (const word of words) {
    if (TYPE.test(word)) types.push(word);
    else if (!space && SPACE.test(word)) space = word.split('::')[0] as StateSpace;
    else if (!order && ORDER.test(word)) order = word as MemoryOrder;
    else if (!scope && SCOPE.test(word)) scope = word as MemoryScope;
    else if (vector === 1 && VECTOR.test(word)) vector = Number(word.slice(1));
    else modifiers.push(word);
  }
  modifiers.sort();
  const key = [name, space, order, scope, vector, modifiers.length, ...modifiers, ...types].join('.');
  return { text, name, space, order, scope, type: types[0], types, vector, modifiers, key };
}

/** Returns `opcode` with the fields in `changes` replaced. `text` still holds the original spelling, for messages. */
export function deriveOpcode(
  opcode: Opcode,
  changes: Partial<Omit<Opcode, 'text' | 'type' | 'key'>>,
): Opcode {
  const { name, space, order, scope, vector, modifiers, types } = { ...opcode, ...changes };
  const words = [name, order, scope, space, ...modifiers, vector > 1 ? `v${vector}` : undefined, ...types];
  return { ...decodeOpcode(words.filter((word) => word !== undefined).join('.')), text: opcode.text };
}
