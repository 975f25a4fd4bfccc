// Recognizes a range that transposes: neighbouring threads store to different rows, and threads a row apart store to
// neighbouring elements. The cache merges those stores only if the blocks run in the order of their indices.
import { getIntegerConstant, type Instruction, type Loop, type Opcode, type Value } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';
import { matchInductionVariable, matchLoopForm } from './loop-form.js';

/** With a smaller constant stride, the stores of one warp share cache lines. */
const MIN_ROW_LENGTH = 32n;
const STRIDE_PRESERVING_OPCODES = new Set<Opcode>(['add', 'sub', 'convert', 'min', 'max', 'elementAddress']);

function storesByColumn(loop: Loop): boolean {
  const form = matchLoopForm(loop);
  const variable = form && matchInductionVariable(form);
  if (!variable) return false;
  const counter = loop.label.parameters[variable.index];
  const operations = flattenInstructions(loop.body).filter((each) => each.kind === 'op');
  // The front end emits these in the order of the axes.
  const lastAxis = operations.findLast(
    ({ op, args }) => op === 'assumeBelow' && loop.label.parameters.includes(args[0]),
  );
  const columns = new Set<Value | undefined>([lastAxis?.result]);
  const scaledColumns = new Set<Value>();
  for (const { op, args, result } of operations) {
    const isRemainder = op === 'rem' || (op === 'sub' && args[1].definition?.op === 'mul');
    const isRowLength = (arg: Value): boolean =>
      (getIntegerConstant(arg) ?? MIN_ROW_LENGTH) >= MIN_ROW_LENGTH;
    if (isRemainder && args[0] === counter) columns.add(result);
    else if (op === 'mul' && args.some((arg) => columns.has(arg)) && args.every(isRowLength))
      scaledColumns.add(result);
    else if (STRIDE_PRESERVING_OPCODES.has(op))
      for (const values of [columns, scaledColumns])
        if (args.some((arg) => values.has(arg))) values.add(result);
  }
  return form.instructions.some(
    (each) => each.kind === 'store' && each.space === 'global' && scaledColumns.has(each.args[0]),
  );
}

/** Whether a grid range among `instructions` stores to an index that has its column multiplied by a row length. */
export function hasTransposingRange(instructions: readonly Instruction[]): boolean {
  return instructions.some((each) => each.kind === 'loop' && each.isGridRange && storesByColumn(each));
}
