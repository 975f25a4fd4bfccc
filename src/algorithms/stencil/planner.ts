// Chooses the tiling that takes the fewest cycles per round in the cost model.
import type { Device } from 'warpstep';
import { listBlockShapes, listVariants } from './block-shapes.js';
import {
  canRunTiles,
  estimateBlockCost,
  estimatePlainCycles,
  estimateTiledCycles,
  type TilingProblem,
} from './cost-model.js';
import { countTiles, createTileGrid, type TilePlan } from './tile-plan.js';
import type { BlockShape } from './tiles/tile-layout.js';
import type { StencilTiling } from './types.js';

const DEPTHS = [1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20, 24, 30];
/** The candidates for the number of segments that each resident block streams through. */
const WAVE_COUNTS = [1, 2, 3, 4];

/** The simulator's time grows with the cells that it computes and the code that it translates, so tiles are small. */
const SIMULATED_TILINGS: readonly StencilTiling[] = [
  { cellsPerThread: [4], threadsPerBlock: [32], depth: 4 },
  { cellsPerThread: [2, 2], threadsPerBlock: [12, 16], depth: 4 },
  { cellsPerThread: [2, 2, 2], threadsPerBlock: [6, 6, 8], depth: 2 },
];
const SIMULATED_SEGMENT_LENGTH = 5;

/** Returns the plans of the streamed `blockShape` whose segments nearly fill whole waves of `residentBlocks`. */
function listStreamedPlans(
  problem: TilingProblem,
  blockShape: BlockShape,
  residentBlocks: number,
): TilePlan[] {
  const plan = { blockShape, depth: blockShape.stageCount };
  const tilesPerSegment = countTiles(createTileGrid(problem, problem.shape, plan));
  return WAVE_COUNTS.map((waveCount) => {
    const segmentCount = Math.max(1, Math.floor((waveCount * residentBlocks) / tilesPerSegment));
    return { ...plan, segmentLength: Math.ceil(problem.shape[0] / segmentCount) };
  });
}

/** Returns the fastest plan with one of `blockShapes`, if any takes fewer than `maxCycles`. A box has one of `depths`. */
function findFastestPlan(
  problem: TilingProblem,
  { limits }: Device,
  blockShapes: readonly BlockShape[],
  depths: readonly number[],
  maxCycles: number,
): TilePlan | undefined {
  let [fastest, minCycles]: [TilePlan | undefined, number] = [undefined, maxCycles];
  for (const blockShape of blockShapes) {
    const cost = estimateBlockCost(problem, limits, blockShape);
    if (cost.blocksPerMultiprocessor === 0) continue;
    const plans =
      blockShape.stageCount > 0
        ? listStreamedPlans(problem, blockShape, cost.blocksPerMultiprocessor * limits.multiprocessors)
        : depths.map((depth) => ({ blockShape, depth }));
    for (const plan of plans) {
      const cycles = estimateTiledCycles(problem, limits, plan, cost);
      if (cycles === Infinity) break;
      if (cycles < minCycles) [fastest, minCycles] = [plan, cycles];
    }
  }
  return fastest;
}

/** Returns the plan of `tiling`, or undefined if its halos leave no cell to own. */
function planTiling(problem: TilingProblem, device: Device, tiling: StencilTiling): TilePlan | undefined {
  const { cellsPerThread, threadsPerBlock, depth } = tiling;
  const isStreamed =
    problem.canStream && problem.shape[0] > 1 && cellsPerThread[0] * threadsPerBlock[0] === 1;
  const [cells, threads] = [cellsPerThread, threadsPerBlock].map((extents) =>
    extents.slice(Number(isStreamed)),
  );
  const blockShapes = listVariants(problem, cells, threads, isStreamed ? depth : 0);
  const segmentLength = isStreamed && device.kind === 'sim' ? SIMULATED_SEGMENT_LENGTH : undefined;
  const plans = blockShapes
    .map((blockShape) => ({ blockShape, depth, segmentLength }))
    .filter((plan) => canRunTiles(problem, plan, countTiles(createTileGrid(problem, problem.shape, plan))));
  // The simulator takes the variant that has the most to check.
  if (device.kind === 'sim')
    return plans.findLast(({ blockShape }) => blockShape.vectorLength === plans[0].blockShape.vectorLength);
  return findFastestPlan(problem, device, blockShapes, [depth], Infinity) ?? plans[0];
}

/** Returns the plan of the `tiling` that a run requests. */
export function completeTiling(problem: TilingProblem, device: Device, tiling: StencilTiling): TilePlan {
  const plan = planTiling(problem, device, tiling);
  if (plan) return plan;
  const extents = tiling.cellsPerThread.map((count, axis) => count * tiling.threadsPerBlock[axis]);
  const streamingHint =
    problem.axisCount === 3 && extents[0] === 1 && !problem.canStream
      ? ' One plane can stream only if update reads the other planes at offsets of the form (z, 0, 0).'
      : '';
  throw new RangeError(
    `A tile of [${extents.join(', ')}] cells must be longer than its two halos of tiling.depth * radius = ` +
      `${tiling.depth * problem.radius} cells.${streamingHint}`,
  );
}

/** Returns the fastest plan, or undefined if the plain loop is faster. */
export function chooseTiling(problem: TilingProblem, device: Device): TilePlan | undefined {
  const { radius, axisCount } = problem;
  if (device.kind === 'sim') {
    const tiling = SIMULATED_TILINGS[axisCount - 1];
    const depth = Math.floor(tiling.depth / Math.max(radius, 1));
    return depth > 0 ? planTiling(problem, device, { ...tiling, depth }) : undefined;
  }
  const blockShapes = listBlockShapes(problem, device.limits.maxThreadsPerBlock);
  return findFastestPlan(problem, device, blockShapes, DEPTHS, estimatePlainCycles(problem, device.limits));
}
