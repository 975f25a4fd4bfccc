// Writes the parallel move that assigns a jump's arguments to the parameters of its label.
import type { ScalarType } from '../../abi/scalars.js';
import { isInteger, type Label, type Loop, type Value } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';
import { getBitsSuffix, type PtxWriter } from './writer.js';

interface Move {
  readonly type: ScalarType;
  readonly to: string;
  from: string;
}

/**
 * Returns the `moves` that swap two integers around an outer `loop`, to be done with XOR. ptxas would copy the
 * temporary at the top of the iteration, which takes registers from the inner loops.
 */
function findInPlaceSwaps(moves: readonly Move[], loop: Loop | undefined): Move[] {
  const sourceByTarget = new Map(moves.map(({ to, from }) => [to, from]));
  const swaps = moves.filter(({ type, to, from }) => isInteger(type) && sourceByTarget.get(from) === to);
  return loop && swaps.length > 0 && flattenInstructions(loop.body).some(({ kind }) => kind === 'loop')
    ? swaps
    : [];
}

/** Assigns `args` to the parameters of `label`. `loop` is given if the jump is its back edge. */
export function writeMoves(writer: PtxWriter, label: Label, args: readonly Value[], loop?: Loop): void {
  const all = label.parameters
    .map((parameter, index) => ({
      type: parameter.type,
      to: writer.getOperand(parameter),
      from: writer.getOperand(args[index]),
    }))
    .filter(({ to, from }) => to !== from);
  const swaps = new Set(findInPlaceSwaps(all, loop));
  const moves: Move[] = all.filter((move) => !swaps.has(move));
  const targets = new Set(moves.map(({ to }) => to));
  for (const move of moves.filter(({ from }) => targets.has(from))) {
    const temporary = writer.createRegister(move.type);
    writer.writeInstructions(`mov.${getBitsSuffix(move.type)} ${temporary}, ${move.from}`);
    move.from = temporary;
  }
  for (const { type, to, from } of moves)
    writer.writeInstructions(`mov.${getBitsSuffix(type)} ${to}, ${from}`);
  // Swaps come last, since another move may read one of the swapped registers.
  for (const { type, to, from } of swaps)
    if (to < from)
      for (const each of [to, from, to])
        writer.writeInstructions(`xor.${getBitsSuffix(type)} ${each}, ${to}, ${from}`);
}
