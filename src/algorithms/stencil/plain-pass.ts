// A pass of one round without tiles. It evaluates the rule exactly once for each cell, so it runs the rules that
// cannot be tiled, and it is where every failure is reported.
import { grid, i32, withFailureValues } from 'warpstep';
import { getLinearIndex, toFieldIndex, type Axes, type Pass } from './pass.js';
import { applyUntil, applyUpdate, type BoundRule, type Element } from './rule.js';
import type { StencilBoundary } from './types.js';

/** Returns the coordinate that `offset` from `coordinate` reads, on an axis of length `extent`. */
export function resolveCoordinate(boundary: StencilBoundary, coordinate: i32, offset: i32, extent: i32): i32 {
  'use gpu';
  const distanceToEnd = (extent - coordinate) | 0;
  const moved = (coordinate + offset) | 0;
  if (boundary === 'fixed' || offset === 0) return moved;
  if (boundary === 'clamp') return offset >= distanceToEnd ? (extent - 1) | 0 : Math.max(moved, 0);
  if (moved >>> 0 < extent) return moved;
  // The radius may exceed the extent.
  return offset > 0 ? ((offset - distanceToEnd) | 0) % extent : (extent - 1 - (~moved % extent)) | 0;
}

/** Runs this thread's share of `pass` as round number `round`, and returns whether `until` held for all of it. */
export function runPlainPass(rule: BoundRule, pass: Pass, round: i32): boolean {
  'use gpu';
  const { sources, targets, shape, window } = pass;
  const { radius } = rule;
  const start = [window?.startRow ?? 0, 0, 0].slice(0, shape.length);
  const end = [window?.endRow ?? shape[0], ...shape.slice(1)];
  let isSettled = true;
  for (const cell of grid.range(start as [i32], end as [i32]) as Iterable<Axes>) {
    const index = getLinearIndex(shape, cell);
    const previous = sources.map((source) => source[index]);
    const readElements = (offsets: number[]): Element[] => {
      const neighbour = getLinearIndex(
        shape,
        cell.map((each, axis) => resolveCoordinate(rule.boundary, each, i32(offsets[axis]), shape[axis])),
      );
      return sources.map((source) => source[neighbour]);
    };
    const updateCell = (): Element[] => {
      const updated = applyUpdate(rule, toFieldIndex(pass, index), readElements);
      if (rule.until && !applyUntil(rule, updated, previous)) isSettled = false;
      return updated;
    };
    const isFixed =
      rule.boundary === 'fixed' &&
      cell.some((coordinate, axis) => coordinate < radius || ((shape[axis] - coordinate) | 0) <= radius);
    const fieldCell = [(cell[0] + (window?.firstRow ?? 0)) | 0, ...cell.slice(1)];
    const next = isFixed ? previous : withFailureValues({ cell: fieldCell, round }, updateCell);
    targets.forEach((target, field) => (target[index] = next[field]));
  }
  return isSettled;
}
