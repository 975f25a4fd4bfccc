// Locates a tile, and a thread's cells, in the field.
import { u32, type i32 } from 'warpstep';
import { getLinearIndex, toFieldIndex, type Axes, type Geometry } from '../pass.js';
import type { BoundRule } from '../rule.js';
import { createBoxMask, fillMask, type CellMask } from './cell-mask.js';
import type { TileLayout } from './tile-layout.js';

/** How the tiles cover the field. The lists omit a streamed axis. */
export interface TileGrid {
  readonly tileCounts: Axes;
  /** The width of a halo along each axis, which is at least `depth * radius`. */
  readonly halos: Axes;
  /** The most rounds in a pass. */
  readonly depth: i32;
  /** A streamed axis is split into segments of this many planes. Otherwise there is one segment. */
  readonly segmentLength: i32;
  readonly segmentCount: i32;
}

interface Tiling {
  readonly rule: BoundRule;
  readonly layout: TileLayout;
  readonly geometry: Geometry;
  readonly tileGrid: TileGrid;
  readonly rankInBlock: i32;
}

/** What a round needs to know about a thread's cells. */
export interface CellContext {
  readonly updatedMask: CellMask;
  readonly ownedMask: CellMask;
  /** The field's cells before the thread's first along each axis, and from that on. Each is exact only near an edge. */
  readonly cellsBefore: Axes;
  readonly cellsAfter: Axes;
  /** The index that `update` gets for each cell. */
  readonly indices: i32[];
}

/** A tile's position along one axis. All but `origin` are relative to the tile's first cell. */
interface TileAxis {
  /** The coordinate of the tile's first cell, which is negative if the first halo wraps around. */
  readonly origin: i32;
  /** The offset of this thread's first cell. */
  readonly threadStart: i32;
  /** The end of the field, or any offset past the tile and its neighbours if that is further away. */
  readonly fieldEnd: i32;
  /** The cells from `ownedStart` up to `ownedEnd` are this tile's to store. They are exact after every round. */
  readonly ownedStart: i32;
  readonly ownedEnd: i32;
}

type Tile = readonly TileAxis[];

/** Returns the coordinates of the row-major `index` in a box with `extents`. */
function toCoordinates(index: i32, extents: Axes): Axes {
  'use gpu';
  if (extents.length === 1) return [index];
  const extent = u32(Math.max(extents[extents.length - 1], 1));
  return [
    ...toCoordinates(Math.floor(u32(index) / extent) | 0, extents.slice(0, -1)),
    (u32(index) % extent) | 0,
  ];
}

/** Returns the tile at `tileIndex`. At an edge that does not wrap around, a tile needs no halo. */
function locateTile({ rule, layout, geometry, tileGrid, rankInBlock }: Tiling, tileIndex: i32): Tile {
  'use gpu';
  const [{ radius, boundary }, { shape, window }, { tileCounts, halos }] = [rule, geometry, tileGrid];
  const isPeriodic = boundary === 'periodic';
  return toCoordinates(tileIndex, tileCounts).map((coordinate, axis) => {
    const halo = halos[axis];
    const size = layout.cellsPerThread[axis] * layout.threadsPerBlock[axis];
    const origin = (Math.imul(coordinate, (size - 2 * halo) | 0) - (isPeriodic ? halo : 0)) | 0;
    const fieldEnd = Math.min((shape[axis] - origin) >>> 0, size + radius) | 0;
    const isLast = !isPeriodic && ((coordinate + 1) | 0) === tileCounts[axis];
    const start = !isPeriodic && coordinate === 0 ? 0 : halo;
    const end = isLast ? fieldEnd : Math.min(fieldEnd, (size - halo) | 0);
    const threadCoordinate =
      Math.floor(rankInBlock / layout.threadStrides[axis]) % layout.threadsPerBlock[axis];
    const rows = axis === 0 ? window : undefined;
    return {
      origin,
      threadStart: threadCoordinate * layout.cellsPerThread[axis],
      fieldEnd,
      ownedStart: rows ? Math.max(start, (rows.startRow - origin) | 0) : start,
      ownedEnd: rows ? Math.min(end, (rows.endRow - origin) | 0) : end,
    };
  });
}

/** Returns the mask of this thread's cells that are within `getBounds`, as offsets in `tile`, along every axis. */
function computeCellMask(
  layout: TileLayout,
  tile: Tile,
  getBounds: (tileAxis: TileAxis, axis: number) => [start: i32, end: i32],
): CellMask {
  'use gpu';
  return createBoxMask(
    layout,
    tile.map((tileAxis, axis) =>
      getBounds(tileAxis, axis).map((bound) => (bound - tileAxis.threadStart) | 0),
    ),
  );
}

/** Returns `count` consecutive coordinates from `origin + offset`, wrapped into `extent`. `offset` is not negative. */
function wrapCoordinates(origin: i32, offset: i32, count: number, extent: i32): i32[] {
  'use gpu';
  const start = origin < 0 ? (extent - 1 - (~origin % extent)) | 0 : origin;
  let coordinate = (u32(start + offset) % u32(extent)) | 0;
  return Array.from({ length: count }, (_, step) => {
    if (step > 0) coordinate = ((coordinate + 1) | 0) === extent ? 0 : (coordinate + 1) | 0;
    return coordinate;
  });
}

/** Returns the row-major index in `extents` of each combination of `coordinates`, which has a list for each axis. */
function listIndices(extents: Axes, coordinates: i32[][]): i32[] {
  'use gpu';
  return coordinates.reduce((outerIndices, axisCoordinates, axis) =>
    outerIndices.flatMap((outer) => {
      const first = Math.imul(outer, extents[axis]);
      return axisCoordinates.map((coordinate) => (first + coordinate) | 0);
    }),
  );
}

/**
 * Returns the position of each of this thread's vectors of `vectorLength` cells, in row-major order. That of a vector
 * past an edge that does not wrap around is arbitrary.
 */
function listPositions({ rule, layout, geometry }: Tiling, tile: Tile, vectorLength: number): i32[] {
  'use gpu';
  const toVectors = (cells: Axes): Axes =>
    cells.map((count, axis) => count >> (axis === tile.length - 1 ? Math.log2(vectorLength) : 0));
  const [counts, extents] = [toVectors([...layout.cellsPerThread]), toVectors(geometry.shape)];
  const origins = toVectors(tile.map(({ origin }) => origin));
  const starts = toVectors(tile.map(({ threadStart }) => threadStart));
  if (rule.boundary === 'periodic')
    return listIndices(
      extents,
      counts.map((count, axis) =>
        wrapCoordinates(origins[axis], starts[axis], count, Math.max(extents[axis], 1)),
      ),
    );
  // The distances from the first position are the same in all threads, so they occupy no registers of their own.
  const first = getLinearIndex(
    extents,
    origins.map((origin, axis) => (origin + starts[axis]) | 0),
  );
  const distances = listIndices(
    extents,
    counts.map((length) => Array.from({ length }, (_, step) => step)),
  );
  return distances.map((distance) => (first + distance) | 0);
}

/** Returns the position of each of this thread's vectors in the tile at `tileIndex`. */
export function listLoadPositions(tiling: Tiling, tileIndex: i32): i32[] {
  'use gpu';
  return listPositions(tiling, locateTile(tiling, tileIndex), tiling.layout.vectorLength);
}

/** Like `listLoadPositions`, for the vectors that the tile owns. Those are inside the field, so they need not wrap. */
export function listStorePositions(tiling: Tiling, tileIndex: i32): i32[] {
  'use gpu';
  const unwrapped = { ...tiling, rule: { ...tiling.rule, boundary: 'fixed' as const } };
  return listPositions(unwrapped, locateTile(tiling, tileIndex), tiling.layout.vectorLength);
}

/** Returns the mask of this thread's owned cells that are in no tile's halo. */
export function computeInteriorMask(tiling: Tiling, tileIndex: i32): CellMask {
  'use gpu';
  const { halos } = tiling.tileGrid;
  const isPeriodic = tiling.rule.boundary === 'periodic';
  return computeCellMask(
    tiling.layout,
    locateTile(tiling, tileIndex),
    ({ ownedStart, ownedEnd, fieldEnd }, axis) => [
      ownedStart === 0 && !isPeriodic ? 0 : (ownedStart + halos[axis]) | 0,
      ownedEnd === fieldEnd && !isPeriodic ? ownedEnd : (ownedEnd - halos[axis]) | 0,
    ],
  );
}

export function describeCells(tiling: Tiling, tileIndex: i32): CellContext {
  'use gpu';
  const { rule, layout, geometry } = tiling;
  const { radius } = rule;
  const tile = locateTile(tiling, tileIndex);
  const updatedMask =
    rule.boundary === 'fixed'
      ? computeCellMask(layout, tile, ({ origin, fieldEnd }) => [
          origin === 0 ? radius : 0,
          (fieldEnd - radius) | 0,
        ])
      : fillMask(layout, -1);
  return {
    updatedMask,
    ownedMask: computeCellMask(layout, tile, ({ ownedStart, ownedEnd }) => [ownedStart, ownedEnd]),
    cellsBefore: tile.map(({ origin, threadStart }) => (origin === 0 ? threadStart : radius)),
    cellsAfter: tile.map(({ fieldEnd, threadStart }) => (fieldEnd - threadStart) | 0),
    indices: listPositions(tiling, tile, 1).map((index) => toFieldIndex(geometry, index)),
  };
}
