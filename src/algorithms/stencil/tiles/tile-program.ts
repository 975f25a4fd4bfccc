// The straight-line parts of a tiled kernel. The compiler lowers a loop's body several times, and again for each loop
// around it, so these are compiled once, before the loops, which then hold only copies of them.
import { block, i32, shared, speculate, viewVectors, type TypedArray, type VectorView } from 'warpstep';
import type { Geometry } from '../pass.js';
import {
  getZeroElement,
  speculateRule,
  splitElements,
  type ArrayType,
  type BoundRule,
  type Element,
  type SpeculativeRule,
} from '../rule.js';
import { assemblePlanes, describePlane, type PlaneLocation } from './stream-stage.js';
import {
  computeInteriorMask,
  describeCells,
  listLoadPositions,
  listStorePositions,
  type CellContext,
  type TileGrid,
} from './tile.js';
import { WORD_BYTES, type TileLayout } from './tile-layout.js';
import { computeRound } from './tile-round.js';

export interface TileProgram {
  readonly rule: BoundRule;
  readonly layout: TileLayout;
  readonly tileGrid: TileGrid;
  /** The tiles of one segment. */
  readonly tileCount: i32;
  readonly rankInBlock: i32;
  readonly hasUntil: boolean;
  readonly canFail: boolean;
  /** Whether a sample of the cells can stand in for all in the vote on `until`. */
  readonly canSample: boolean;
  /** The exchange buffers of each field, in shared memory. */
  readonly buffers: VectorView<Element>[];
  /** One word of shared memory, which is zero between passes. */
  readonly blockVotes: Int32Array;
  /** These take a tile's index. They give the results of the functions of the same names, as flat tuples. */
  readonly listLoadPositions: (tileIndex: [i32]) => i32[];
  readonly listStorePositions: (tileIndex: [i32]) => i32[];
  readonly describeCells: (tileIndex: [i32]) => i32[];
  readonly computeInteriorMask: (tileIndex: [i32]) => i32[];
  /**
   * Gives the result of `computeRound`. `control` is a `PlaneLocation` in a streamed tile, which also takes the arguments
   * of `assemblePlanes`, and otherwise `isExhaustive` as 0 or 1.
   */
  readonly computeRound: (
    control: i32[],
    context: i32[],
    planes: Element[],
    received: Element[],
    published: Element[],
  ) => Element[];
}

/** Compiles the pure function `fn` for tuples of the lengths and types of `prototypes`. Its checks are dropped. */
function compileOnce<Inputs extends Element[][], Result extends Element>(
  fn: (...inputs: Inputs) => Result[],
  ...prototypes: Inputs
): (...inputs: Inputs) => Result[] {
  'use gpu';
  const splitInputs = (inputs: Element[]): Element[][] =>
    prototypes.map(({ length }, index) =>
      inputs.slice(prototypes.slice(0, index).flat().length).slice(0, length),
    );
  const { evaluate } = speculate((inputs) => fn(...(splitInputs(inputs) as Inputs)), prototypes.flat())!;
  return (...inputs) => evaluate(inputs.flat()).results;
}

function flattenContext({ ownedMask, updatedMask, cellsBefore, cellsAfter, indices }: CellContext): i32[] {
  'use gpu';
  return [...ownedMask, ...updatedMask, ...cellsBefore, ...cellsAfter, ...indices];
}

export function parseContext({ maskWordCount, cellsPerThread }: TileLayout, context: i32[]): CellContext {
  'use gpu';
  const axisCount = cellsPerThread.length;
  const [ownedMask, updatedMask] = [
    context.slice(0, maskWordCount),
    context.slice(maskWordCount, 2 * maskWordCount),
  ];
  const rest = context.slice(2 * maskWordCount);
  const [cellsBefore, cellsAfter] = [rest.slice(0, axisCount), rest.slice(axisCount, 2 * axisCount)];
  return { updatedMask, ownedMask, cellsBefore, cellsAfter, indices: rest.slice(2 * axisCount) };
}

/** Returns `TileProgram.computeRound`. */
function compileRound(
  rule: BoundRule,
  speculative: SpeculativeRule,
  layout: TileLayout,
  geometry: Geometry,
): TileProgram['computeRound'] {
  'use gpu';
  const { neighbourhoods, cellsPerThread, sharedReads, sharedWrites, sharedVectorLength, stageCount } =
    layout;
  const reach = stageCount > 0 ? rule.radius : 0;
  const listZeros = (planeCount: number, length: number): Element[] =>
    Array.from({ length: planeCount }, () =>
      rule.fields.flatMap((field) => new Array<Element>(length).fill(getZeroElement(field))),
    ).flat();
  return compileOnce(
    (control, flatContext, elements, received, published) => {
      const context = parseContext(layout, flatContext);
      if (stageCount === 0) {
        const planes = splitElements(elements, rule.fields.length).map((plane) => [plane]);
        return computeRound(rule, speculative, layout, context, planes, received, control[0] !== 0);
      }
      const location = control as PlaneLocation;
      const planes = assemblePlanes(rule, layout, geometry, location, elements, published);
      return computeRound(
        rule,
        speculative,
        layout,
        describePlane(rule, geometry, context, location),
        planes,
        received,
        true,
      );
    },
    new Array<i32>(stageCount > 0 ? 3 : 1).fill(i32(0)),
    new Array<i32>(2 * layout.maskWordCount + 2 * cellsPerThread.length + neighbourhoods.length).fill(i32(0)),
    listZeros(2 * reach + 1, neighbourhoods.length),
    listZeros(1, sharedReads.length * sharedVectorLength),
    listZeros(2 * reach, sharedWrites.length * sharedVectorLength),
  );
}

/** Returns the type of the exchange buffers for a field of `type`. A narrow element would have to be packed and unpacked. */
function getExchangeType(type: ArrayType): ArrayType {
  'use gpu';
  return type.BYTES_PER_ELEMENT >= WORD_BYTES ? type : type === Float16Array ? Float32Array : Int32Array;
}

/** Also allocates and clears the block's shared memory. Returns `undefined` at compile time if `rule` cannot be tiled. */
export function createTileProgram(
  rule: BoundRule,
  layout: TileLayout,
  geometry: Geometry,
  tileGrid: TileGrid,
): TileProgram | undefined {
  'use gpu';
  const speculative = speculateRule(rule);
  const isStreamed = layout.stageCount > 0;
  if (!speculative || (isStreamed && !speculative.canStream)) return undefined;
  const arrays = rule.arrayTypes.map((type): TypedArray =>
    shared(getExchangeType(type), layout.sharedLength),
  );
  for (const index of block.range(layout.sharedLength))
    arrays.forEach((array) => (array[index] = getZeroElement(array)));
  const buffers = arrays.map((array): VectorView<Element> => viewVectors(array, layout.sharedVectorLength));
  const blockVotes = shared(Int32Array, 1);
  const rankInBlock = block.rank;
  if (rankInBlock === 0) blockVotes[0] = 0;
  block.sync();

  const tiling = {
    rule,
    layout,
    geometry: isStreamed ? { shape: geometry.shape.slice(1) } : geometry,
    tileGrid,
    rankInBlock,
  };
  const loadPositions = compileOnce(([tileIndex]) => listLoadPositions(tiling, tileIndex), [i32(0)]);
  const { update, until } = speculative;
  return {
    rule,
    layout,
    tileGrid,
    rankInBlock,
    tileCount: tileGrid.tileCounts.reduce((a, b) => Math.imul(a, b)),
    hasUntil: until !== undefined,
    canFail: update.canFail || (until?.canFail ?? false),
    canSample: !isStreamed && until !== undefined && !until.canFail,
    buffers,
    blockVotes,
    listLoadPositions: loadPositions,
    listStorePositions:
      rule.boundary === 'periodic'
        ? compileOnce(([tileIndex]) => listStorePositions(tiling, tileIndex), [i32(0)])
        : loadPositions,
    describeCells: compileOnce(([tileIndex]) => flattenContext(describeCells(tiling, tileIndex)), [i32(0)]),
    computeInteriorMask: ([tileIndex]) => computeInteriorMask(tiling, tileIndex),
    computeRound: compileRound(rule, speculative, layout, geometry),
  };
}
