// A set of a thread's cells, with one bit for each.
import type { i32 } from 'warpstep';
import { WORD_BITS, type TileLayout } from './tile-layout.js';

/** Bit k of word w stands for cell `w * cellsPerMaskWord + k`. */
export type CellMask = i32[];

/** Returns a mask in which every word is `word`. */
export function fillMask({ maskWordCount }: TileLayout, word: i32): CellMask {
  'use gpu';
  return new Array<i32>(maskWordCount).fill(word);
}

export function hasCell({ cellsPerMaskWord }: TileLayout, mask: CellMask, cell: number): boolean {
  'use gpu';
  return (mask[Math.floor(cell / cellsPerMaskWord)] & (1 << (cell % cellsPerMaskWord))) !== 0;
}

/** Adds `cell` to `mask`, unless `isExcluded`. */
export function addCell(
  { cellsPerMaskWord }: TileLayout,
  mask: CellMask,
  cell: number,
  isExcluded: boolean,
): void {
  'use gpu';
  mask[Math.floor(cell / cellsPerMaskWord)] |= isExcluded ? 0 : 1 << (cell % cellsPerMaskWord);
}

/** Whether some cell is in all of `masks`. */
export function haveCommonCell(...masks: CellMask[]): boolean {
  'use gpu';
  return (
    masks[0].reduce((bits, _, word) => bits | masks.reduce((common, mask) => common & mask[word], -1), 0) !==
    0
  );
}

/** Returns the mask of the cells whose offset from the thread's first is within `bounds`, a start and an end for each axis. */
export function createBoxMask(layout: TileLayout, bounds: i32[][]): CellMask {
  'use gpu';
  const { cellsPerThread, cellStrides, cellsPerMaskWord, maskMultipliers } = layout;
  const offsetsPerWord = cellsPerMaskWord / cellStrides[0];
  return fillMask(layout, 0).map((_, word) =>
    bounds
      .map((axisBounds, axis) => {
        const [first, count] =
          axis === 0 ? [word * offsetsPerWord, offsetsPerWord] : [0, cellsPerThread[axis]];
        const [belowStart, belowEnd] = axisBounds.map((bound) => {
          const bitCount = (Math.min(Math.max(bound, first), first + count) - first) * cellStrides[axis];
          return bitCount === WORD_BITS ? -1 : ~(-1 << bitCount);
        });
        return Math.imul(belowEnd & ~belowStart, maskMultipliers[axis]);
      })
      .reduce((a, b) => a & b),
  );
}
