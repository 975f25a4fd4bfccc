// The block shapes among which the planner chooses.
import {
  countNarrowFields,
  countUpdateSlots,
  MAX_CELLS_IN_FLIGHT,
  SCHEDULER_COUNT,
  type TilingProblem,
} from './cost-model.js';
import { getProduct, WARP_SIZE, WORD_BYTES, type BlockShape } from './tiles/tile-layout.js';
import { MAX_DEPTH } from './votes.js';

/** The candidates for `cellsPerThread`, by the number of axes. */
const CELL_SHAPES = [
  [[32], [16], [8], [4]],
  [
    [16, 4],
    [12, 4],
    [8, 4],
    [4, 4],
    [4, 2],
    [2, 2],
  ],
  [
    [4, 4, 4],
    [3, 4, 4],
    [4, 4, 2],
    [2, 4, 4],
    [3, 3, 2],
    [4, 2, 2],
    [2, 2, 2],
  ],
];
/** The candidates for an extent of `threadsPerBlock`. */
const THREAD_EXTENTS = [1, 2, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 64, 128, 256, 512];
/** The candidates for a streamed tile: the cells of a thread, the threads of a row, the warps and the stages. */
const STREAMED_CELL_SHAPES = [
  [4, 4],
  [2, 4],
  [2, 2],
];
const STREAMED_ROW_THREADS = [8, 16, 32];
const STREAMED_WARP_COUNTS = [4, 8, 12, 16];
const STAGE_COUNTS = [2, 3, 4];
/** With fewer warps than about two for each scheduler, nothing hides the latency of a thread's instructions. */
const MIN_THREADS = 7 * WARP_SIZE;
/** A smaller block gains nothing from more cells in each thread, and they take longer to compile. */
const MIN_THREADS_OF_LARGE_TILE = 12 * WARP_SIZE;
/** The lowest share of the lanes that a block may use, if every scheduler is given the same number of warps. */
const MIN_LANE_UTILIZATION = 0.87;
/** The instructions of a thread's round, or of all its stages, above which the kernel takes too long to compile. */
const MAX_ROUND_INSTRUCTIONS = 1000;
const VECTOR_LENGTHS = [2, 4, 8, 16, 32];
const MAX_ACCESS_BYTES = 16;

function canUseVectors({ shape, isAligned }: TilingProblem, rowLength: number): boolean {
  return isAligned && VECTOR_LENGTHS.includes(rowLength) && shape.at(-1)! % rowLength === 0;
}

/** Returns the variants of a block of these extents. Those with vectors are first, and in each group the plain one is first. */
export function listVariants(
  problem: TilingProblem,
  cellsPerThread: readonly number[],
  threadsPerBlock: readonly number[],
  stageCount = 0,
): BlockShape[] {
  const rowLength = cellsPerThread.at(-1)!;
  const elementBytes = problem.arrayTypes.map(({ BYTES_PER_ELEMENT }) => BYTES_PER_ELEMENT);
  // A narrow element is unpacked as soon as it is loaded, so its thread would wait for a prefetch or a conditional load.
  const boxModes = countNarrowFields(problem) === 0 ? ['plain', 'prefetched', 'resident'] : ['plain'];
  const loadModes = stageCount > 0 ? ['prefetched'] : boxModes;
  const hasShuffles =
    WARP_SIZE % threadsPerBlock.at(-1)! === 0 && getProduct(threadsPerBlock) % WARP_SIZE === 0;
  const sharedVectorLength = hasShuffles
    ? Math.min(rowLength & -rowLength, MAX_ACCESS_BYTES / Math.max(WORD_BYTES, ...elementBytes))
    : 1;
  return (canUseVectors(problem, rowLength) ? [rowLength, 1] : [1]).flatMap((vectorLength) =>
    // Single elements need too many registers for their conditions to stay resident.
    loadModes
      .filter((mode) => mode !== 'resident' || vectorLength > 1)
      .map((mode) => ({
        cellsPerThread,
        threadsPerBlock,
        vectorLength,
        isPrefetching: mode === 'prefetched',
        isResident: mode === 'resident',
        hasShuffles,
        sharedVectorLength,
        stageCount,
      })),
  );
}

/** Whether a block of `threadCount` threads gives all schedulers nearly the same number of nearly full warps. */
function isBalanced(threadCount: number): boolean {
  const granule = SCHEDULER_COUNT * WARP_SIZE;
  return threadCount >= MIN_LANE_UTILIZATION * granule * Math.ceil(threadCount / granule);
}

/** Returns the candidates for `threadsPerBlock` from `axis` on that have at most `maxThreads` threads. */
function listThreadShapes(
  problem: TilingProblem,
  cellsPerThread: readonly number[],
  maxThreads: number,
  axis = 0,
): number[][] {
  if (axis === problem.axisCount) return [[]];
  const { shape, radius, boundary } = problem;
  const usefulCells = shape[axis] + (boundary === 'periodic' ? 2 * MAX_DEPTH * radius : 0);
  return THREAD_EXTENTS.filter((extent, index) => {
    const size = extent * cellsPerThread[axis];
    const isUseful = index === 0 || THREAD_EXTENTS[index - 1] * cellsPerThread[axis] < usefulCells;
    return extent <= maxThreads && isUseful && size >= Math.min(usefulCells, 12 * radius);
  }).flatMap((extent) =>
    listThreadShapes(problem, cellsPerThread, maxThreads / extent, axis + 1).map((rest) => [extent, ...rest]),
  );
}

/** Returns the candidates that hold a box of the field. */
function listBoxShapes(problem: TilingProblem, maxThreads: number): BlockShape[] {
  const { shape, radius, boundary, axisCount, operationCount, loadCount, arrayTypes } = problem;
  const cellInstructions =
    Math.min(operationCount, countUpdateSlots(problem)) +
    loadCount +
    ((2 * radius + 1) ** axisCount * arrayTypes.length) / 4;
  return CELL_SHAPES[axisCount - 1]
    .map((counts) =>
      counts.map((count, axis) => (boundary === 'periodic' ? count : Math.min(count, shape[axis]))),
    )
    .filter((counts) => getProduct(counts) * cellInstructions <= MAX_ROUND_INSTRUCTIONS)
    .flatMap((counts) => {
      const fieldThreads = getProduct(shape) / getProduct(counts);
      const minThreads = getProduct(counts) > MAX_CELLS_IN_FLIGHT ? MIN_THREADS_OF_LARGE_TILE : MIN_THREADS;
      const isEfficient = (threadCount: number): boolean =>
        fieldThreads < MIN_THREADS
          ? threadCount >= fieldThreads
          : threadCount >= minThreads && isBalanced(threadCount);
      return listThreadShapes(problem, counts, maxThreads)
        .filter((threads) => isEfficient(getProduct(threads)))
        .flatMap((threads) => listVariants(problem, counts, threads));
    });
}

/** Returns the candidates that stream a plane along the first axis. */
function listStreamedShapes(problem: TilingProblem): BlockShape[] {
  const { radius, operationCount, loadCount, arrayTypes } = problem;
  const cellInstructions = operationCount + loadCount + 2 * radius * arrayTypes.length;
  const threadShapes = STREAMED_ROW_THREADS.flatMap((rowThreads) =>
    STREAMED_WARP_COUNTS.map((warpCount) => [(warpCount * WARP_SIZE) / rowThreads, rowThreads]),
  );
  return STREAMED_CELL_SHAPES.flatMap((counts) =>
    STAGE_COUNTS.filter(
      (stageCount) => stageCount * getProduct(counts) * cellInstructions <= MAX_ROUND_INSTRUCTIONS,
    ).flatMap((stageCount) =>
      threadShapes.flatMap((threads) => listVariants(problem, counts, threads, stageCount)),
    ),
  );
}

/** Returns the candidates for `problem`, on a device whose blocks have up to `maxThreads` threads. */
export function listBlockShapes(problem: TilingProblem, maxThreads: number): BlockShape[] {
  return [
    ...listBoxShapes(problem, maxThreads),
    ...(problem.canStream ? listStreamedShapes(problem) : []),
  ].filter(
    ({ cellsPerThread, vectorLength }) => vectorLength > 1 || !canUseVectors(problem, cellsPerThread.at(-1)!),
  );
}
