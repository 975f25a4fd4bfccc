// Random stencils, shapes, boundaries and tilings give the bits, the round count and the failures of the plain loop.
// Stencil k has the seed WARPSTEP_SEED + k, which also seeds the simulator's scheduler.
import { expect, test } from 'vitest';
import { assert, f64, i32, openDevice } from 'warpstep';
import { createStencil } from 'warpstep/algorithms';
import { createSeededRandom } from '../../examples/random.js';
import { runStencilOnHost } from '../../examples/stencils/reference.js';
import { catchKernelError, createRange, device, isOnGpu } from '../helpers.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const stencilCount = Number(process.env.WARPSTEP_PROGRAMS ?? 4);
const RUNS_PER_STENCIL = 4;
const BOUNDARIES = ['fixed', 'clamp', 'periodic'];
const ARRAY_TYPES = [
  Float32Array,
  Float64Array,
  Float16Array,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  BigInt64Array,
  BigUint64Array,
];

function mixElement(hash, element) {
  const word = typeof element === 'bigint' ? i32(element) : (f64(element) * 8) | 0;
  const product = Math.imul(hash ^ word, 0x2c1b3c6d);
  return product ^ (product >>> 15);
}

/**
 * Returns a stencil in which every cell is a hash of its neighbours, so that one wrong read changes the result. About
 * one in `p.failurePeriod` updates fails if `canFail`, and one in `p.unsettledPeriod` keeps the run going.
 */
function createDefinition({ radius, boundary, reads, isBigint, canFail, hasUntil, hasTupleCells }) {
  const toElements = (cell) => (hasTupleCells ? cell : [cell]);
  const update = (at, p: { salts: Int32Array; failurePeriod: i32 }, index) => {
    let hash = canFail ? p.salts[index] : index;
    for (const { field, offsets } of reads) hash = mixElement(hash, toElements(at(...offsets))[field]);
    if (canFail) assert((hash >>> 1) % p.failurePeriod !== 0, `cell ${index} fails`);
    const next = isBigint.map((each, field) => (each ? BigInt(hash >> field) : (hash >> (19 + field)) / 16));
    return hasTupleCells ? next : next[0];
  };
  const until = (next, previous, p: { unsettledPeriod: i32 }) => {
    const hash = [...toElements(next), ...toElements(previous)].reduce((a, b) => mixElement(a, b), 1);
    return (hash >>> 1) % (p.unsettledPeriod | 1) !== 0;
  };
  return { radius, boundary, update, until: hasUntil ? until : undefined };
}

function generateStencil(seed) {
  const random = createSeededRandom(Math.imul(seed + 1, 0x9e3779b1));
  const pickInteger = (min, max) => min + Math.floor(random() * (max - min + 1));
  // Twelve consecutive seeds have every boundary with boxes of one to three axes, and with a streamed plane.
  const isStreamed = seed % 4 === 3;
  const axisCount = Math.min((seed % 4) + 1, 3);
  const boundary = BOUNDARIES[seed % 3];
  const radius = random() < 0.05 && !isStreamed ? 0 : pickInteger(1, [5, 3, 1, 2][seed % 4]);
  const types = createRange(pickInteger(1, 2)).map(() => ARRAY_TYPES[pickInteger(0, ARRAY_TYPES.length - 1)]);
  const hasTupleCells = types.length > 1 || random() < 0.2;
  const reads = createRange(pickInteger(2, 4)).map(() => ({
    field: pickInteger(0, types.length - 1),
    offsets: createRange(axisCount).map(() => pickInteger(-radius, radius)),
  }));
  if (isStreamed) {
    for (const { offsets } of reads) offsets[0] = 0;
    for (const sign of [-1, 1])
      reads.push({ field: pickInteger(0, types.length - 1), offsets: [sign * pickInteger(1, radius), 0, 0] });
  }
  const isBigint = types.map(({ name }) => name.startsWith('Big'));
  // Without a failure or `until`, no pass is repeated, so a resident tile stores only its edges.
  const canFail = Math.floor(seed / 12) % 2 === 0;
  const hasUntil = random() < (canFail ? 0.8 : 0.3);
  const definition = createDefinition({
    radius,
    boundary,
    reads,
    isBigint,
    canFail,
    hasUntil,
    hasTupleCells,
  });

  const maxDepth = [4, radius > 1 ? 2 : 3, 2, radius > 1 ? 2 : 3][seed % 4];
  const cellsPerThread = createRange(axisCount).map((axis) =>
    pickInteger(1, axis === axisCount - 1 ? [6, 4, 3][axis] : 2),
  );
  // More than 32 cells need masks of several words.
  if (seed % 5 === 4 && radius < 2)
    cellsPerThread[0] = Math.floor(pickInteger(40, 64) / cellsPerThread.slice(1).reduce((a, b) => a * b, 1));
  const threadsPerBlock = cellsPerThread.map((count) =>
    Math.ceil((2 * maxDepth * radius + pickInteger(1, 4)) / count),
  );
  if (isStreamed) cellsPerThread[0] = threadsPerBlock[0] = 1;
  if (random() < 0.5) {
    // Rows within full warps exchange their cells by shuffles.
    threadsPerBlock[axisCount - 1] = 2 ** Math.ceil(Math.log2(threadsPerBlock.at(-1)));
    while (threadsPerBlock.reduce((a, b) => a * b) % 32 !== 0) threadsPerBlock[isStreamed ? 1 : 0]++;
  }
  const generateRun = () => {
    const maxExtent = (isOnGpu ? [2000, 100, 24] : [120, 16, 8])[axisCount - 1];
    const shape = createRange(axisCount).map(() =>
      pickInteger(random() < 0.2 ? 1 : maxExtent / 2, maxExtent),
    );
    // Whole rows of a thread are accessed as vectors.
    if (random() < 0.5) shape[axisCount - 1] += -shape.at(-1) & 3;
    const cellCount = shape.reduce((a, b) => a * b);
    const createWords = () => createRange(cellCount).map(() => pickInteger(-1000, 1000));
    return {
      fields: types.map((Type, field) => Type.from(createWords(), isBigint[field] ? BigInt : Number)),
      shape,
      maxRounds: pickInteger(0, 10),
      parameters: {
        salts: Int32Array.from(createWords()),
        failurePeriod: cellCount * 16,
        unsettledPeriod: Math.ceil(cellCount / 1.5),
      },
      tiling: { cellsPerThread, threadsPerBlock, depth: isStreamed ? maxDepth : pickInteger(1, maxDepth) },
    };
  };
  return { definition, hasTupleCells, runs: createRange(RUNS_PER_STENCIL).map(generateRun) };
}

/** Returns the result of the plain loop, or the index of each cell that fails in the first round in which any does. */
function runReference(definition, fieldArgument, options) {
  const failedCells = [];
  const update = (at, parameters, index) => {
    try {
      return definition.update(at, parameters, index);
    } catch {
      failedCells.push(index);
      return at(...options.shape.map(() => 0));
    }
  };
  for (let round = 0; round < options.maxRounds; round++) {
    const { hasConverged } = runStencilOnHost({ ...definition, update }, fieldArgument, {
      ...options,
      maxRounds: 1,
    });
    if (failedCells.length > 0) return { failedCells, round };
    if (hasConverged) return { result: { rounds: round + 1, hasConverged } };
  }
  return { result: { rounds: options.maxRounds, hasConverged: false } };
}

const outcomes = new Set();

test.each(createRange(stencilCount).map((index) => firstSeed + index))('stencil %i', async (seed) => {
  const { definition, hasTupleCells, runs } = generateStencil(seed);
  const stencil = createStencil(definition);
  const seededDevice = isOnGpu ? device : openDevice('sim', { seed });
  for (const { fields, ...options } of runs) {
    const label = JSON.stringify({ ...options, ...definition, parameters: undefined });
    const expected = fields.map((field) => field.slice());
    const { result, failedCells, round } = runReference(
      definition,
      hasTupleCells ? expected : expected[0],
      options,
    );
    const launch = stencil.run(hasTupleCells ? fields : fields[0], {
      ...options,
      device: seededDevice,
    });
    outcomes.add(result?.hasConverged);
    if (result) {
      expect(await launch, label).toEqual(result);
      expect(fields, label).toEqual(expected);
      continue;
    }
    const { message, values } = await catchKernelError(launch);
    const index = values.cell.reduce((sum, coordinate, axis) => sum * options.shape[axis] + coordinate);
    expect(failedCells, label).toContain(index);
    expect([values.round, message], label).toEqual([round, expect.stringContaining(`cell ${index} fails`)]);
  }
});

test.runIf(stencilCount >= 12)('the runs include early stops, round limits and failures', () => {
  expect(outcomes).toEqual(new Set([true, false, undefined]));
});
