// One round of a thread's cells, in registers. Each round makes the outermost `radius` exact cells of a halo inexact, and
// those are scratch values from then on: they are computed, but neither vote nor fail.
import { convertToElement, ptx, typeOf } from 'warpstep';
import { splitElements, type BoundRule, type Element, type SpeculativeRule } from '../rule.js';
import { addCell, fillMask, hasCell, haveCommonCell } from './cell-mask.js';
import type { CellContext } from './tile.js';
import { WARP_SIZE, type TileLayout } from './tile-layout.js';
import { FAILURE_VOTE } from '../votes.js';

/** Returns the `element` of the lane at `laneStep`. Unlike `warp.shuffle`, it is removed if the rule does not use it. */
function shuffleElement(element: Element, laneStep: number): Element {
  'use gpu';
  const type = typeOf(element) as 'i32' | 'u32' | 'f32' | 'i64' | 'u64' | 'f64';
  const opcode = laneStep < 0 ? 'shfl.sync.up.b32' : 'shfl.sync.down.b32';
  const [distance, laneLimit] = laneStep < 0 ? [-laneStep, 0] : [laneStep, WARP_SIZE - 1];
  if (type === 'i32' || type === 'u32' || type === 'f32')
    return ptx(type, 'none')`${opcode} $0, ${element}, ${distance}, ${laneLimit}, -1;`;
  const words = ptx(['u32', 'u32'], 'none')`mov.b64 {$0, $1}, ${element};`;
  const [low, high] = words.map((word) => shuffleElement(word, laneStep));
  return ptx(type, 'none')`mov.b64 $0, {${low}, ${high}};`;
}

/** Replaces the cells of `window` that are outside the field by the nearest cell inside. */
function clampWindow(radius: number, layout: TileLayout, context: CellContext, window: Element[]): void {
  'use gpu';
  for (const [axis, stride] of layout.windowStrides.entries()) {
    const [cellsBefore, cellsAfter] = [context.cellsBefore[axis], context.cellsAfter[axis]];
    if (cellsBefore >= radius && cellsAfter >= layout.cellsPerThread[axis] + radius) continue;
    // The window is symmetric, so one pass moves outwards from the thread's first cell in both directions.
    layout.window.forEach(({ offsets }, index) => {
      if (offsets[axis] > 0)
        window[index] = offsets[axis] >= cellsAfter ? window[index - stride] : window[index];
      const mirrored = window.length - 1 - index;
      const distance = -layout.window[mirrored].offsets[axis];
      if (distance > 0)
        window[mirrored] = distance > cellsBefore ? window[mirrored + stride] : window[mirrored];
    });
  }
}

/**
 * Returns a thread's votes, and then the next elements of its cells in each field. The votes are 1 if `until` is false
 * for a real cell, and `FAILURE_VOTE` if the rule fails on one. `planes` has, for each field, the thread's elements in
 * each plane within the radius along a streamed axis, or else in just one. `received` has the elements that it has read
 * from shared memory. Unless `isExhaustive`, `until` is evaluated for one cell only.
 */
export function computeRound(
  { radius, boundary, fields }: BoundRule,
  { update, until }: SpeculativeRule,
  layout: TileLayout,
  context: CellContext,
  planes: Element[][][],
  received: Element[],
  isExhaustive: boolean,
): Element[] {
  'use gpu';
  const middle = planes[0].length >> 1;
  const inputs = splitElements(received, planes.length).map((part, field) =>
    planes[field][middle].concat(part),
  );
  const windows = inputs.map((elements) => {
    const window = layout.window.map(({ laneStep, input }) =>
      laneStep === 0 ? elements[input] : shuffleElement(elements[input], laneStep),
    );
    if (boundary === 'clamp') clampWindow(radius, layout, context, window);
    return window;
  });
  const [failedMask, unsettledMask] = [fillMask(layout, 0), fillMask(layout, 0)];
  const nextCells = layout.neighbourhoods.map((neighbourhood, cell) => {
    const { results, isValid } = update.evaluate([
      // The rule reads only the middle of another plane's part of the neighbourhood.
      ...windows.flatMap((window, field) =>
        planes[field].flatMap((plane, position) =>
          position === middle
            ? neighbourhood.map((index) => window[index])
            : new Array<Element>(neighbourhood.length).fill(plane[cell]),
        ),
      ),
      context.indices[cell],
    ]);
    if (!update.canFail) return results;
    addCell(layout, failedMask, cell, isValid);
    // The result of a failure is arbitrary, and the next round assumes that its inputs are elements.
    return fields.map((field, position) => convertToElement(field, results[position]));
  });
  const testCell = (cell: number): void => {
    const { results, isValid } = until!.evaluate([
      ...nextCells[cell],
      ...inputs.map((elements) => elements[cell]),
    ]);
    if (until!.canFail) addCell(layout, failedMask, cell, isValid);
    addCell(layout, unsettledMask, cell, results[0]);
  };
  if (until && isExhaustive) nextCells.map((_, cell) => testCell(cell));
  else if (until) testCell(nextCells.length >> 1);
  const { updatedMask, ownedMask } = context;
  return [
    (haveCommonCell(updatedMask, ownedMask, unsettledMask) ? 1 : 0) |
      (haveCommonCell(updatedMask, ownedMask, failedMask) ? FAILURE_VOTE : 0),
    ...inputs.flatMap((elements, field) =>
      nextCells.map((next, cell) =>
        boundary !== 'fixed' || hasCell(layout, updatedMask, cell) ? next[field] : elements[cell],
      ),
    ),
  ];
}
