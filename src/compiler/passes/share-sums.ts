// Reassociates 32-bit integer sums so that they share partial sums, as the neighbourhoods of adjacent cells can:
//
//   x = a + b + c + d; y = b + e + c + d   becomes   t = b + c + d; x = a + t; y = e + t
import { Builder, createCopy } from '../ir/builder.js';
import type { Instruction, Operation, Value } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';

/** A shorter sum has little to share, and a longer one has too many pairs of terms. */
const MIN_TERMS = 4;
const MAX_TERMS = 27;

/** A value, or a partial sum that is emitted where it is first needed. */
interface Term {
  value?: Value;
  readonly operands?: readonly Term[];
}

function isAddition(instruction: Instruction): instruction is Operation {
  return (
    instruction.kind === 'op' && instruction.op === 'add' && ['i32', 'u32'].includes(instruction.result.type)
  );
}

/** Returns the terms of each sum at the top level of `body` that is not only part of other sums. None repeats a term. */
function listSums(body: Instruction[]): Map<Instruction, Term[]> {
  const additions = new Set<Instruction>(body.filter(isAddition));
  const otherOperands = new Set(
    flattenInstructions(body).flatMap((each) => (additions.has(each) ? [] : each.args)),
  );
  const termsByValue = new Map<Value, Term[]>();
  const sums = new Map<Instruction, Term[]>();
  for (const addition of body.filter(isAddition)) {
    const terms = addition.args.flatMap((value) => termsByValue.getOrInsert(value, [{ value }]));
    if (terms.length > MAX_TERMS || new Set(terms).size < terms.length) continue;
    if (!otherOperands.has(addition.result)) termsByValue.set(addition.result, terms);
    else if (terms.length >= MIN_TERMS) sums.set(addition, terms);
  }
  return sums;
}

/** Returns the pair of terms that the most `sums` contain, if more than one does. All list their terms in one order. */
function findCommonPair(sums: Term[][]): [Term, Term] | undefined {
  const counts = new Map<Term, Map<Term, number>>();
  let [commonPair, maxCount]: [[Term, Term] | undefined, number] = [undefined, 1];
  for (const terms of sums) {
    for (const [index, first] of terms.entries()) {
      const partners = counts.getOrInsertComputed(first, () => new Map());
      for (const second of terms.slice(index + 1)) {
        const count = (partners.get(second) ?? 0) + 1;
        partners.set(second, count);
        if (count > maxCount) [commonPair, maxCount] = [[first, second], count];
      }
    }
  }
  return commonPair;
}

/** Returns `body` with shared partial sums. The additions that they replace remain, as dead code. */
export function shareSums(body: Instruction[]): Instruction[] {
  const sums = listSums(body);
  for (const terms of sums.values()) terms.sort((a, b) => a.value!.id - b.value!.id);
  for (let pair; (pair = findCommonPair([...sums.values()]));) {
    const operands = pair;
    const partialSum = { operands };
    for (const [sum, terms] of sums) {
      const others = terms.filter((term) => !operands.includes(term));
      if (others.length === terms.length - 2) sums.set(sum, [...others, partialSum]);
    }
  }
  return body.flatMap((instruction) => {
    const terms = sums.get(instruction);
    if (!terms?.some(({ operands }) => operands)) return instruction;
    const { result, location } = instruction as Operation;
    const builder = new Builder(location);
    const emitSum = (operands: readonly Term[]): Value =>
      operands
        .map((term) => (term.value ??= emitSum(term.operands!)))
        .reduce((a, b) => builder.emitOpcode('add', a, b));
    const copy = createCopy(result, emitSum(terms), location);
    return [...builder.body, copy];
  });
}
