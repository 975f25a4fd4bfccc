import { setTimeout } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { assert, atomic, block, grid, kernel, sleepNs, warp, withLock, type f32, type i32 } from 'warpstep';
import { device, catchKernelError, isOnGpu, createRange } from '../helpers.js';

const oneThread = { blocks: 1, threadsPerBlock: 1 };
const store = kernel((data: Int32Array, index: i32) => {
  data[0] = 1;
  data[index] = 2;
}).with(oneThread);

afterEach(async () => {
  vi.restoreAllMocks();
  const data = new Int32Array(2);
  await store.run(data, 1);
  expect([...data], 'the next launch works').toEqual([1, 2]);
});

describe('what a failure says', () => {
  test('an assert has its line, its calls, its thread and both sides', async () => {
    function checkUpperBound(value, limit) {
      assert(value <= limit && value >= 0);
    }
    const verify = kernel((data: Float32Array, limit: f32) => {
      checkUpperBound(data[grid.rank], limit);
    });
    const data = new Float32Array(96);
    data[70] = 2.5;
    const error = await catchKernelError(verify.with({ blocks: 3, threadsPerBlock: [4, 8] }).run(data, 1));
    expect(error).toMatchObject({
      kind: 'assert',
      kernel: 'verify',
      block: 2,
      thread: 6,
      values: { value: 2.5, limit: 1 },
    });
    const withoutPositions = error.message
      .replaceAll(/\(\S+:\d+:\d+\)/g, '(...)')
      .replaceAll(/\d+ \|/g, 'NN |');
    expect(withoutPositions).toMatchInlineSnapshot(`
      "Assertion failed: value <= limit && value >= 0
        value = 2.5
        limit = 1
        kernel verify, block 2, thread 6

        NN |     function checkUpperBound(value, limit) {
      > NN |       assert(value <= limit && value >= 0);
           |       ^
        NN |     }

        in checkUpperBound (...)
        in verify (...)"
    `);
  });

  test('a template message is filled in, and stays text', async () => {
    // oxlint-disable-next-line typescript/restrict-template-expressions -- a tuple in a message is the point
    const verify = kernel((x: i32) => assert(x < 0, `100%s "of" $0\n}; é ${x} ${[x, 1n]} ${x > 0}`));
    expect((await catchKernelError(verify.with(oneThread).run(5))).message).toContain(
      '100%s "of" $0\n}; é 5 5,1 true\n',
    );
  });

  test('bounds gives the index and the length', async () => {
    const error = await catchKernelError(store.run(new Int32Array(4), -1));
    expect(error).toMatchObject({
      kind: 'bounds',
      values: { index: -1, 'data.length': 4 },
      source: 'data[index] = 2;',
    });
  });

  test('an assert on data comes before a later bounds failure, whose load never happens', async () => {
    const guarded = kernel((ready: Int32Array, table: Float64Array, i: i32) => {
      assert(ready[0] === 1);
      return table[i];
    }).with(oneThread);
    expect((await catchKernelError(guarded.run(Int32Array.of(0), new Float64Array(0), 2 ** 30))).kind).toBe(
      'assert',
    );
    expect((await catchKernelError(guarded.run(Int32Array.of(1), new Float64Array(0), 2 ** 30))).kind).toBe(
      'bounds',
    );
    expect(await guarded.run(Int32Array.of(1), Float64Array.of(0, 0.5), 1)).toBe(0.5);
  });

  test('overflow and division by zero give the operands', async () => {
    const work = kernel((a: i32, b: i32) => a * b + Math.floor(a / b)).with(oneThread);
    expect(await catchKernelError(work.run(70_000, 70_000))).toMatchObject({
      kind: 'overflow',
      values: { a: 70_000, b: 70_000 },
    });
    const error = await catchKernelError(work.run(7, 0));
    expect(error).toMatchObject({ kind: 'overflow', values: { dividend: 7, divisor: 0 } });
    expect(error.message).toMatch(/^Integer division by zero/);
  });

  test('among a million failing threads, the site, thread and values belong together', async () => {
    const everywhere = kernel((none: Int32Array) => {
      const me = grid.rank;
      if (me % 3 === 0) assert(me < 0);
      if (me % 3 === 1) none[me + 1] = 0;
      assert(BigInt(me) * 2n < 0n);
    });
    const error = await catchKernelError(
      everywhere.with({ blocks: 4096, threadsPerBlock: 256 }).run(new Int32Array(0)),
    );
    const me = error.block * 256 + error.thread;
    const expected = [{ me }, { 'me + 1': me + 1, 'none.length': 0 }, { 'BigInt(me) * 2n': BigInt(me * 2) }];
    expect(error.values).toEqual(expected[me % 3]);
    expect(error.failedThreads).toBe(2 ** 20);
  });

  test('the options remove asserts and checks, each without the other', async () => {
    const both = kernel((data: Int32Array, i: i32) => {
      assert(data[0] === 1);
      return data[i];
    }).with(oneThread);
    const bare = kernel((data: Int32Array, i: i32) => data[i]).with(oneThread);
    const getCode = (each) => each.ptx(new Int32Array(1), 0).replaceAll(/^.*(\.loc|\.entry).*\n/gm, '');
    expect(getCode(both.with({ asserts: false }))).toBe(getCode(bare));
    expect(getCode(bare.with({ checks: false }))).not.toContain('exit');
    expect((await catchKernelError(both.with({ checks: false }).run(new Int32Array(1), 0))).kind).toBe(
      'assert',
    );
  });
});

describe.each([0, 37, 64, 191])('thread %i fails, and nothing hangs', (failingRank) => {
  test.each([
    ['a block barrier', () => block.sync()],
    ['a block sum', () => block.sum(1)],
    ['a shuffle', () => warp.shuffleXor(1, 1)],
    ['a grid barrier', () => grid.sync()],
    ['a grid vote', () => grid.any(true)],
    ['its own spin loop', (flag) => atomic.load(flag, 0)],
  ])('while the others loop on %s', async (_, wait) => {
    const stranded = kernel((flag: Int32Array, who: i32) => {
      for (let round = 0; ; round++) {
        assert(round < 3 || grid.rank !== who);
        wait(flag);
      }
    });
    const error = await catchKernelError(
      stranded.with({ blocks: 3, threadsPerBlock: 64 }).run(new Int32Array(1), failingRank),
    );
    expect([error.kind, error.block * 64 + error.thread, error.failedThreads]).toEqual([
      'assert',
      failingRank,
      1,
    ]);
  });
});

describe('nothing hangs when a thread fails', () => {
  const launchConfig = { blocks: 3, threadsPerBlock: 64 };

  test.each([true, false])('while the others sleep (checks: %s)', async (checks) => {
    const sleepers = kernel(() => {
      if (grid.rank === 70) sleepNs(5000);
      assert(grid.rank !== 70);
      sleepNs(3600e9);
    });
    expect(await catchKernelError(sleepers.with({ ...launchConfig, checks }).run())).toMatchObject({
      block: 1,
      thread: 6,
    });
  });

  test('while other blocks are still being discovered', async () => {
    const early = kernel(() => {
      assert(grid.rank !== 5);
      for (;;) grid.sync();
    }).with({ blocks: 5000, threadsPerBlock: 32, residency: 'discover' });
    expect(await catchKernelError(early.run())).toMatchObject({ kind: 'assert', block: 0, thread: 5 });
  });

  const count = kernel((lock: BigUint64Array, counter: Int32Array, limit: i32) => {
    withLock(lock, 0, () => assert(++counter[0] <= limit));
  }).with(launchConfig);

  test.each([true, false])(
    'while it holds a lock, which fails the next taker too (checks: %s)',
    async (checks) => {
      const lock = device.array(BigUint64Array, 1);
      const launches = [40, 1000].map((limit) =>
        catchKernelError(count.with({ checks }).run(lock, device.array(Int32Array, 1), limit)),
      );
      const [first, next] = await Promise.all(launches);
      expect(first.values).toEqual({ '++counter[0]': 41, limit: 40 });
      expect(next).toBe(first);
      await count.run(lock.fill(0n), new Int32Array(1), 1000);
    },
  );
});

test('a grid barrier lets go even with checks off', async () => {
  const stranded = kernel(() => {
    assert(grid.rank !== 0);
    for (;;) grid.sync();
  });
  expect(
    (await catchKernelError(stranded.with({ blocks: 3, threadsPerBlock: 64, checks: false }).run())).kind,
  ).toBe('assert');
});

describe('a failure follows the data', () => {
  const copy = kernel((from: Int32Array, to: Int32Array) => void (to[0] = from[0])).with(oneThread);

  test('host arrays stay untouched', async () => {
    for (const data of [new Int32Array(4), device.pinned(Int32Array, 4)]) {
      await catchKernelError(store.run(data, 9));
      expect([...data]).toEqual([0, 0, 0, 0]);
    }
  });

  test('sync names the launch that failed, once', async () => {
    for (const index of [1, 7, 2]) store.enqueue(device.array(Int32Array, 4), index);
    expect((await catchKernelError(device.sync())).values.index).toBe(7);
    await device.sync();
  });

  test('it reaches what is made from the array, until that is written again', async () => {
    const [poisoned, derived, unrelated] = createRange(3).map(() => device.array(Int32Array, 4));
    const error = await catchKernelError(store.run(poisoned, 4));
    await expect(copy.with({ stream: device.stream() }).run(poisoned, derived)).rejects.toBe(error);
    await expect(derived.read()).rejects.toBe(error);
    await store.run(unrelated, 3);
    poisoned.fill(3, 0, 2);
    expect(await poisoned.subarray(0, 2).read()).toEqual(Int32Array.of(3, 3));
    await expect(poisoned.read()).rejects.toBe(error);
    expect(await poisoned.write(Int32Array.of(4, 4), 2).read()).toEqual(Int32Array.of(3, 3, 4, 4));
  });

  test('an array that the failed launch only read stays good', async () => {
    const input = device.array(Int32Array.of(6));
    await catchKernelError(copy.run(input, new Int32Array(0)));
    expect(await input.read()).toEqual(Int32Array.of(6));
  });

  test('of many concurrent runs on parts of one array, only the failing ones reject', async () => {
    const pool = device.array(Int32Array, 400);
    const runs = createRange(100).map((i) =>
      store.run(pool.subarray(4 * i, 4 * i + 4), i % 10 === 3 ? i + 4 : 1),
    );
    const outcomes = (await Promise.allSettled(runs)).map(({ reason }) => reason?.values.index);
    expect(outcomes).toEqual(createRange(100).map((i) => (i % 10 === 3 ? i + 4 : undefined)));
  });
});

describe('stopping', () => {
  const spin = kernel((spins: i32) => {
    while (spins > 0); // here
  });
  const full = { blocks: isOnGpu ? 20_000 : 8, threadsPerBlock: 256 };

  test.each([true, false])('a timeout says where the kernel was (checks: %s)', async (checks) => {
    const timed = spin.with({ ...full, checks, timeoutMs: 300 });
    // The time must not run out before the kernel has started.
    timed.compile(1);
    const error = await catchKernelError(timed.run(1));
    expect(error).toMatchObject({ kind: 'timeout', source: 'while (spins > 0); // here' });
  });

  test('a signal stops running and queued launches, with its reason', async () => {
    const abort = new AbortController();
    const launches = createRange(20).map(() =>
      catchKernelError(spin.with({ ...full, signal: abort.signal }).run(1)),
    );
    await setTimeout(10);
    abort.abort('enough');
    launches.push(catchKernelError(spin.with({ ...full, signal: abort.signal }).run(1)));
    for (const error of await Promise.all(launches))
      expect(error).toMatchObject({ kind: 'aborted', cause: 'enough' });
  });

  test('a timeout reaches a grid in a barrier loop, and an enqueued one', async () => {
    const endless = kernel(() => {
      while (grid.any(true));
    });
    endless.with({ blocks: 8, threadsPerBlock: 64, timeoutMs: 20 }).enqueue();
    expect((await catchKernelError(device.sync())).kind).toBe('timeout');
  });

  test('a timeout gets through while arrays are freed and another kernel is compiled, and that one then runs', async () => {
    const garbage = createRange(50).map(() => device.array(Int32Array, 100_000));
    const fresh = kernel((data: Int32Array) => ++data[0] + 1000).with({
      ...oneThread,
      stream: device.stream(),
    });
    const stuck = catchKernelError(spin.with({ ...full, timeoutMs: 100 }).run(1));
    await setTimeout(10);
    for (const array of garbage) array.dispose();
    const data = device.array(Int32Array.of(1));
    const [result, after] = [fresh.run(data), data.read()];
    expect((await stuck).kind).toBe('timeout');
    expect([await result, await after]).toEqual([1002, Int32Array.of(2)]);
  });

  test('a kernel that ends in time is left alone', async () => {
    expect(await spin.with({ ...oneThread, timeoutMs: 60_000 }).run(0)).toBeUndefined();
  });
});

describe('console.log', () => {
  async function captureLines(launch) {
    const lines = [];
    vi.spyOn(console, 'log').mockImplementation((_, line) => lines.push(line));
    vi.spyOn(console, 'error').mockImplementation((line) => lines.push(line));
    await launch();
    return lines;
  }

  test("prints like Node's, and messages stay text", async () => {
    const show = kernel((x: f32) => console.log('100%s "%d"\n', x, { big: 5n, pair: [x > 0, -0] }, `x=${x}`));
    expect(await captureLines(() => show.with(oneThread).run(0.5))).toEqual([
      '100%s "%d"\n 0.5 { big: 5n, pair: [ true, -0 ] } x=0.5',
    ]);
  });

  test('prints what came before a failure', async () => {
    const show = kernel(() => {
      console.log('before');
      assert(false);
    });
    expect(await captureLines(() => catchKernelError(show.with(oneThread).run()))).toEqual(['before']);
  });

  test('keeps whole lines, and says how many it dropped', async () => {
    const flood = kernel(() => console.log(grid.rank, -grid.rank));
    const lines = await captureLines(() => flood.with({ blocks: 100, threadsPerBlock: 200 }).run());
    expect(lines.pop()).toBe('warpstep: kernel flood logged 20000 lines; 3616 were dropped.');
    expect(new Set(lines.filter((line) => /^(\d+) -?\1$/.test(line))).size).toBe(16_384);
  });
});
