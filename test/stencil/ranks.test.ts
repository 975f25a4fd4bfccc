// A stencil across ranks that share this process and its device, with a communicator that copies arrays.
import { expect, test } from 'vitest';
import { assert, type i32 } from 'warpstep';
import { createStencil } from 'warpstep/algorithms';
import { runStencilOnHost } from '../../examples/stencils/reference.js';
import { createRange, device } from '../helpers.js';

/** Returns `size` communicators. Messages between two ranks are matched in order, as in NCCL. */
function createCommunicators(size) {
  const channels = new Map();
  const takeSlot = (from, to, side) => {
    const channel = channels.getOrInsert(`${from} ${to}`, { slots: new Map(), send: 0, receive: 0 });
    return channel.slots.getOrInsert(channel[side]++, Promise.withResolvers());
  };
  return createRange(size).map((rank) => {
    const communicator = {
      rank,
      size,
      device,
      exchangeCount: 0,
      async exchange({ sends, receives }) {
        communicator.exchangeCount++;
        await transferMessages(sends, receives);
      },
    };
    const transferMessages = async (sends, receives) => {
      for (const { array, peer } of sends) takeSlot(rank, peer, 'send').resolve(array.read());
      await Promise.all(
        receives.map(async ({ array, peer }) => array.write(await takeSlot(peer, rank, 'receive').promise)),
      );
    };
    communicator.allGather = (input, output) =>
      transferMessages(
        createRange(size).map((peer) => ({ array: input, peer })),
        createRange(size).map((peer) => ({
          array: output.subarray(peer * input.length, (peer + 1) * input.length),
          peer,
        })),
      );
    return communicator;
  });
}

const WIDTH = 6;
const TILING = { cellsPerThread: [2, 2], threadsPerBlock: [5, 4], depth: 2 };

/** Runs `definition` on slabs of `field` with `rowCounts`, and returns how each rank settled. */
async function runRanks(
  definition,
  field,
  rowCounts,
  { planeShape = [WIDTH], ...options },
  getRankOptions = (_rank) => ({}),
) {
  const communicators = createCommunicators(rowCounts.length);
  const planeLength = planeShape.reduce((a, b) => a * b);
  let end = 0;
  const outcomes = await Promise.allSettled(
    communicators.map((communicator, rank) =>
      createStencil(definition).run(field.subarray(end, (end += rowCounts[rank] * planeLength)), {
        shape: [rowCounts[rank], ...planeShape],
        communicator,
        ...options,
        ...getRankOptions(rank),
      }),
    ),
  );
  return { outcomes: outcomes.map(({ value, reason }) => value ?? reason), communicators };
}

const createDefinition = (boundary) => ({
  radius: 1,
  boundary,
  update(at, p: { salts: Int32Array; failingValue: i32 }, index) {
    assert(at(0, 0) !== p.failingValue);
    return ((at(-1, 1) + at(1, 0) + at(0, -1)) >> 2) + p.salts[index];
  },
  until: (next, previous) => Math.abs(next - previous) < 20,
});

function createProblem(rowCount) {
  const field = Int32Array.from({ length: rowCount * WIDTH }, (_, index) => (index * index * 37) % 1009);
  return { field, parameters: { salts: field.map((value) => value % 5), failingValue: -1 } };
}

test.each([
  ['fixed', [3, 11, 2], TILING],
  ['periodic', [10, 4], TILING],
  ['periodic', [9], TILING],
  ['clamp', [1, 5, 4], undefined],
])('%s edges and slabs of %j rows give the result of one device', async (boundary, rowCounts, tiling) => {
  const rowCount = rowCounts.reduce((a, b) => a + b);
  const { field, parameters } = createProblem(rowCount);
  const expected = field.slice();
  const definition = createDefinition(boundary);
  const result = runStencilOnHost(definition, expected, { shape: [rowCount, WIDTH], parameters });
  const { outcomes, communicators } = await runRanks(definition, field, rowCounts, { parameters, tiling });
  expect([outcomes, field]).toEqual([rowCounts.map(() => result), expected]);
  // The first exchange fills the halos, and at most two passes are repeated.
  if (tiling) expect(communicators[0].exchangeCount).toBeLessThanOrEqual(Math.ceil(result.rounds / 2) + 3);
});

test.each(['fixed', 'periodic'])(
  'streamed tiles with %s edges give the result of one device',
  async (boundary) => {
    const [rowCounts, planeShape] = [
      [12, 3],
      [3, WIDTH],
    ];
    const definition = {
      radius: 1,
      boundary,
      update: (at, _, index) => (at(-1, 0, 0) + 3 * at(1, 0, 0) + at(0, 1, -1) + index) % 1009,
    };
    const field = Int32Array.from(createRange(15 * 3 * WIDTH));
    const expected = field.slice();
    const result = runStencilOnHost(definition, expected, { shape: [15, ...planeShape], maxRounds: 5 });
    const tiling = { cellsPerThread: [1, 3, 2], threadsPerBlock: [1, 3, 4], depth: 2 };
    const { outcomes } = await runRanks(definition, field, rowCounts, { maxRounds: 5, tiling, planeShape });
    expect([outcomes, field]).toEqual([[result, result], expected]);
  },
);

test('a failure names the cell of the whole field on its rank, and rejects on the others', async () => {
  const { field, parameters } = createProblem(12);
  field[8 * WIDTH + 3] = parameters.failingValue = 5000;
  const options = { parameters, tiling: TILING };
  const { outcomes } = await runRanks(createDefinition('fixed'), field, [7, 5], options);
  expect(outcomes).toMatchObject([
    { message: 'The stencil failed or was stopped on rank 1.' },
    { kind: 'assert', values: { cell: [8, 3], round: 0 } },
  ]);
});

test('an abort on one rank rejects on all', async () => {
  const { field, parameters } = createProblem(12);
  const { outcomes } = await runRanks(
    createDefinition('fixed'),
    field,
    [7, 5],
    { parameters, tiling: TILING },
    (rank) => (rank === 0 ? { signal: AbortSignal.abort() } : {}),
  );
  expect(outcomes).toMatchObject([{ kind: 'aborted' }, { message: expect.stringContaining('on rank 0') }]);
});

test('ranks that disagree, and a slab thinner than the radius, are rejected on all ranks', async () => {
  const { field, parameters } = createProblem(12);
  const definition = createDefinition('fixed');
  const differing = await runRanks(definition, field, [7, 5], { parameters }, (rank) => ({
    maxRounds: rank,
  }));
  expect(differing.outcomes.map(String)).toEqual(
    Array(2).fill(expect.stringMatching(/Ranks \d and \d differ/)),
  );
  const thin = await runRanks({ ...definition, radius: 2 }, field, [11, 1], { parameters });
  expect(thin.outcomes.map(String)).toEqual(
    Array(2).fill('RangeError: Every slab needs at least radius = 2 rows, and one has 1.'),
  );
});

test('a tile that holds a slab but not its halos is rejected', async () => {
  const { field, parameters } = createProblem(12);
  const tiling = { ...TILING, depth: 5 };
  const { outcomes } = await runRanks(createDefinition('fixed'), field, [6, 6], { parameters, tiling });
  expect(outcomes.map(String)).toEqual(Array(2).fill(expect.stringContaining('longer than its two halos')));
});
