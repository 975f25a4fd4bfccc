// Moves a thread's elements between registers and memory. They are one flat tuple: its cells in the first field, then
// in the second, and so on.
import { viewVectors, type i32, type TypedArray, type VectorView } from 'warpstep';
import type { Element } from '../rule.js';
import { hasCell, type CellMask } from './cell-mask.js';
import type { TileProgram } from './tile-program.js';

/** Returns the vectors at `positions` in each of `sources`. One at a position outside the array is arbitrary. */
export function loadElements({ layout }: TileProgram, sources: TypedArray[], positions: i32[]): Element[] {
  'use gpu';
  return sources.flatMap((source) => {
    const { length, load } = viewVectors(source, layout.vectorLength);
    // A branch around a load would make the thread wait for it.
    return positions.flatMap((position): Element[] => load(position >>> 0 < length ? position : 0));
  });
}

/**
 * Calls `accessVector` for each of `positions` that is inside each of `arrays`, if `isSelected` holds for the vector's first
 * cell. `first` is the index of that cell among the thread's elements.
 */
function visitVectors(
  { layout: { vectorLength } }: TileProgram,
  arrays: TypedArray[],
  positions: i32[],
  isSelected: (cell: number) => boolean,
  accessVector: (view: VectorView<Element>, position: i32, first: number) => unknown,
): void {
  'use gpu';
  arrays.map((array, field) => {
    const view = viewVectors(array, vectorLength);
    positions.map((position, vector) => {
      // The test of the position replaces a bounds check, which would be a branch.
      if (isSelected(vector * vectorLength) && position >>> 0 < view.length)
        accessVector(view, position, (field * positions.length + vector) * vectorLength);
    });
  });
}

/** Like `loadElements`, but in place, and not for the vectors whose cells are in `keptMask`. */
export function reloadElements(
  program: TileProgram,
  sources: TypedArray[],
  positions: i32[],
  keptMask: CellMask,
  elements: Element[],
): void {
  'use gpu';
  const isStale = (cell: number): boolean => !hasCell(program.layout, keptMask, cell);
  visitVectors(program, sources, positions, isStale, ({ load }, position, first) =>
    load(position).map((element, index) => (elements[first + index] = element)),
  );
}

/** Stores `elements` as vectors at `positions` in `targets`, if `ownedMask` has their cells. */
export function storeElements(
  program: TileProgram,
  targets: TypedArray[],
  positions: i32[],
  ownedMask: CellMask,
  elements: Element[],
): void {
  'use gpu';
  const isOwned = (cell: number): boolean => hasCell(program.layout, ownedMask, cell);
  visitVectors(program, targets, positions, isOwned, ({ store }, position, first) =>
    store(position, elements.slice(first, first + program.layout.vectorLength)),
  );
}

/** Writes those of `elements` that belong in shared memory to the exchange buffer at `bufferIndex`. */
export function publishElements(
  { layout, buffers, rankInBlock }: TileProgram,
  bufferIndex: i32,
  elements: Element[],
): void {
  'use gpu';
  const base = bufferIndex * layout.bufferLength + rankInBlock;
  buffers.map(({ store }, field) =>
    layout.sharedWrites.map(({ cell, offset }) => {
      const first = field * layout.neighbourhoods.length + cell;
      return store(base + offset, elements.slice(first, first + layout.sharedVectorLength));
    }),
  );
}

/** Returns the elements of the vectors at `offsets` in the exchange buffer at `bufferIndex`. */
export function readExchangeBuffer(
  { layout, buffers, rankInBlock }: TileProgram,
  bufferIndex: i32,
  offsets: readonly number[],
): Element[] {
  'use gpu';
  const base = bufferIndex * layout.bufferLength + rankInBlock;
  return buffers.flatMap(({ load }) => offsets.flatMap((offset) => load(base + offset)));
}

/** Assigns `source` to `target` one element at a time. A loop that assigns a whole tuple is lowered more often. */
export function assignElements(target: Element[], source: Element[]): void {
  'use gpu';
  source.map((element, index) => (target[index] = element));
}
