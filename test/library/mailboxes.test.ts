import { expect, test } from 'vitest';
import { assert, grid, kernel, mailboxes, sleepNs, type i32, type TypedArray } from 'warpstep';
import { device, catchKernelError, isOnGpu, createRange } from '../helpers.js';

const LAUNCH_CONFIG = { blocks: 3, threadsPerBlock: 40 };
const THREADS = LAUNCH_CONFIG.blocks * LAUNCH_CONFIG.threadsPerBlock;

/** Pairs of threads swap values that change every round, and check each. Some sleep, so that others run ahead. */
const swapMessages = kernel((first: i32, rounds: i32) => {
  const mail = mailboxes(Int32Array);
  const partner = grid.size - 1 - grid.rank;
  for (let i = 0; i < rounds; i++) {
    const round = (first + i) | 0;
    if ((grid.rank + i) % 61 === 0) sleepNs(300);
    mail.send(round, grid.rank ^ round);
    assert(mail.receive(partner, round) === (partner ^ round));
  }
  return rounds;
});

test.each([0, 7, 2 ** 31 - 5, -5, -1])(
  'delivers every round from %i on, through wrap-around',
  async (first) => {
    expect(await swapMessages.with(LAUNCH_CONFIG).run(first, 12)).toBe(12);
  },
);

test.each(['cooperative', 'discover'] as const)(
  'delivers over a full grid with %s residency',
  async (residency) => {
    const [blocks, rounds] = isOnGpu ? [device.limits.multiprocessors, 20_000] : [6, 30];
    expect(await swapMessages.with({ blocks, threadsPerBlock: 256, residency }).run(0, rounds)).toBe(rounds);
  },
);

test.each([
  [Float32Array, (i) => [-0, Infinity, 0.1][i] ?? -i / 3],
  [Float64Array, (i) => -i / 3],
  [Int32Array, (i) => -i],
  [Uint32Array, (i) => 2 ** 32 - 1 - i],
  [Int8Array, (i) => i - 60],
  [BigInt64Array, (i) => BigInt(-i) * 0x1234_5678_9abn],
  [BigUint64Array, (i) => 2n ** 64n - BigInt(i) * 0x1234_5678_9abn],
])('carries the elements of %o', async (type, createValue) => {
  const rotateValues = kernel((values: TypedArray) => {
    const mail = mailboxes(type);
    mail.send(1, values[grid.rank]);
    values[grid.rank] = mail.receive((grid.rank + 50) % grid.size, 1);
  });
  const values = type.from(createRange(THREADS), createValue);
  await rotateValues.with(LAUNCH_CONFIG).run(values);
  expect(values).toEqual(type.from(createRange(THREADS), (i) => createValue((i + 50) % THREADS)));
});

test('converts as a store does, keeps two sets apart, and lets many read one message after its sender has returned', async () => {
  const broadcastValue = kernel((out: Float64Array, value: number) => {
    const [bytes, floats] = [mailboxes(Uint8Array), mailboxes(Float32Array)];
    if (grid.rank === 0) {
      bytes.send(0, value);
      floats.send(0, value);
      return;
    }
    sleepNs(1000);
    out[grid.rank - 1] = bytes.receive(0, 0) + floats.receive(0, 0);
  });
  const out = new Float64Array(THREADS - 1);
  await broadcastValue.with(LAUNCH_CONFIG).run(out, 258.1);
  expect(new Set(out)).toEqual(new Set([2 + Math.fround(258.1)]));
});

test.each([true, false])('a sender that has returned fails the receiver, with checks %s', async (checks) => {
  const returnWithoutSending = kernel(() => {
    const mail = mailboxes(Float32Array);
    mail.send(0, 1);
    if (grid.rank === 70) return;
    mail.send(2, 1);
    if (grid.rank === 3) mail.receive(70, 2);
  });
  const error = await catchKernelError(returnWithoutSending.with({ ...LAUNCH_CONFIG, checks }).run());
  expect(error).toMatchObject({ kind: 'barrier', block: 0, thread: 3, values: { sender: 70, round: 2 } });
  expect(error.message).toContain('returned without sending');
  expect(error.source).toContain('mail.receive(70, 2)');
});

test.each([0, 2 ** 31 - 1, -2])(
  'a message of round %i that was overwritten fails the receiver',
  async (first) => {
    const overwriteMessage = kernel((round: i32) => {
      const mail = mailboxes(Float64Array);
      for (let i = 0; i < 3; i++) mail.send((round + i) | 0, i);
      grid.sync();
      assert(mail.receive(0, (round + 1) | 0) === 1);
      mail.receive(0, round);
    });
    const error = await catchKernelError(overwriteMessage.with(LAUNCH_CONFIG).run(first));
    expect(error.kind).toBe('barrier');
    expect(error.message).toContain('overwritten');
  },
);

test.each([-1, THREADS])('rejects the sender %i', async (sender) => {
  const receiveFrom = kernel((from: i32) => mailboxes(Int32Array).receive(from, 1));
  const error = await catchKernelError(receiveFrom.with(LAUNCH_CONFIG).run(sender));
  expect(error).toMatchObject({ kind: 'assert', values: { sender, 'grid.size': THREADS } });
});

const waitInCycle = kernel((failing: i32) => {
  const mail = mailboxes(Int32Array);
  assert(grid.rank !== failing);
  mail.send(0, mail.receive((grid.rank + 1) % grid.size, 0));
}).with({ ...LAUNCH_CONFIG, checks: false });

test("a sender's failure ends the wait, and is the one reported", async () => {
  expect(await catchKernelError(waitInCycle.run(45))).toMatchObject({ kind: 'assert', block: 1, thread: 5 });
});

test('a timeout ends an endless wait', async () => {
  expect((await catchKernelError(waitInCycle.with({ timeoutMs: 50 }).run(-1))).kind).toBe('timeout');
});

test('a grid that cannot be resident is rejected', async () => {
  await expect(swapMessages.with({ blocks: 5000, threadsPerBlock: 1024 }).run(0, 1)).rejects.toThrow(
    'resident',
  );
});
