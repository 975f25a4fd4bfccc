// How tiles of a given size cover a field.
import type { Rule } from './rule.js';
import type { TileGrid } from './tiles/tile.js';
import { getProduct, type BlockShape } from './tiles/tile-layout.js';

export interface TilePlan {
  readonly blockShape: BlockShape;
  /** The most rounds in a pass. */
  readonly depth: number;
  /** The planes that a streamed tile stores. */
  readonly segmentLength?: number;
}

/** Returns the tiles of `plan` in a field of `shape`. Their count is infinite if the halos leave no cell to own. */
export function createTileGrid(
  { radius, boundary }: Rule,
  fieldShape: readonly number[],
  {
    blockShape: { cellsPerThread, threadsPerBlock, vectorLength },
    depth,
    segmentLength = fieldShape[0],
  }: TilePlan,
): TileGrid {
  const shape = fieldShape.slice(-cellsPerThread.length);
  const isPeriodic = boundary === 'periodic';
  const halos = shape.map((_, axis) => {
    const unit = axis === shape.length - 1 ? vectorLength : 1;
    return Math.ceil((depth * radius) / unit) * unit;
  });
  const tileCounts = shape.map((extent, axis) => {
    const size = cellsPerThread[axis] * threadsPerBlock[axis];
    if (!isPeriodic && extent <= size) return 1;
    const stride = size - 2 * halos[axis];
    return stride > 0 ? Math.ceil((isPeriodic ? extent : extent - 2 * halos[axis]) / stride) : Infinity;
  });
  return { tileCounts, halos, depth, segmentLength, segmentCount: Math.ceil(fieldShape[0] / segmentLength) };
}

export function countTiles({ tileCounts, segmentCount }: TileGrid): number {
  return getProduct(tileCounts) * segmentCount;
}
