// The tilings that the planner chooses for GPUs. The simulator has fixed ones, so these call it directly.
import { expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { chooseTiling } from '../../dist/algorithms/stencil/planner.js';
import { getProduct, getSharedLength } from '../../dist/algorithms/stencil/tiles/tile-layout.js';
import { countTiles, createTileGrid } from '../../dist/algorithms/stencil/tile-plan.js';

const H100 = { ...openDevice('sim').limits, l2CacheBytes: 50 * 2 ** 20 };
const T4 = { ...H100, multiprocessors: 40, maxSharedBytes: 64 * 1024, l2CacheBytes: 4 * 2 ** 20 };

function planProblem(limits, overrides) {
  const problem = {
    radius: 1,
    boundary: 'fixed',
    arrayTypes: [Float32Array],
    operationCount: 6,
    loadCount: 0,
    canStream: overrides.shape.length === 3,
    isAligned: true,
    maxResidentTiles: limits.multiprocessors,
    axisCount: overrides.shape.length,
    ...overrides,
  };
  const plan = chooseTiling(problem, { kind: 'cuda', limits });
  return plan && { ...plan, tileCount: countTiles(createTileGrid(problem, problem.shape, plan)) };
}

test.each([[[1e7]], [[3, 400_001]], [[1000, 1000]], [[200, 200, 200]]])(
  'the tiles of %j fit a small GPU',
  (shape) => {
    const { blockShape, depth, tileCount } = planProblem(T4, { shape });
    expect(depth).toBeGreaterThan(1);
    expect(tileCount).toBeLessThan(getProduct(shape));
    expect(getSharedLength(blockShape, 1) * 4).toBeLessThan(T4.maxSharedBytes);
  },
);

test('a field that fits on the chip gets at most one tile for each multiprocessor', () => {
  expect(planProblem(H100, { shape: [1024, 1024] }).tileCount).toBeLessThanOrEqual(H100.multiprocessors);
});

test('tiles stay resident only if each has a multiprocessor of its own', () => {
  const shape = [128, 128, 128];
  const problems = [{ shape }, { shape, maxResidentTiles: 0 }, { shape: [4096, 4096] }];
  expect(problems.map((problem) => planProblem(H100, problem).blockShape.isResident)).toEqual([
    true,
    false,
    false,
  ]);
});

test('a large field of three axes is streamed if its rule allows that, in enough segments to fill the device', () => {
  const { blockShape, depth, tileCount } = planProblem(H100, { shape: [256, 256, 256] });
  expect([blockShape.stageCount, blockShape.cellsPerThread.length]).toEqual([depth, 2]);
  expect(tileCount).toBeGreaterThan(0.8 * H100.multiprocessors);
  const boxProblems = [{ shape: [256, 256, 256], canStream: false }, { shape: [64, 64, 64] }];
  expect(boxProblems.map((problem) => planProblem(H100, problem).blockShape.stageCount)).toEqual([0, 0]);
});

test('rows are vectors only if every one is aligned', () => {
  const problems = [
    { shape: [4096, 4096] },
    { shape: [4096, 4095] },
    { shape: [4096, 4096], isAligned: false },
  ];
  expect(problems.map((problem) => planProblem(H100, problem).blockShape.vectorLength)).toEqual([4, 1, 1]);
});

test('an update that is too long to unroll is not tiled', () => {
  expect(planProblem(H100, { shape: [4096, 4096], operationCount: 1000 })).toBeUndefined();
});
