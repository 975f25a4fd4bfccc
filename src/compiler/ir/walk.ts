// Traverses, rewrites and clones structured IR.
import { createValue, type Instruction, type Jump, type Label, type Loop, type Value } from './ir.js';

export function visitInstructions(
  body: readonly Instruction[],
  visit: (instruction: Instruction) => void,
): void {
  for (const instruction of body) {
    visit(instruction);
    if ('body' in instruction) visitInstructions(instruction.body, visit);
  }
}

export function flattenInstructions(body: readonly Instruction[]): Instruction[] {
  const instructions: Instruction[] = [];
  visitInstructions(body, (instruction) => instructions.push(instruction));
  return instructions;
}

/** Replaces `body` and each list nested in it by the result of `rewrite`, innermost first. */
export function rewriteBodies(
  body: Instruction[],
  rewrite: (body: Instruction[]) => Instruction[],
): Instruction[] {
  for (const instruction of body) {
    if ('body' in instruction) instruction.body = rewriteBodies(instruction.body, rewrite);
  }
  return rewrite(body);
}

export function groupJumpsByLabel(body: readonly Instruction[]): Map<Label, Jump[]> {
  const jumps = new Map<Label, Jump[]>();
  visitInstructions(body, (instruction) => {
    if (instruction.kind === 'jump') jumps.getOrInsert(instruction.label, []).push(instruction);
  });
  return jumps;
}

/** Returns every value that `instruction` reads: its `args`, and the conditions that `schedule-checks` adds. */
export function getOperands(instruction: Instruction): Value[] {
  if (instruction.kind === 'load') return [...instruction.args, ...(instruction.onlyIf ?? [])];
  return instruction.kind === 'check' && instruction.unless
    ? [...instruction.args, instruction.unless]
    : instruction.args;
}

export function getResults(instruction: Instruction): readonly Value[] {
  if ('label' in instruction && instruction.kind !== 'jump') return instruction.label.parameters;
  if ('results' in instruction) return instruction.results;
  return 'result' in instruction ? [instruction.result] : [];
}

/** Copies `body` with new results and labels. `renamed` maps old values to new ones, and receives the new results. */
export function cloneBody(
  body: readonly Instruction[],
  renamed: Map<Value, Value>,
  labels = new Map<Label, Label>(),
): Instruction[] {
  const renameValue = (value: Value): Value => {
    const copy = createValue(value.type, value.interval);
    renamed.set(value, copy);
    return copy;
  };
  const cloneNestedBody = (list: Instruction[]): Instruction[] => cloneBody(list, renamed, labels);
  return body.map((instruction): Instruction => {
    const args = instruction.args.map((arg) => renamed.get(arg) ?? arg);
    if ('results' in instruction)
      return { ...instruction, args, results: instruction.results.map(renameValue) };
    switch (instruction.kind) {
      case 'op': {
        const result = renameValue(instruction.result);
        return (result.definition = { ...instruction, args, result });
      }
      case 'load':
        return { ...instruction, args, result: renameValue(instruction.result) };
      case 'if':
        return { ...instruction, args, body: cloneNestedBody(instruction.body) };
      case 'block':
      case 'loop': {
        const label = { parameters: instruction.label.parameters.map(renameValue) };
        labels.set(instruction.label, label);
        return { ...instruction, args, label, body: cloneNestedBody(instruction.body) };
      }
      case 'jump':
        return { ...instruction, args, label: labels.get(instruction.label) ?? instruction.label };
      default:
        return { ...instruction, args };
    }
  });
}

/** Replaces each loop in `body` for which `replace` returns instructions, innermost first. */
export function replaceLoops(
  body: Instruction[],
  replace: (loop: Loop) => Instruction[] | undefined,
): Instruction[] {
  return rewriteBodies(body, (list) => {
    // A loop is left only by a jump, so it is the last instruction of its list.
    const last = list.at(-1);
    const replacement = last?.kind === 'loop' ? replace(last) : undefined;
    return replacement ? list.slice(0, -1).concat(replacement) : list;
  });
}
