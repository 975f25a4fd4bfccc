// Runs a range program in JavaScript, one thread after another, with the indices that the documentation gives each.
import { compileFunction } from 'node:vm';
import type { RangeArguments, RangeProgram } from './program.js';

export interface Reference {
  /** The ranks of the threads that fail. */
  readonly failingRanks: Set<number>;
  /** Whether two threads access one element, and the result may depend on their order. */
  readonly hasRace: boolean;
}

class ThreadFailure extends Error {}

const UPDATES = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  min: (a, b) => (b < a ? b : a),
  max: (a, b) => (b > a ? b : a),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
};

/** Updates `buffers`, which maps the owners of the views to typed arrays, as `program` does. */
export function runInJavaScript(
  { body, gridSize }: RangeProgram,
  { views, n, failingIndex }: RangeArguments,
  buffers,
): Reference {
  let rank = 0;
  let mode: 'plain' | 'atomic' = 'plain';
  const uses = new Map<string, { ranks: Set<number>; kinds: Set<string> }>();
  const arrays = Object.values(views).map(({ owner, offset, length }) => {
    const locateElement = (key, kind): number => {
      if (!(Number(key) < length)) throw new ThreadFailure();
      const use = uses.getOrInsertComputed(`${owner} ${offset + Number(key)}`, () => ({
        ranks: new Set(),
        kinds: new Set(),
      }));
      use.ranks.add(rank);
      use.kinds.add(mode === 'atomic' ? mode : kind);
      return offset + Number(key);
    };
    return new Proxy(
      {},
      {
        get: (_, key) => (key === 'length' ? length : buffers[owner][locateElement(key, 'read')]),
        set: (_, key, value) => Reflect.set(buffers[owner], locateElement(key, 'write'), value),
      },
    );
  });
  const createAtomic = (update) => (array, index, operand) => {
    mode = 'atomic';
    array[index] = update(array[index], buffers[views.counts.owner].constructor.of(operand)[0]);
    mode = 'plain';
  };
  const library = {
    grid: {
      get rank() {
        return rank;
      },
      *range(...bounds) {
        const [start, end] = [bounds.at(-2) ?? 0, bounds.at(-1)];
        const count = Array.isArray(end) ? end[0] * end[1] : end - start;
        for (let position = rank; position < count; position += gridSize)
          yield Array.isArray(end) ? [Math.floor(position / end[1]), position % end[1]] : start + position;
      },
    },
    relaxed: Object.fromEntries(
      Object.entries(UPDATES).map(([name, update]) => [name, createAtomic(update)]),
    ),
    i32: (value) => value | 0,
    assert(condition) {
      if (!condition) throw new ThreadFailure();
    },
  };
  const runThread = compileFunction(body, [
    ...Object.keys(library),
    ...Object.keys(views),
    'n',
    'failingIndex',
  ]);
  const failingRanks = new Set<number>();
  for (; rank < gridSize; rank++) {
    try {
      runThread(...Object.values(library), ...arrays, n, failingIndex);
    } catch (error) {
      if (!(error instanceof ThreadFailure)) throw error;
      failingRanks.add(rank);
    }
  }
  const hasRace = uses
    .values()
    .some(({ ranks, kinds }) => ranks.size > 1 && (kinds.has('write') || kinds.size > 1));
  return { failingRanks, hasRace };
}
