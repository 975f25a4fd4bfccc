// The NCCL binding and the rendezvous, with ranks in one process against the fake driver and a fake NCCL.
import { mkdtempDisposableSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { assert, kernel, openDevice } from 'warpstep';
import { createCommunicator } from 'warpstep/nccl';
import { createRange } from '../helpers.js';
import { checkCollectives, MISMATCHED_CALLS } from '../nccl/collectives.js';
import { FakeDriver } from './fake-driver.js';
import { createFakeNccl } from './fake-nccl.js';

const driver = new FakeDriver([{}, {}, {}]);
const nccl = createFakeNccl(driver);
let directory;

beforeEach(() => void (directory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-rendezvous-'))));
afterEach(async () => {
  vi.unstubAllEnvs();
  expect(readdirSync(directory.path)).toEqual([]);
  directory.remove();
  await vi.waitFor(() => expect(nccl.countCommunicators()).toBe(0));
});

const joinRank = (rank, size, options = {}) =>
  createCommunicator({ rank, size, rendezvous: directory.path, ...options });
const joinRanks = (size, options?) =>
  Promise.all(createRange(size).map((rank) => joinRank(rank, size, options)));
const disposeRanks = (ranks) => Promise.all(ranks.map((rank) => rank.dispose()));

test('says how to install a library that is missing or too old', async () => {
  await expect(joinRank(0, 1)).rejects.toThrow(
    /NCCL was not found: .*WARPSTEP_NCCL_LIBRARY.* Install NCCL 2.20/,
  );
  driver.libraries.set('libnccl.so.2', createFakeNccl(driver, 21_300).functions);
  await expect(joinRank(0, 1)).rejects.toThrow(/too old: its version code is 21300.* Install NCCL/);
  driver.libraries.set('libnccl.so.2', nccl.functions);
});

test.each([2, 3])('%d ranks, each on its own GPU, compute every collective', async (size) => {
  const ranks = await joinRanks(size);
  expect(ranks.map(({ device }) => device.name)).toEqual(createRange(size).map((rank) => `Fake GPU ${rank}`));
  await Promise.all(ranks.map((rank) => checkCollectives(rank, 5)));
  await disposeRanks(ranks);
  await expect(ranks[0].allReduce(new Int32Array(1))).rejects.toThrow('has been disposed');
});

test.each([
  ['RANK', 'WORLD_SIZE', 'LOCAL_RANK'],
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE', 'OMPI_COMM_WORLD_LOCAL_RANK'],
  ['SLURM_PROCID', 'SLURM_NTASKS', 'SLURM_LOCALID'],
])('takes its position from %s, %s and %s', async (rankName, sizeName, localName) => {
  vi.stubEnv('WARPSTEP_RENDEZVOUS', directory.path);
  vi.stubEnv(sizeName, '2');
  const ranks = await Promise.all(
    [0, 1].map((rank) => {
      vi.stubEnv(rankName, String(rank));
      vi.stubEnv(localName, String(2 - rank));
      return createCommunicator();
    }),
  );
  expect(ranks.map(({ rank, size, device }) => `${rank}/${size} ${device.name}`)).toEqual([
    '0/2 Fake GPU 2',
    '1/2 Fake GPU 1',
  ]);
  await disposeRanks(ranks);
});

test('ignores the files of a crashed job', async () => {
  const joining = joinRank(1, 2);
  const stem = join(directory.path, readdirSync(directory.path)[0].slice(0, -1));
  writeFileSync(`${stem}0`, JSON.stringify({ uniqueId: new Uint8Array(128).toBase64(), tokens: ['stale'] }));
  await new Promise((resolve) => setTimeout(resolve, 30));
  const ranks = await Promise.all([joinRank(0, 2, { timeoutMs: 5000 }), joining]);
  expect(ranks.map(({ rank }) => rank)).toEqual([0, 1]);
  await disposeRanks(ranks);
});

test('names a rank that never joins', async () => {
  const [root, other] = await Promise.allSettled([0, 1].map((rank) => joinRank(rank, 3, { timeoutMs: 50 })));
  expect(root.reason.message).toMatch(
    /did not all join within 50 ms: there is no request for size 3 from rank (1, )?2/,
  );
  expect(other.reason.message).toContain('did not all join');
});

test('times out if the rendezvous function never resolves', async () => {
  const joining = joinRank(1, 2, { rendezvous: () => new Promise(() => {}), timeoutMs: 10 });
  await expect(joining).rejects.toThrow('did not resolve within 10 ms');
});

test('times out if a rank has the id and then never connects', async () => {
  const rendezvous = async (uniqueId) => uniqueId;
  await expect(joinRank(0, 2, { rendezvous, timeoutMs: 30 })).rejects.toThrow(
    'createCommunicator did not complete within 30 ms',
  );
});

test('times out if a rank does not make the call, poisons the output, and rejects later calls', async () => {
  const ranks = await joinRanks(2, { timeoutMs: 300 });
  using data = ranks[0].device.array(Int32Array, 4);
  await expect(ranks[0].allReduce(data)).rejects.toThrow('allReduce did not complete within 300 ms');
  await expect(data.read()).rejects.toThrow('did not complete');
  await expect(ranks[0].send(new Int32Array(1), 1)).rejects.toThrow('allReduce did not complete');
  await Promise.allSettled(ranks.map((rank) => rank.dispose()));
});

test.each(Object.entries(MISMATCHED_CALLS))(
  'rejects calls that differ in their %s',
  async (_, { signatures, call }) => {
    const ranks = await joinRanks(2);
    const arrays = ranks.map(({ device }) => device.array(Int32Array, 8));
    const [first] = await Promise.allSettled(ranks.map((rank, index) => call(rank, arrays[index])));
    expect(first.reason.message).toBe(`The ranks' calls differ: ${signatures} on rank 1.`);
    await expect(arrays[0].read()).rejects.toThrow('calls differ');
    await Promise.allSettled(ranks.map((rank) => rank.dispose()));
  },
);

test("never sends the output of a failed kernel, nor a later call's data in its place", async () => {
  const failAfterWrite = kernel((data: Int32Array) => {
    data[0] = 1;
    assert(data.length === 0, 'expected failure');
  }).with({ blocks: 1, threadsPerBlock: 1 });
  const ranks = await joinRanks(2);
  using data = ranks[0].device.array(Int32Array, 1);
  const received = Int32Array.of(-1);
  const outcomes = await Promise.allSettled([
    failAfterWrite.run(data),
    ranks[0].send(data, 1),
    ranks[0].send(Int32Array.of(2), 1),
    ranks[1].receive(received, 0),
  ]);
  const messages = outcomes.map(({ reason }) => /expected failure|NCCL failed/.exec(reason.message)[0]);
  expect(messages).toEqual([...Array(3).fill('expected failure'), 'NCCL failed']);
  expect(received[0]).toBe(-1);
  await disposeRanks(ranks);
});

test.each([
  [(rank) => rank.allReduce(new Int16Array(1)), 'does not support Int16Array'],
  [(rank) => rank.allReduce(new Int32Array(1), 'mean'), "sum, product, max, min, not 'mean'"],
  [(rank) => rank.allReduce([1]), 'needs typed or device arrays'],
  [(rank) => rank.send(new Int32Array(1), 1), 'a rank from 0 to 0, not 1'],
  [(rank) => rank.allGather(new Int32Array(1), new Int32Array(2)), 'an output of 1 elements'],
  [(rank) => rank.exchange({ send: [] }), 'takes { sends, receives }, each a list'],
  [(rank) => rank.exchange({ sends: { peer: 0 } }), 'takes { sends, receives }, each a list'],
  [() => joinRank(2, 2), 'rank is 2 and size is 2'],
  [() => createCommunicator(), 'needs rank and size'],
  [() => joinRank(0, 1, { device: openDevice('sim') }), 'must be a GPU'],
])('rejects invalid arguments (%#)', async (call, message) => {
  await using rank = await joinRank(0, 1);
  await expect(call(rank)).rejects.toThrow(message);
});
