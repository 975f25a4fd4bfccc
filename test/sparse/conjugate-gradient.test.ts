// solveConjugateGradient, with its on-chip and streaming kernels.
import { describe, expect, test } from 'vitest';
import { DeviceArray, kernel, openDevice } from 'warpstep';
import { ConvergenceError, createCsrMatrix, solveConjugateGradient, uploadMatrix } from 'warpstep/sparse';
import {
  computeTrueResidual,
  countRoundsOnHost,
  createLaplacian,
  createRightSide,
} from '../../bench/linear-systems.js';
import { planOnChipLaunch } from '../../src/sparse/solver/on-chip-layout.js';
import { createOnChipRounds } from '../../src/sparse/solver/on-chip-rounds.js';
import { refineSolution, type LinearSystem } from '../../src/sparse/solver/refinement.js';
import { createRange, device, getSeededDevices, isOnGpu } from '../helpers.js';

const createDiagonal = (...values) => createCsrMatrix(values.map((value, row) => [row, row, value]));

async function expectSolution(matrix, b, options) {
  const solution = await solveConjugateGradient(matrix, b, options);
  expect(solution.x).toBeInstanceOf(b.constructor);
  const residual = computeTrueResidual(matrix, b, solution.x);
  expect(residual).toBeLessThanOrEqual(options.tolerance);
  expect(Math.abs(solution.residual - residual)).toBeLessThan(1e-14);
  return solution;
}

// A simulator that holds one block cannot keep two blocks' rows on chip.
const KERNELS = isOnGpu
  ? [
      ['on chip', 60, device],
      ['on chip in many blocks', 120, device],
      ['on chip with two rows per thread', 400, device],
      ['in device memory', 600, device],
    ]
  : [
      ['on chip', 12, device],
      ['in device memory', 12, openDevice('sim', { residentBlocks: 1 })],
    ];

describe.each(KERNELS)('%s', (_, side, solvingDevice) => {
  const laplacian = createLaplacian(side);

  test('takes the rounds of the textbook method, and gives the same bits on every run', async () => {
    const b = createRightSide(laplacian, 1);
    const options = { tolerance: 1e-6, preconditioner: 'none', device: solvingDevice };
    const solution = await expectSolution(laplacian, b, options);
    expect(Math.abs(solution.rounds - countRoundsOnHost(laplacian, b, 1e-6, 1e4))).toBeLessThanOrEqual(1);
    expect(await solveConjugateGradient(laplacian, b, options)).toEqual(solution);
  });

  test('preconditions a badly scaled matrix with one full row, in f32', async () => {
    const rows = side * side;
    // The first row's diagonal is stored as two entries.
    const triplets = createRange(rows).flatMap((row) =>
      row === 0
        ? [
            [0, 0, rows],
            [0, 0, rows],
          ]
        : [
            [row, row, 1.5 ** (row % 40)],
            [row, 0, -1],
            [0, row, -1],
          ],
    );
    const b = Float32Array.from({ length: rows }, (_element, row) => 1e-25 * (1 + (row % 3)));
    const { rounds } = await expectSolution(createCsrMatrix(triplets), b, {
      tolerance: 1e-4,
      device: solvingDevice,
    });
    expect(rounds).toBeLessThan(10);
  });
});

// On the small simulated GPU, a thread has more rows than fit in shared memory.
test.each([Float32Array, Float64Array])('solves a system that fills the device, in a %o', async (Vector) => {
  const laplacian = createLaplacian(isOnGpu ? 1100 : 145);
  const b = new Vector(createRightSide(laplacian, 1));
  const solvingDevice = isOnGpu ? device : openDevice('sim', { gpu: 'sm_75', residentBlocks: 3 });
  const { rounds } = await expectSolution(laplacian, b, { tolerance: 0.1, device: solvingDevice });
  expect(rounds).toBe(countRoundsOnHost(laplacian, b, 0.1, 100));
});

test('exchanges values between blocks without a race, under several seeds', async () => {
  const matrix = createCsrMatrix(
    createRange(300).flatMap((row) => [
      [row, row, 30],
      [row, (row + 149) % 300, -1],
      [(row + 149) % 300, row, -1],
    ]),
  );
  for (const seeded of getSeededDevices())
    await expectSolution(matrix, createRightSide(matrix, 2), {
      tolerance: 1e-8,
      preconditioner: 'none',
      device: seeded,
    });
});

test('solves with two rows per thread, in warps that also add the sums', async () => {
  // The layout that does this on a device starts at a size that takes too long to simulate.
  const layout = Object.freeze({
    threadsPerBlock: 160,
    rowThreadCount: 160,
    rowsPerThread: 2,
    batchLength: 3,
    cachesBatch: false,
    blocksPerLane: 2,
  });
  const solveOnChip = kernel((system: LinearSystem) =>
    refineSolution(system, createOnChipRounds(system.b, 224, layout)),
  );
  const matrix = createLaplacian(20);
  const b = Float32Array.from(createRightSide(matrix, 4));
  const [x, vector] = [b.slice(), b.slice()];
  const { status, rounds } = await solveOnChip
    .with({ blocks: 2, threadsPerBlock: 160 })
    .run({ matrix, b, x, vector, tolerance: 0.01, maxRounds: 100 });
  expect([status, rounds]).toEqual(['solved', countRoundsOnHost(matrix, b, 0.01, 100)]);
  expect(computeTrueResidual(matrix, b, x)).toBeLessThanOrEqual(0.01);
});

test.each([
  [0, 132, { blocks: 1, rowsPerBlock: 128, layout: { rowThreadCount: 128 } }],
  [4097, 132, { blocks: 33, rowsPerBlock: 128, layout: { rowThreadCount: 512 } }],
  [4096, 3, { blocks: 3, rowsPerBlock: 1376, layout: { rowsPerThread: 2 } }],
  [160 * 2048, 200, { blocks: 160, rowsPerBlock: 2048 }],
])('plans %i rows on %i multiprocessors', (rowCount, multiprocessors, expected) => {
  expect(planOnChipLaunch(rowCount, multiprocessors)).toMatchObject(expected);
  expect(planOnChipLaunch(rowCount + multiprocessors * 2048 + 1, multiprocessors)).toBeUndefined();
});

test('returns a device array for a device array', async () => {
  using matrix = uploadMatrix(createDiagonal(2, 4), device);
  using b = device.array(Float64Array.of(1, 1));
  const { x, rounds } = await solveConjugateGradient(matrix, b, { preconditioner: 'none' });
  expect(x).toBeInstanceOf(DeviceArray);
  expect([rounds, ...(await x.read())]).toEqual([2, expect.closeTo(0.5, 14), expect.closeTo(0.25, 14)]);
});

test.each([
  [createDiagonal(1, 2), new Float64Array(2)],
  [createDiagonal(), new Float64Array(0)],
])('needs no round for a right side of zeros %#', async (matrix, b) => {
  expect(await solveConjugateGradient(matrix, b, { preconditioner: 'none' })).toEqual({
    x: b,
    rounds: 0,
    residual: 0,
  });
});

describe('rejects', () => {
  const matrix = createLaplacian(4);
  const b = createRightSide(matrix, 3);
  const none = { preconditioner: 'none' };

  test('offsets in a device array that do not start at 0', async () => {
    using offsets = device.array(Int32Array.of(1, 1, 2));
    const solved = solveConjugateGradient({ ...createDiagonal(1, 1), offsets }, Float64Array.of(0, 1), none);
    await expect(solved).rejects.toThrow('row 0 is from 1 to 1');
  });

  test.each([
    ['at maxRounds', matrix, b, { ...none, maxRounds: 3 }, /after 3 rounds\. Raise maxRounds/],
    [
      'an indefinite matrix',
      createDiagonal(1, -2),
      Float64Array.of(1, 1),
      none,
      /not symmetric and positive definite/,
    ],
    [
      'a singular matrix',
      createCsrMatrix([[0, 0]], { rows: 2 }),
      Float64Array.of(0, 1),
      none,
      /positive definite/,
    ],
    ['a matrix with NaN', createDiagonal(1, NaN), Float64Array.of(1, 1), none, /not finite/],
    [
      'values whose squares overflow',
      createDiagonal(1e160, 3e160),
      Float64Array.of(1, 1),
      none,
      /overflow or underflow the type of b/,
    ],
    // The recurrence reaches this tolerance, but no x in f32 does.
    [
      'a tolerance below the precision',
      matrix,
      Float32Array.from(b),
      { tolerance: 1e-12 },
      /Rounding errors/,
    ],
  ])('%s with a ConvergenceError', async (_, a, rightSide, options, message) => {
    const error = await solveConjugateGradient(a, rightSide, options).catch((caught) => caught);
    expect(error).toBeInstanceOf(ConvergenceError);
    expect(error.message).toMatch(message);
    expect(error.residual <= (options.tolerance ?? 1e-8)).toBe(false);
  });

  test.each([
    [createDiagonal(1, 0, -1), Float32Array.of(1, 1, 1), {}, 'the diagonal entry of row 1 is not positive'],
    [createDiagonal(1, 1), Float64Array.of(1, NaN), none, 'b of solveConjugateGradient must be finite'],
    [matrix, new Float64Array(3), {}, 'must have 16 elements, not 3.'],
    [matrix, [...b], {}, 'of type Float64Array or Float32Array'],
    [matrix, b, { tolerance: 0 }, 'must be a positive number, not 0.'],
    [matrix, b, { maxRounds: 1.5 }, 'maxRounds of solveConjugateGradient must be an integer'],
    [matrix, b, { preconditioner: 'ilu' }, "must be 'jacobi' or 'none', not 'ilu'."],
  ])('bad arguments %#', (a, rightSide, options, message) =>
    expect(solveConjugateGradient(a, rightSide, options)).rejects.toThrow(message),
  );
});
