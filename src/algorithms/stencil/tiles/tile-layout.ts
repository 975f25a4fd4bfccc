// The tables that unroll a tile's code: which cells a thread holds, and where it finds their neighbours.

/** What is compiled into a tiled kernel. Both lists have one extent for each axis that is not streamed. */
export interface BlockShape {
  readonly cellsPerThread: readonly number[];
  readonly threadsPerBlock: readonly number[];
  /** The cells of a row in one access to device memory: 1, or all of a thread's. */
  readonly vectorLength: number;
  /** Whether a block loads its next tile, or plane, while it advances one. */
  readonly isPrefetching: boolean;
  /** Whether the grid has one block for each tile, which keeps it in registers between passes. */
  readonly isResident: boolean;
  /** Whether threads in a row exchange cells by shuffles, which requires that the row lies within one full warp. */
  readonly hasShuffles: boolean;
  /** The cells of a row in one access to shared memory. It is 1 without shuffles. */
  readonly sharedVectorLength: number;
  /** Unless this is 0, the tile is one plane that streams along the first axis, through this many pipeline stages. */
  readonly stageCount: number;
}

/** A cell that is within the radius of one of a thread's cells. */
interface WindowEntry {
  /** Relative to the thread's first cell. */
  readonly offsets: readonly number[];
  /** The index among the thread's cells, which the elements of `sharedReads` continue. */
  readonly input: number;
  /** Unless this is 0, the cell is that input of the lane which is this far away. */
  readonly laneStep: number;
}

/** Cells and windows are in row-major order. Offsets in shared memory count vectors, from the thread's rank. */
export interface TileLayout extends BlockShape {
  /** The distance between adjacent threads, cells and window entries, along each axis. */
  readonly threadStrides: readonly number[];
  readonly cellStrides: readonly number[];
  readonly windowStrides: readonly number[];
  readonly window: readonly WindowEntry[];
  /** For each of a thread's cells, the window indices of the cells within the radius. */
  readonly neighbourhoods: readonly (readonly number[])[];
  /** A word of a `CellMask` has the cells at a range of offsets along the first axis. */
  readonly cellsPerMaskWord: number;
  readonly maskWordCount: number;
  /** For each axis, the factor that repeats a word's bits of the cells at offset 0 along the earlier axes over all offsets. */
  readonly maskMultipliers: readonly number[];
  /** The vectors that a thread publishes in each round, by their first cell, and the offsets of those that it reads. */
  readonly sharedWrites: readonly { cell: number; offset: number }[];
  readonly sharedReads: readonly number[];
  /** For each of a thread's cells, its index among the elements of `sharedWrites`, or -1. */
  readonly publishedIndices: readonly number[];
  /** The vectors of one exchange buffer. */
  readonly bufferLength: number;
  /** The elements of all exchange buffers of a field. */
  readonly sharedLength: number;
}

export const MAX_CELLS_PER_THREAD = 64;
export const WORD_BITS = 32;
export const WARP_SIZE = 32;
export const WORD_BYTES = 4;

export function getProduct(factors: readonly number[]): number {
  return factors.reduce((product, factor) => product * factor, 1);
}

function getStrides(extents: readonly number[]): number[] {
  return extents.map((_, axis) => getProduct(extents.slice(axis + 1)));
}

function getDotProduct(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, value, axis) => sum + value * b[axis], 0);
}

/** Returns the coordinates of a box with `extents`, grown by `margin` on each side, in row-major order. */
function listCoordinates(extents: readonly number[], margin = 0): number[][] {
  return extents.reduce<number[][]>(
    (prefixes, extent) =>
      prefixes.flatMap((prefix) =>
        Array.from({ length: extent + 2 * margin }, (_, step) => [...prefix, step - margin]),
      ),
    [[]],
  );
}

/** Freezes `value` and all that it holds, so that a launch need not compare it with what was compiled. */
export function freezeDeeply<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freezeDeeply);
  return value;
}

/** Returns the extents of a thread's cells along the axes on which it exchanges them through shared memory. */
function getSharedExtents(shape: BlockShape): readonly number[] {
  return shape.hasShuffles ? shape.cellsPerThread.slice(0, -1) : shape.cellsPerThread;
}

/** Returns the number of a thread's cells that it writes to shared memory. */
export function countPublishedCells(shape: BlockShape, radius: number): number {
  const extents = getSharedExtents(shape);
  const cellCount = getProduct(shape.cellsPerThread);
  const innerCount = getProduct(extents.map((count) => Math.max(0, count - 2 * radius)));
  return cellCount - (cellCount / getProduct(extents)) * innerCount;
}

/**
 * Returns the vectors at each end of an exchange buffer. With them, a thread at a tile's edge can read like any other:
 * what it finds there, or at the tile's opposite edge, affects only the halo.
 */
function getPadding({ cellsPerThread, threadsPerBlock }: BlockShape, radius: number): number {
  const reach = cellsPerThread.map((count) => Math.ceil(radius / count));
  return getDotProduct(reach, getStrides(threadsPerBlock));
}

/** Returns the vectors of one exchange buffer. */
function getBufferLength(shape: BlockShape, radius: number): number {
  const vectorCount = countPublishedCells(shape, radius) / shape.sharedVectorLength;
  return vectorCount * getProduct(shape.threadsPerBlock) + 2 * getPadding(shape, radius);
}

/**
 * Returns the elements of all exchange buffers of a field. Rounds alternate between two, so that each needs only one block
 * barrier. A streamed tile has a ring of `2 * radius` for each stage.
 */
export function getSharedLength(shape: BlockShape, radius: number): number {
  const bufferCount = shape.stageCount > 0 ? 2 * radius * shape.stageCount : 2;
  return bufferCount * getBufferLength(shape, radius) * shape.sharedVectorLength;
}

export function createTileLayout(shape: BlockShape, radius: number): TileLayout {
  const { cellsPerThread, threadsPerBlock, sharedVectorLength } = shape;
  const [cellStrides, threadStrides] = [cellsPerThread, threadsPerBlock].map(getStrides);
  const windowStrides = getStrides(cellsPerThread.map((count) => count + 2 * radius));
  const cells = listCoordinates(cellsPerThread);
  const isPublished = (cell: number): boolean =>
    getSharedExtents(shape).some(
      (count, axis) => cells[cell][axis] < radius || cells[cell][axis] >= count - radius,
    );
  const publishedCells = [...cells.keys()].filter(isPublished);
  const sharedWrites = publishedCells
    .filter((cell) => cell % sharedVectorLength === 0)
    .map((cell, slot) => ({ cell, offset: getPadding(shape, radius) + slot * getProduct(threadsPerBlock) }));
  const sharedReads: number[] = [];
  const window = listCoordinates(cellsPerThread, radius).map((offsets): WindowEntry => {
    const threadSteps = offsets.map((offset, axis) => Math.floor(offset / cellsPerThread[axis]));
    const cell = getDotProduct(
      offsets.map((offset, axis) => offset - threadSteps[axis] * cellsPerThread[axis]),
      cellStrides,
    );
    const laneStep = shape.hasShuffles ? threadSteps.splice(-1, 1, 0)[0] : 0;
    if (threadSteps.every((step) => step === 0)) return { offsets, input: cell, laneStep };
    const component = cell % sharedVectorLength;
    const offset =
      sharedWrites.find((each) => each.cell === cell - component)!.offset +
      getDotProduct(threadSteps, threadStrides);
    if (!sharedReads.includes(offset)) sharedReads.push(offset);
    return {
      offsets,
      input: cells.length + sharedReads.indexOf(offset) * sharedVectorLength + component,
      laneStep,
    };
  });
  const neighbourSteps = listCoordinates(cellsPerThread.map(() => 2 * radius + 1));
  const cellsPerMaskWord = Math.min(cells.length, WORD_BITS - (WORD_BITS % cellStrides[0]));
  return freezeDeeply({
    ...shape,
    threadStrides,
    cellStrides,
    windowStrides,
    window,
    neighbourhoods: cells.map((offsets) =>
      neighbourSteps.map(
        (steps) => getDotProduct(offsets, windowStrides) + getDotProduct(steps, windowStrides),
      ),
    ),
    cellsPerMaskWord,
    maskWordCount: Math.ceil(cells.length / cellsPerMaskWord),
    maskMultipliers: cellsPerThread.map((_, axis) =>
      cells
        .slice(0, cellsPerMaskWord)
        .reduce((bits, offsets, cell) => (offsets.slice(axis).some(Boolean) ? bits : bits | (1 << cell)), 0),
    ),
    sharedWrites,
    sharedReads,
    publishedIndices: cells.map((_, cell) => publishedCells.indexOf(cell)),
    bufferLength: getBufferLength(shape, radius),
    sharedLength: getSharedLength(shape, radius),
  });
}
