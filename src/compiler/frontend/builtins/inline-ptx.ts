// Lowers the `ptx` template, which inserts a program's own PTX instructions into its kernel.
import type { PtxEffect, PtxTarget } from '../../../abi/primitives.js';
import type { ScalarType } from '../../../abi/scalars.js';
import { blankCommentsAndStrings } from '../../../ptx/lexer.js';
import { createInlineAsm, RESULT_PLACEHOLDER } from '../../ir/inline-asm.js';
import { createValue, type Value } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import { getElements, readField } from '../semantics/members.js';
import { toScalar } from '../semantics/numbers/scalars.js';
import { isPlainData, isTupleLike } from '../semantics/records.js';
import {
  createScalar,
  getConstantValue,
  UNDEFINED,
  type AbstractValue,
  type Builtin,
} from '../values/abstract-values.js';
import type { BuiltinFunction } from './definition.js';

/** The width of each type whose result is an `i32` that the PTX has extended from that many bits. */
const NARROW_TYPE_BITS: Partial<Record<string, bigint>> = { i8: 8n, u8: 8n, i16: 16n, u16: 16n };
const PTX_TYPES = [
  ...Object.keys(NARROW_TYPE_BITS),
  'i32',
  'u32',
  'i64',
  'u64',
  'f32',
  'f64',
  'boolean',
  'void',
];
const PTX_EFFECTS = ['none', 'volatile', 'read', 'write'];

function createResult(typeName: string): Value {
  const bits = NARROW_TYPE_BITS[typeName];
  if (!bits) return createValue(typeName === 'boolean' ? 'bool' : (typeName as ScalarType));
  const min = typeName.startsWith('i') ? -(1n << (bits - 1n)) : 0n;
  return createValue('i32', { min, max: min + (1n << bits) - 1n });
}

function parseTarget(context: LoweringContext, target: AbstractValue): PtxTarget {
  const [version, sm] = ['version', 'sm'].map((name) =>
    isPlainData(target) ? getConstantValue<number>(readField(context, target, name)) : NaN,
  );
  if (Number.isFinite(version) && version < 20 && Number.isInteger(sm) && sm >= 20) return { version, sm };
  throw context.createError(
    'The third argument of ptx is the PTX version and the GPU that it needs, as constants.',
    'Write { version: 7.8, sm: 90 }.',
  );
}

/** Rejects `text` unless it is ASCII and its placeholders, outside comments, match `resultCount`. */
function validateText(context: LoweringContext, text: string, resultCount: number): void {
  const named = new Set(blankCommentsAndStrings(text).match(RESULT_PLACEHOLDER));
  const [character] = /[^\s -~]/u.exec(text) ?? [];
  if (character)
    throw context.createError(
      `Inline PTX must be ASCII, but this has ${JSON.stringify(character)}.`,
      'Remove that character, even from a comment.',
    );
  if (named.has('$0') !== resultCount > 0) {
    throw context.createError(
      'Inline PTX must name $0 exactly when it has a result.',
      resultCount > 0 ? 'Write the result to $0.' : "Give the type of $0 instead of 'void'.",
    );
  }
  for (let index = 1; index < resultCount; index++) {
    if (named.has(`$${index}`)) continue;
    throw context.createError(
      `This inline PTX has ${resultCount} results, but does not name $${index}.`,
      `Write the results to $0 through $${resultCount - 1}.`,
    );
  }
}

export const lowerInlinePtx: BuiltinFunction = (
  context,
  [returns = UNDEFINED, effect = UNDEFINED, target],
) => {
  const isTuple = isTupleLike(returns);
  const typeNames = (isTuple ? getElements(context, returns) : [returns]).map(getConstantValue<string>);
  const isValidType = (name: string): boolean => PTX_TYPES.includes(name) && !(isTuple && name === 'void');
  if (!typeNames.every(isValidType) || !PTX_EFFECTS.includes(getConstantValue(effect))) {
    throw context.createError(
      'ptx needs the type of its result and its effect, as constants.',
      `The types are ${PTX_TYPES.join(', ')}. The effects are ${PTX_EFFECTS.join(', ')}.`,
    );
  }
  const resultTypes = typeNames.filter((name) => name !== 'void');
  const requiredTarget = target && parseTarget(context, target);
  const lowerCall: Builtin['call'] = ([strings = UNDEFINED, ...operands]) => {
    const pieces = getConstantValue<string[]>(strings);
    if (!Array.isArray(pieces)) {
      throw context.createError(
        'ptx(...) must tag a template literal.',
        "Write ptx('i32', 'none')`mov.b32 $0, ${x};`.",
      );
    }
    const text = [pieces[0]];
    const args = operands.flatMap((operand, index) => {
      const isText = operand.kind === 'constant' && typeof operand.value === 'string';
      text.push((isText ? text.pop()! + getConstantValue<string>(operand) : '') + pieces[index + 1]);
      return isText ? [] : [toScalar(context, operand).value];
    });
    validateText(context, text.join(' '), resultTypes.length);
    const results = resultTypes.map(createResult);
    const { location } = context;
    context.body.push(
      createInlineAsm({
        text,
        args,
        results,
        effect: getConstantValue<PtxEffect>(effect),
        requiredTarget,
        location,
      }),
    );
    const values = results.map((result) => createScalar(result));
    return isTuple ? context.bindings.createTuple(values) : (values[0] ?? UNDEFINED);
  };
  return { kind: 'builtin', call: lowerCall };
};
