// A pass of several rounds: each block loads a tile with its halo, advances it in registers and stores what it owns.
import { block, blockIdx, gridDim, relaxed, type i32 } from 'warpstep';
import type { Pass } from '../pass.js';
import type { Element } from '../rule.js';
import { runStreamedPass } from './streamed-pass.js';
import {
  assignElements,
  loadElements,
  publishElements,
  readExchangeBuffer,
  reloadElements,
  storeElements,
} from './tile-memory.js';
import { parseContext, type TileProgram } from './tile-program.js';
import { MAX_DEPTH, shiftVotes } from '../votes.js';

/** A thread's elements of its block's only tile. They stay in registers between passes. */
export interface ResidentTile {
  readonly elements: Element[];
  /** Whether its owned cells equal the sources of the next pass, which then need not load them. */
  isCurrent: boolean;
}

/** Advances `elements`, of the tile that `context` describes, by `roundCount` rounds. Returns this thread's votes. */
function advanceTile(
  program: TileProgram,
  context: i32[],
  elements: Element[],
  roundCount: i32,
  isExhaustive: boolean,
): i32 {
  'use gpu';
  let votes = 0;
  const runRounds = (isExhaustiveFlag: i32): void => {
    // With a constant bound on its trip count, the loop needs no poll.
    for (let round = 0; round < Math.min(roundCount, MAX_DEPTH); round++) {
      publishElements(program, round & 1, elements);
      block.sync();
      const received = readExchangeBuffer(program, round & 1, program.layout.sharedReads);
      const results = program.computeRound([isExhaustiveFlag], context, elements, received, []);
      votes |= shiftVotes(results[0] as i32, round);
      assignElements(elements, results.slice(1));
    }
  };
  // With a branch in the loop instead of two loops, no cell would be updated in place.
  if (program.canSample && !isExhaustive) runRounds(0);
  else runRounds(1);
  return votes;
}

/** Runs this block's tiles of `pass` for `roundCount` rounds, and returns this thread's votes. */
export function runTiledPass(program: TileProgram, pass: Pass, roundCount: i32, isExhaustive: boolean): i32 {
  'use gpu';
  const { layout, tileCount } = program;
  if (layout.stageCount > 0) return runStreamedPass(program, pass, roundCount);
  const loadTile = (tileIndex: i32): Element[] =>
    loadElements(program, pass.sources, program.listLoadPositions([tileIndex]));
  const prefetched = layout.isPrefetching ? loadTile(blockIdx.x) : undefined;
  let votes = 0;
  for (let tileIndex = blockIdx.x; tileIndex < tileCount; tileIndex = (tileIndex + gridDim.x) | 0) {
    const elements = prefetched?.slice() ?? loadTile(tileIndex);
    // After its last tile, every block prefetches the same one, which is then in the cache.
    if (prefetched) assignElements(prefetched, loadTile(Math.min((tileIndex + gridDim.x) | 0, tileCount)));
    const context = program.describeCells([tileIndex]);
    // Other threads may still be reading the previous tile from shared memory.
    block.sync();
    votes |= advanceTile(program, context, elements, roundCount, isExhaustive);
    const { ownedMask } = parseContext(layout, context);
    storeElements(program, pass.targets, program.listStorePositions([tileIndex]), ownedMask, elements);
  }
  return votes;
}

/** Like `runTiledPass`, in a grid with one block for each tile. With `omitsInterior`, it stores only what is in a halo. */
export function runResidentPass(
  program: TileProgram,
  pass: Pass,
  roundCount: i32,
  isExhaustive: boolean,
  { elements, isCurrent }: ResidentTile,
  omitsInterior: boolean,
): i32 {
  'use gpu';
  const tile: [i32] = [blockIdx.x];
  // `roundCount` is not negative, so this changes no mask. If the masks were the same in every pass, ptxas would hoist the
  // test of each bit, run out of predicates, and then issue each shared load just before its use.
  const context = program
    .describeCells(tile)
    .map((word, index) => (index < 2 * program.layout.maskWordCount ? word | (roundCount >> 31) : word));
  const { ownedMask } = parseContext(program.layout, context);
  const keptMask = ownedMask.map((word) => (isCurrent ? word : 0));
  reloadElements(program, pass.sources, program.listLoadPositions(tile), keptMask, elements);
  const omittedMask = program.computeInteriorMask(tile).map((word) => (omitsInterior ? word : 0));
  const storedMask = ownedMask.map((word, index) => word & ~omittedMask[index]);
  const votes = advanceTile(program, context, elements, roundCount, isExhaustive);
  storeElements(program, pass.targets, program.listStorePositions(tile), storedMask, elements);
  return votes;
}

/** Adds the `votes` of the block's threads to `words[index]`, with one atomic in device memory. */
export function castVotes(
  { blockVotes, rankInBlock }: TileProgram,
  words: Int32Array,
  index: i32,
  votes: i32,
): void {
  'use gpu';
  if (votes !== 0) relaxed.or(blockVotes, 0, votes, 'block');
  block.sync();
  if (rankInBlock !== 0) return;
  if (blockVotes[0] !== 0) relaxed.or(words, index, blockVotes[0]);
  blockVotes[0] = 0;
}
