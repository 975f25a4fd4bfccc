// Estimates the registers and the cycles that a tiling needs. The constants come from SASS for sm_90 and timings on an H200.
import type { DeviceLimits } from 'warpstep';
import type { RuleCost } from './kernels.js';
import type { Rule } from './rule.js';
import {
  countPublishedCells,
  getProduct,
  getSharedLength,
  WARP_SIZE,
  WORD_BYTES,
  type BlockShape,
} from './tiles/tile-layout.js';
import { countTiles, createTileGrid, type TilePlan } from './tile-plan.js';

export interface TilingProblem extends Rule, RuleCost {
  readonly shape: readonly number[];
  /** Whether the buffers start at addresses that allow vector accesses. */
  readonly isAligned: boolean;
  /** The most tiles that can stay in registers between passes. */
  readonly maxResidentTiles: number;
}

/** What one block of a given shape needs, whatever the depth. */
export interface BlockCost {
  /** It is 0 if the block does not fit. */
  readonly blocksPerMultiprocessor: number;
  /** The cycles for which a round, or the loads and stores of a tile or of a streamed plane, keep a multiprocessor busy. */
  readonly roundCycles: number;
  readonly tileCycles: number;
  /** The further cycles of a round in which the multiprocessor could run another block. */
  readonly roundLatency: number;
}

export const CYCLES = {
  gridBarrier: 2100,
  /** Latencies, which other blocks of the multiprocessor can hide. */
  roundLatency: 110,
  stageLatency: 170,
  instructionLatency: 0.2,
  tileLatency: 300,
  /** The further latency of a resident tile's conditional loads. */
  residentLatency: 400,
  /** A warp's share of a multiprocessor, for each of these in a thread. */
  instruction: 0.25,
  exchangedWord: 0.75,
  repeatedLoad: 4.5,
  tileSetup: 22,
  tileAccess: 8,
  narrowElement: 1.5,
  /** A warp's share in each step of a streamed tile, for each word that a thread loads and stores. */
  streamedWord: 6.5,
  /** For each byte that a multiprocessor moves while all do, from the L2 cache and from device memory. */
  cachedByte: 0.032,
  uncachedByte: 0.056,
};

/** The share of the shorter of two activities that the longer one hides. */
const EXCHANGE_OVERLAP = 0.7;
const MEMORY_OVERLAP = 0.6;
/** The instructions of a round for the loop, and for each cell's mask. */
const LOOP_INSTRUCTIONS = 12;
const MASK_INSTRUCTIONS = 0.2;
/** With narrow elements, most of `operationCount` is annotations, and additions that adjacent cells share. */
const NARROW_OPERATION_WEIGHT = 0.45;
/** The instructions of the plain loop for a cell's indices, checks and store, and for each load. */
const PLAIN_CELL_INSTRUCTIONS = 30;
const PLAIN_LOAD_INSTRUCTIONS = 8;
/** ptxas keeps up to this many of a thread's coefficients in registers for all rounds of a tile. */
const MAX_HOISTED_LOADS = 16;
/** The share of the L2 cache that both buffers of the fields can fill and stay in it. */
const USABLE_CACHE_SHARE = 0.7;

const REGISTERS_PER_MULTIPROCESSOR = 64 * 1024;
const MAX_REGISTERS_PER_THREAD = 255;
const REGISTER_GRANULE = 8;
const BASE_REGISTERS = 32;
/** The temporary registers for each word of a thread's cells, and for each that it receives from a neighbour. */
const CELL_REGISTERS = 0.4;
const FACE_REGISTERS = 0.25;
/** A thread with more cells needs no more temporaries, since ptxas updates only this many at a time. */
export const MAX_CELLS_IN_FLIGHT = 32;
/** The further registers for each word of a streamed plane, times the radius. */
const PLANE_REGISTERS = 1.6;
/** The further registers for each cell that is loaded and stored on its own. */
const ADDRESS_REGISTERS = 0.5;
/** The further registers for each narrow element, which is also held packed. */
const PACKED_REGISTERS = 0.25;
/** Where the block size allows it, ptxas takes this many times the registers that it needs. */
const REGISTER_SLACK = 1.6;
export const SCHEDULER_COUNT = 4;
/** What the votes and the driver need beside the exchange buffers. */
const RESERVED_SHARED_BYTES = 2048;

function getCellBytes({ arrayTypes }: Rule): number {
  return arrayTypes.reduce((sum, { BYTES_PER_ELEMENT }) => sum + BYTES_PER_ELEMENT, 0);
}

function getCellWords({ arrayTypes }: Rule): number {
  return arrayTypes.reduce(
    (sum, { BYTES_PER_ELEMENT }) => sum + Math.ceil(BYTES_PER_ELEMENT / WORD_BYTES),
    0,
  );
}

/** Returns the number of fields whose elements are smaller than a register. */
export function countNarrowFields({ arrayTypes }: Rule): number {
  return arrayTypes.filter(({ BYTES_PER_ELEMENT }) => BYTES_PER_ELEMENT < WORD_BYTES).length;
}

/** Returns the issue slots of one `update`. Integers and `f64` run at half rate. */
export function countUpdateSlots({ arrayTypes, operationCount }: TilingProblem): number {
  const weights = arrayTypes.map(({ name, BYTES_PER_ELEMENT }) =>
    BYTES_PER_ELEMENT < WORD_BYTES ? NARROW_OPERATION_WEIGHT : name === 'Float32Array' ? 1 : 2,
  );
  return operationCount * Math.max(...weights);
}

/** Returns the cycles that each multiprocessor takes to read and write its share of the fields once. */
function estimateSweepCycles(
  problem: TilingProblem,
  { l2CacheBytes, multiprocessors }: DeviceLimits,
): number {
  const bytes = 2 * getProduct(problem.shape) * getCellBytes(problem);
  const isCached = bytes <= USABLE_CACHE_SHARE * l2CacheBytes;
  return (bytes / multiprocessors) * (isCached ? CYCLES.cachedByte : CYCLES.uncachedByte);
}

function addOverlapping(a: number, b: number, overlap: number): number {
  return a + b - overlap * Math.min(a, b);
}

/** Returns the cells that a thread receives from others in a round. */
function countFaceCells({ cellsPerThread }: BlockShape, radius: number): number {
  return cellsPerThread.reduce((sum, count) => sum + (2 * radius * getProduct(cellsPerThread)) / count, 0);
}

/** Returns the cells that each stage of a streamed tile keeps in a thread's registers, or 0 for any other tile. */
function countQueuedCells(blockShape: BlockShape, radius: number): number {
  if (blockShape.stageCount === 0) return 0;
  return 2 * radius * (getProduct(blockShape.cellsPerThread) - countPublishedCells(blockShape, radius));
}

function estimateRegisters(problem: TilingProblem, blockShape: BlockShape): number {
  const { cellsPerThread, vectorLength, isPrefetching, stageCount } = blockShape;
  const { radius, loadCount } = problem;
  const cellCount = getProduct(cellsPerThread);
  const copyCount = 1 + Number(isPrefetching) + (stageCount > 0 ? radius * PLANE_REGISTERS : 0);
  const temporaries = cellCount * CELL_REGISTERS + countFaceCells(blockShape, radius) * FACE_REGISTERS;
  return (
    BASE_REGISTERS +
    cellCount *
      (loadCount +
        (vectorLength === 1 ? ADDRESS_REGISTERS : 0) +
        countNarrowFields(problem) * PACKED_REGISTERS) +
    getCellWords(problem) *
      (cellCount * copyCount +
        temporaries * Math.min(1, MAX_CELLS_IN_FLIGHT / cellCount) +
        stageCount * countQueuedCells(blockShape, radius))
  );
}

/** Returns the blocks of `blockShape`, with `warpCount` warps each, that a multiprocessor can hold. */
function estimateResidentBlocks(
  problem: TilingProblem,
  { maxSharedBytes }: DeviceLimits,
  blockShape: BlockShape,
  warpCount: number,
): number {
  const registers = estimateRegisters(problem, blockShape);
  const availableRegisters =
    REGISTER_GRANULE * Math.floor(REGISTERS_PER_MULTIPROCESSOR / (warpCount * WARP_SIZE) / REGISTER_GRANULE);
  const sharedBytes =
    getSharedLength(blockShape, problem.radius) * getCellWords(problem) * WORD_BYTES + RESERVED_SHARED_BYTES;
  if (registers > Math.min(availableRegisters, MAX_REGISTERS_PER_THREAD) || sharedBytes > maxSharedBytes)
    return 0;
  return Math.max(
    1,
    Math.floor(Math.min(availableRegisters / (REGISTER_SLACK * registers), maxSharedBytes / sharedBytes)),
  );
}

export function estimateBlockCost(
  problem: TilingProblem,
  limits: DeviceLimits,
  blockShape: BlockShape,
): BlockCost {
  const { cellsPerThread, threadsPerBlock, vectorLength, stageCount } = blockShape;
  const { radius, arrayTypes } = problem;
  const [cellCount, words] = [getProduct(cellsPerThread), getCellWords(problem)];
  const warpCount = SCHEDULER_COUNT * Math.ceil(getProduct(threadsPerBlock) / WARP_SIZE / SCHEDULER_COUNT);
  const loadCount = cellCount * problem.loadCount;
  // A stage reads back what it has published, once for each plane of its ring.
  const publishedAccesses = countPublishedCells(blockShape, radius) * (stageCount > 0 ? 1 + 2 * radius : 1);
  const exchangedWords = words * (countFaceCells(blockShape, radius) + publishedAccesses);
  const slots =
    cellCount * (countUpdateSlots(problem) + MASK_INSTRUCTIONS) +
    exchangedWords / blockShape.sharedVectorLength +
    words * countQueuedCells(blockShape, radius) +
    LOOP_INSTRUCTIONS;
  const loadCycles = loadCount > MAX_HOISTED_LOADS || stageCount > 0 ? loadCount * CYCLES.repeatedLoad : 0;
  const accessCount = (cellCount * arrayTypes.length) / vectorLength;
  const transferCycles =
    stageCount > 0
      ? cellCount * words * CYCLES.streamedWord + accessCount * CYCLES.tileAccess
      : CYCLES.tileSetup +
        (accessCount + loadCount) * CYCLES.tileAccess +
        cellCount * countNarrowFields(problem) * CYCLES.narrowElement;
  return {
    blocksPerMultiprocessor: estimateResidentBlocks(problem, limits, blockShape, warpCount),
    roundCycles:
      warpCount *
      addOverlapping(
        slots * CYCLES.instruction,
        exchangedWords * CYCLES.exchangedWord + loadCycles,
        EXCHANGE_OVERLAP,
      ),
    roundLatency: CYCLES.roundLatency + slots * CYCLES.instructionLatency,
    tileCycles: warpCount * transferCycles,
  };
}

/** Returns the cycles before the barrier in a pass of the streamed `plan`, whose `tileCount` blocks have `cost`. */
function estimateStreamedCycles(
  problem: TilingProblem,
  limits: DeviceLimits,
  plan: TilePlan,
  cost: BlockCost,
  tileCount: number,
): number {
  const { depth, segmentLength = problem.shape[0] } = plan;
  const stepCount = segmentLength + 2 * depth * problem.radius;
  const planeRounds = depth * (segmentLength + (depth - 1) * problem.radius);
  const tilesPerMultiprocessor = Math.ceil(tileCount / limits.multiprocessors);
  const waveCount = Math.ceil(tilesPerMultiprocessor / cost.blocksPerMultiprocessor);
  const computeCycles =
    tilesPerMultiprocessor * (planeRounds * cost.roundCycles + stepCount * cost.tileCycles) +
    waveCount * (planeRounds * CYCLES.stageLatency + CYCLES.tileLatency);
  return Math.max(computeCycles, estimateSweepCycles(problem, limits));
}

/** Whether the `tileCount` tiles of `plan` cover the field and, if they are resident, all fit on the device. */
export function canRunTiles(problem: TilingProblem, { blockShape }: TilePlan, tileCount: number): boolean {
  return blockShape.isResident ? tileCount <= problem.maxResidentTiles : tileCount < Infinity;
}

/** Returns the cycles per round of `plan`, whose block has `cost`. */
export function estimateTiledCycles(
  problem: TilingProblem,
  limits: DeviceLimits,
  plan: TilePlan,
  cost: BlockCost,
): number {
  const { cellsPerThread, threadsPerBlock, vectorLength, isPrefetching, isResident } = plan.blockShape;
  const tileCount = countTiles(createTileGrid(problem, problem.shape, plan));
  if (!canRunTiles(problem, plan, tileCount)) return Infinity;
  if (plan.blockShape.stageCount > 0)
    return (CYCLES.gridBarrier + estimateStreamedCycles(problem, limits, plan, cost, tileCount)) / plan.depth;
  const tilesPerMultiprocessor = Math.ceil(tileCount / limits.multiprocessors);
  const waveCount = Math.ceil(tilesPerMultiprocessor / cost.blocksPerMultiprocessor);
  const computeCycles =
    tilesPerMultiprocessor * (plan.depth * cost.roundCycles + cost.tileCycles) +
    waveCount * plan.depth * cost.roundLatency;

  // A row that is not one vector is stored in several partial writes of each sector.
  const ownedCells = getProduct(problem.shape) / tileCount;
  const storedCells = (ownedCells * (1 + cellsPerThread.at(-1)! / vectorLength)) / 2;
  const loadedCells =
    getProduct(cellsPerThread) * getProduct(threadsPerBlock) - (isResident ? ownedCells : 0);
  const tileBytes = (loadedCells + storedCells) * getCellBytes(problem);
  const memoryCycles =
    Math.max(tilesPerMultiprocessor * tileBytes * CYCLES.cachedByte, estimateSweepCycles(problem, limits)) +
    waveCount * CYCLES.tileLatency +
    (isResident ? CYCLES.residentLatency : 0);
  const canOverlap = isPrefetching || cost.blocksPerMultiprocessor > 1;
  const overlap = canOverlap ? MEMORY_OVERLAP * (1 - 1 / waveCount) : 0;
  return (CYCLES.gridBarrier + addOverlapping(computeCycles, memoryCycles, overlap)) / plan.depth;
}

/** Returns the cycles per round without tiles. */
export function estimatePlainCycles(problem: TilingProblem, limits: DeviceLimits): number {
  const { shape, radius, axisCount, loadCount, arrayTypes } = problem;
  const loads = arrayTypes.length * (2 * radius * axisCount + 1) + loadCount;
  const slots = countUpdateSlots(problem) + PLAIN_CELL_INSTRUCTIONS + loads * PLAIN_LOAD_INSTRUCTIONS;
  const warpCount = getProduct(shape) / WARP_SIZE / limits.multiprocessors;
  const computeCycles = warpCount * slots * CYCLES.instruction;
  return (
    CYCLES.gridBarrier + addOverlapping(computeCycles, estimateSweepCycles(problem, limits), MEMORY_OVERLAP)
  );
}
