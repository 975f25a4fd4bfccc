// The collectives of one block.
import type { Group } from '../group.js';
import { assertCollectiveAllowed, throwCompileError } from '../intrinsics/primitives.js';
import { getRankInBlock, getBlockSize } from '../intrinsics/threads.js';
import { runTracedBody } from '../intrinsics/trace.js';
import { defineRange } from '../range.js';
import { createReductions, type Reductions } from '../reductions.js';
import { syncBlock, syncWholeBlock, voteAnyInBlock } from './barrier.js';
import { reduceBlock, scanBlock } from './block-reductions.js';
import { sortBlock } from './sort.js';

export interface Block extends Group, Reductions {
  /**
   * Sorts the tuples `keys` of all threads as one list, in which thread 0's come first, and returns `keys`. It is in
   * place and stable, and moves each element of the tuple `values` with its key. The order is that of
   * `TypedArray.prototype.sort`, with `compare` if that is given.
   * @example const nearest = block.sort(loadVector(distances, 4 * block.rank, 4));
   */
  sort<Keys extends unknown[]>(
    keys: Keys,
    values?: unknown[],
    compare?: (a: Keys[number], b: Keys[number]) => number,
  ): Keys;
}

function voteWholeBlock(name: string, condition: boolean): boolean {
  assertCollectiveAllowed('block', name);
  return runTracedBody('block barrier', `block.${name}`, () => {
    const holds = voteAnyInBlock(condition);
    syncWholeBlock(`block.${name}`);
    return holds;
  });
}

/**
 * The threads that share `shared` arrays. `sync` ignores threads that have returned; the other collectives need all.
 * @example const total = block.sum(value);
 */
export const block: Block = Object.freeze({
  ...createReductions('block', { reduceValues: reduceBlock, scanValues: scanBlock }),
  get rank() {
    return getRankInBlock();
  },
  get size() {
    return getBlockSize();
  },
  range: defineRange({ getRank: getRankInBlock, getSize: getBlockSize, unit: 'thread', isGridStride: false }),
  sync() {
    'use gpu';
    assertCollectiveAllowed('block', 'sync');
    runTracedBody('block barrier', 'block.sync', syncBlock);
  },
  sort<Keys extends unknown[]>(keys: Keys, values?: unknown[], compare?: (a: unknown, b: unknown) => number) {
    assertCollectiveAllowed('block', 'sort');
    if (
      !Array.isArray(keys) ||
      (values !== undefined && !(Array.isArray(values) && values.length === keys.length))
    ) {
      throwCompileError(
        'block.sort takes a tuple of keys, and optionally a tuple of as many values.',
        'Write block.sort([key0, key1], [value0, value1]).',
      );
    }
    if (keys.length === 0) return keys;
    if (!compare && typeof keys[0] === 'object')
      throwCompileError(
        'These keys of block.sort have no default order.',
        'Pass a comparator as the third argument.',
      );
    runTracedBody('block barrier', 'block.sort', () => sortBlock(keys, values, compare));
    return keys;
  },
  any: (condition: boolean) => voteWholeBlock('any', condition),
  all: (condition: boolean) => !voteWholeBlock('all', !condition),
});
