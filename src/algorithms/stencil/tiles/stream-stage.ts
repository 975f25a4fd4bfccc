// One stage of a streamed tile: a round of a thread's cells in one plane, given its cells in the planes around that.
import type { i32 } from 'warpstep';
import { toFieldIndex, type Axes, type Geometry } from '../pass.js';
import { resolveCoordinate } from '../plain-pass.js';
import { splitElements, type BoundRule, type Element } from '../rule.js';
import type { CellContext } from './tile.js';
import type { TileLayout } from './tile-layout.js';

/** A plane, as an offset from the start of the segment that the tile stores. */
export type PlaneLocation = [segmentStart: i32, segmentLength: i32, offset: i32];

/** Returns the index of the first cell of the plane at `offset` from `segmentStart`, or of the nearest plane. */
export function getPlaneIndex({ boundary }: BoundRule, shape: Axes, segmentStart: i32, offset: i32): i32 {
  'use gpu';
  const extent = Math.max(shape[0], 1);
  const plane = resolveCoordinate(boundary === 'periodic' ? boundary : 'clamp', segmentStart, offset, extent);
  return Math.imul(plane, Math.imul(shape[1], shape[2]));
}

/** Returns the context of the plane at `location`. `context` is that within any plane. */
export function describePlane(
  rule: BoundRule,
  geometry: Geometry,
  context: CellContext,
  location: PlaneLocation,
): CellContext {
  'use gpu';
  const [{ radius, boundary }, { shape }, [segmentStart, segmentLength, offset]] = [rule, geometry, location];
  const isFixed =
    boundary === 'fixed' &&
    (segmentStart + offset - radius) >>> 0 >= Math.max((shape[0] - 2 * radius) | 0, 0);
  const planeIndex = getPlaneIndex(rule, shape, segmentStart, offset);
  return {
    ...context,
    updatedMask: context.updatedMask.map((word) => (isFixed ? 0 : word)),
    ownedMask: context.ownedMask.map((word) => (offset >>> 0 < segmentLength ? word : 0)),
    indices: context.indices.map((index) => toFieldIndex(geometry, (index + planeIndex) | 0)),
  };
}

/**
 * Returns, for each field, a thread's elements of the `2 * radius + 1` planes around `location`. They are in `planes`,
 * but those that it has published are taken from `published`, so that they occupy no registers between steps. The last
 * plane is not published yet.
 */
export function assemblePlanes(
  { radius, boundary, fields }: BoundRule,
  { publishedIndices }: TileLayout,
  { shape }: Geometry,
  [segmentStart, , offset]: PlaneLocation,
  planes: Element[],
  published: Element[],
): Element[][][] {
  'use gpu';
  const keptParts = splitElements(planes, (2 * radius + 1) * fields.length);
  const publishedParts = splitElements(published, 2 * radius * fields.length);
  const coordinate = (segmentStart + offset) | 0;
  return fields.map((_field, field) => {
    const window = Array.from({ length: 2 * radius + 1 }, (_, position) => {
      const part = position * fields.length + field;
      if (position === 2 * radius) return keptParts[part];
      return publishedIndices.map((index, cell) =>
        index < 0 ? keptParts[part][cell] : publishedParts[part][index],
      );
    });
    if (boundary !== 'clamp') return window;
    window.slice(0, radius).map((_, distance) => {
      const [before, after] = [radius - distance, radius + distance];
      if (distance >= coordinate) window[before - 1] = window[before];
      if (distance >= ((shape[0] - 1 - coordinate) | 0)) window[after + 1] = window[after];
    });
    return window;
  });
}
