// Keeps an `f64` in 32 bits if it only ever holds `f32` values, as a running maximum that starts from `-Infinity` does.
// Selecting and comparing are exact, so no result changes.
import { createInlineAsm } from '../ir/inline-asm.js';
import {
  createConstantValue,
  createValue,
  type InlineAsm,
  type Instruction,
  type Opcode,
  type Value,
} from '../ir/ir.js';
import { flattenInstructions, getResults, rewriteBodies } from '../ir/walk.js';
import { collectDependencies, findReachable } from '../analysis/dependencies.js';

const EXACT_OPCODES = new Set<Opcode>(['select', 'min', 'max', 'neg', 'abs']);

function isWidenedFloat({ type, definition }: Value): boolean {
  return type === 'f64' && definition?.op === 'convert' && definition.args[0].type === 'f32';
}

/** Returns the results and label parameters that derive from `f32` values by exact operations alone. */
function findDemotableValues(instructions: readonly Instruction[]): Set<Value> {
  const results = instructions.flatMap(getResults).filter(({ type }) => type === 'f64');
  if (!results.some(isWidenedFloat)) return new Set();
  const parameters = new Set(instructions.flatMap((each) => ('label' in each ? each.label.parameters : [])));
  const sources = collectDependencies(instructions);
  const candidates = new Set(
    results.filter((each) => parameters.has(each) || EXACT_OPCODES.has(each.definition?.op as Opcode)),
  );
  const users = new Map<Value, Value[]>();
  for (const candidate of candidates)
    for (const source of sources.get(candidate) ?? [])
      if (source.type === 'f64') users.getOrInsert(source, []).push(candidate);
  const isExactConstant = ({ constant }: Value): boolean =>
    constant !== undefined && Object.is(Math.fround(Number(constant)), constant);
  const inexact = users
    .keys()
    .filter((each) => !candidates.has(each) && !isWidenedFloat(each) && !isExactConstant(each));
  // A value that derives from constants alone needs no conversion as an f64, so it stays one unless it meets an f32.
  const getUsers = (value: Value): Value[] | undefined => users.get(value);
  const exact = candidates.difference(findReachable(inexact, getUsers));
  const mixed = exact.intersection(findReachable(results.filter(isWidenedFloat), getUsers));
  return exact.intersection(
    findReachable(mixed, (value) => (exact.has(value) ? sources.get(value) : undefined)),
  );
}

/**
 * Compares an `f32` with an `f64` argument in 32 bits. No `f32` lies between the argument and its rounding in either
 * direction, so the rounding that is on the argument's side of every `f32` gives the same result.
 */
function demoteComparisons(body: Instruction[]): Instruction[] {
  const roundings = new Map<string, InlineAsm>();
  for (const each of flattenInstructions(body)) {
    if (each.kind !== 'op' || (each.op !== 'lt' && each.op !== 'le')) continue;
    if (!each.args.some(isWidenedFloat) || !each.args.some(({ input }) => input)) continue;
    each.args = each.args.map((arg, index) => {
      if (!arg.input) return arg.definition!.args[0];
      const mode = (each.op === 'lt') === (index === 0) ? 'rm' : 'rp';
      const rounding = roundings.getOrInsertComputed(`${mode} ${arg.id}`, () =>
        createInlineAsm({
          text: [`cvt.${mode}.f32.f64 $0, `, ';'],
          args: [arg],
          results: [createValue('f32')],
          effect: 'none',
          location: each.location,
        }),
      );
      return rounding.results[0];
    });
  }
  return [...roundings.values(), ...body];
}

export function demoteFloats(body: Instruction[]): Instruction[] {
  return demoteComparisons(demoteValues(body));
}

function demoteValues(body: Instruction[]): Instruction[] {
  const instructions = flattenInstructions(body);
  const demoted = new Map(
    findDemotableValues(instructions)
      .values()
      .map((value) => [value, createValue('f32')]),
  );
  if (demoted.size === 0) return body;
  const toFloat32 = (value: Value): Value | undefined => {
    if (value.type !== 'f64') return value;
    if (value.constant === undefined)
      return isWidenedFloat(value) ? value.definition!.args[0] : demoted.get(value);
    return Object.is(Math.fround(Number(value.constant)), value.constant)
      ? createConstantValue('f32', value.constant)
      : undefined;
  };
  for (const each of instructions)
    if ('label' in each)
      each.args = each.args.map((arg, index) =>
        demoted.has(each.label.parameters[index]) ? toFloat32(arg)! : arg,
      );
  /** Redefines each of `values` that is demoted as a conversion, for the operations that still need an `f64`. */
  const createConversions = (values: readonly Value[], { location }: Instruction): Instruction[] =>
    values
      .filter((value) => demoted.has(value))
      .map(
        (result) =>
          (result.definition = { kind: 'op', op: 'convert', args: [demoted.get(result)!], result, location }),
      );
  const demoteInstruction = (each: Instruction): Instruction[] => {
    if (each.kind === 'block' || each.kind === 'loop') {
      const conversions = createConversions(each.label.parameters, each);
      each.label.parameters = each.label.parameters.map((parameter) => demoted.get(parameter) ?? parameter);
      if (each.kind === 'loop') each.body.unshift(...conversions);
      return each.kind === 'loop' ? [each] : [each, ...conversions];
    }
    const args = each.kind === 'op' ? each.args.map(toFloat32) : [undefined];
    if (each.kind !== 'op' || !args.every((arg) => arg !== undefined)) return [each];
    const result = demoted.get(each.result);
    if (result)
      return [(result.definition = { ...each, args, result }), ...createConversions([each.result], each)];
    if (each.result.type === 'bool') each.args = args;
    return [each];
  };
  return rewriteBodies(body, (list) => list.flatMap(demoteInstruction));
}
