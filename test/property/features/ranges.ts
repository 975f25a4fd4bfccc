// Generates loops over ranges with a start or with several axes, and implements those ranges in JavaScript.
import { createInnerContext, type Context } from '../context.js';
import type { BodyGenerator } from '../loops.js';
import { generateOutput } from '../outputs.js';

/** Returns a loop whose body folds each index into an output, so that the indices and their order are compared. */
export function generateRangeLoop(outer: Context, generateBody: BodyGenerator): string[] {
  const { choose, createName } = outer;
  const context = createInnerContext(outer, { loopDepth: outer.loopDepth + 1 });
  const [counters, hash] = [choose.generateList(1, 3, () => createName('k')), createName('hash')];
  const isTuple = counters.length > 1 || choose.drawBoolean(0.3);
  const toBound = (parts: string[]): string => (isTuple ? `[${parts.join(', ')}]` : parts[0]);
  const ends = counters.length === 1 ? 'many 100 count*9' : '1 3 5 7 7 8 count count+2 count-3 many%11';
  const bounds = [
    ...(!isTuple || choose.drawBoolean(0.6)
      ? [counters.map(() => choose.pickWord('0 1 1 2 -3 row%4 count'))]
      : []),
    counters.map(() => choose.pickWord(ends)),
  ];
  context.counters.push(...counters);
  context.jumps.push(
    () => 'continue;',
    () => 'break;',
  );
  return [
    `let ${hash} = 0;`,
    `for (const ${toBound(counters)} of grid.range(${bounds.map(toBound).join(', ')})) {`,
    ...counters.map((counter) => `${hash} = (Math.imul(${hash}, 31) + ${counter} + 1) | 0;`),
    ...generateBody(context),
    '}',
    generateOutput(hash, 'integer', 31),
  ];
}

type Bound = number | readonly number[];

/** Yields the indices of `grid.range(...bounds)` that thread `rank` of `threadCount` gets. */
export function* iterateRange(rank: number, threadCount: number, bounds: readonly Bound[]): Generator<Bound> {
  const ends = [bounds.at(-1)!].flat();
  const starts = bounds.length === 2 ? [bounds[0]].flat() : ends.map(() => 0);
  const indices = ends.reduce<number[][]>(
    (prefixes, end, axis) =>
      prefixes.flatMap((prefix) =>
        Array.from({ length: end - starts[axis] }, (_, offset) => [...prefix, starts[axis] + offset]),
      ),
    [[]],
  );
  for (let position = rank; position < indices.length; position += threadCount)
    yield typeof bounds[0] === 'number' ? indices[position][0] : indices[position];
}
