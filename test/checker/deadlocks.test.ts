// A wait that cannot end is reported, and a loop that is only long never is.
import {
  atomic,
  block,
  blockIdx,
  grid,
  gridDim,
  kernel,
  nowNs,
  openDevice,
  relaxed,
  shared,
  sleepNs,
  withLock,
  type i32,
} from 'warpstep';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { catchKernelError, createRange } from '../helpers.js';
import { createModuleText } from '../language/harness.js';
import { loadModule } from '../language/load.js';
import { runPtx } from '../sim/harness.js';

const waitAtGridBarrier = kernel((arrived: Int32Array) => {
  if (block.rank === 0) {
    atomic.add(arrived, 0, 1);
    while (atomic.load(arrived, 0) < gridDim.x);
  }
  block.sync();
});

describe.each([undefined, 1])('with seed %s', (seed) => {
  const device = openDevice('sim', { seed, residentBlocks: 4 });
  const config = { device, blocks: 2, threadsPerBlock: 40 };

  test('a custom grid barrier works with resident blocks, and with more reports where threads wait', async () => {
    await waitAtGridBarrier.with({ ...config, blocks: 4 }).run(new Int32Array(1));
    const error = await catchKernelError(
      waitAtGridBarrier.with({ ...config, blocks: 5 }).run(new Int32Array(1)),
    );
    expect(error.kind).toBe('deadlock');
    expect(error.message).toContain('the other 1 of its 5 blocks cannot start');
    expect(error.accesses.map(({ line, action }) => [line - error.line, action])).toEqual([
      [0, 'spin on arrived[0], one of 4 threads there'],
      [2, 'wait at a block barrier, one of 156 threads there'],
    ]);
  });

  const waits = {
    'that counts its spins': (flags: Int32Array) => {
      let spins = 0;
      while (relaxed.load(flags, 0) === 0) spins = (spins + 1) | 0;
      flags[1] = spins;
    },
    'that keeps storing the same bits': (flags: Int32Array) => {
      while (relaxed.load(flags, 0) === 0) flags[1] = 1;
    },
    'that sleeps between polls': (flags: Int32Array) => {
      while (relaxed.load(flags, 0) === 0) sleepNs(5e6);
    },
    'by a whole block': (flags: Int32Array) => {
      const go = shared(Int32Array, 1);
      do {
        block.sync();
        if (block.rank === 0) go[0] = relaxed.load(flags, 0);
        block.sync();
      } while (go[0] === 0);
    },
    'for a lock that was never released': (flags: Int32Array) => {
      while (atomic.exchange(flags, 0, 1) !== 0);
    },
  };
  test.each(Object.entries(waits))('a wait %s is a deadlock', async (_, wait) => {
    const error = await catchKernelError(kernel(wait).with(config).run(new Int32Array(2)));
    expect(error.kind).toBe('deadlock');
    expect(error.message).toContain('spin on flags[0]');
  });

  const deepNest = `${createRange(20)
    .map((level) => `if (a[${level + 2}] > 0) {`)
    .join(' ')} ${'a[block.rank + 30]++; }'.repeat(20)}`;
  test.each([
    ['a loop', ''],
    ['a loop with flattened control flow', deepNest],
  ])('lanes that wait on different lines of %s are each given their own', async (_, work) => {
    const text = createModuleText(`while (true) {
      if (block.rank % 2 === 0 && relaxed.load(a, 0) !== 0) break;
      if (block.rank % 2 === 1 && relaxed.load(a, 1) !== 0) break;
      ${work}
    }
    block.sync();`);
    const stuck = loadModule(text).app.with({ device, blocks: 2, threadsPerBlock: 5 });
    const error = await stuck.run(new Int32Array(40), 0).catch((thrown) => thrown);
    expect(error.accesses.map(({ line, action }) => [text.split('\n')[line - 1].trim(), action])).toEqual([
      [expect.stringContaining('load(a, 0)'), 'spin on a[0], one of 6 threads there'],
      [expect.stringContaining('load(a, 1)'), 'spin on a[1], one of 4 threads there'],
    ]);
  });

  const loops = {
    'polls a bounded number of times': (flags: Int32Array, iterationCount: i32) => {
      for (let iteration = 0; iteration < iterationCount && relaxed.load(flags, 0) === 0; iteration++);
    },
    'counts in only one of its branches': (flags: Int32Array, iterationCount: i32) => {
      for (
        let iteration = 0, phase = 0;
        iteration < iterationCount && relaxed.load(flags, 0) === 0;
        phase = (phase + 1) % 8
      )
        if (phase === 7) iteration += 8;
    },
    'has an inner loop that changes nothing of the outer': (flags: Int32Array, iterationCount: i32) => {
      for (let iteration = 0; iteration < iterationCount && relaxed.load(flags, 0) === 0; iteration += 100) {
        const start = nowNs();
        while (nowNs() - start < 2000n);
      }
    },
    'has a timeout': (flags: Int32Array, iterationCount: i32) => {
      const end = nowNs() + BigInt(20 * iterationCount);
      while (relaxed.load(flags, 0) === 0 && nowNs() < end);
    },
    'waits for a thread that only computes': (flags: Int32Array, iterationCount: i32) => {
      if (grid.rank > 0) while (atomic.load(flags, 0) === 0);
      else {
        let state = 1;
        for (let iteration = 0; iteration < 100 * iterationCount; iteration++)
          state = Math.imul(state, 5) | 1;
        atomic.store(flags, 0, state);
      }
    },
    'waits for a thread that sleeps': (flags: Int32Array, iterationCount: i32) => {
      if (grid.rank > 0) while (atomic.load(flags, 0) === 0);
      else {
        sleepNs(1e5 * iterationCount);
        atomic.store(flags, 0, 1);
      }
    },
    'has a barrier in each iteration': (flags: Int32Array, iterationCount: i32) => {
      for (let iteration = 0; block.all(iteration < iterationCount && relaxed.load(flags, 0) === 0);)
        if (block.rank === 39) iteration++;
    },
  };
  test.each(Object.entries(loops))('a long loop that %s ends', async (_, loop) => {
    const finished = kernel((flags: Int32Array, iterationCount: i32) => {
      loop(flags, iterationCount);
      return true;
    });
    expect(await finished.with(config).run(new Int32Array(1), 3000)).toBe(true);
  });

  test('a wait that sleeps does not keep time from passing on another stream', async () => {
    const stuck = catchKernelError(
      kernel(waits['that sleeps between polls']).with(config).run(new Int32Array(2)),
    );
    await setTimeout(100);
    const stream = device.stream();
    stream.delay(3_600_000);
    await stream.sync();
    expect((await stuck).kind).toBe('deadlock');
  });

  test('a lock that its owner acquires again is named', async () => {
    const twice = kernel((locks: BigUint64Array) => withLock(locks, 1, () => withLock(locks, 1, () => {})));
    expect((await catchKernelError(twice.with(config).run(new BigUint64Array(2)))).message).toContain(
      'spin on locks[1]',
    );
  });

  test('two locks that are taken in opposite orders deadlock under some seed', async () => {
    const takeBoth = kernel((locks: Int32Array) => {
      for (const lock of [blockIdx.x, 1 - blockIdx.x]) while (atomic.exchange(locks, lock, 1) !== 0);
      for (const lock of [0, 1]) atomic.store(locks, lock, 0);
    }).with({ ...config, threadsPerBlock: 1 });
    let kind;
    for (let attempt = 0; attempt < 30; attempt++)
      kind ??= await takeBoth.run(new Int32Array(2)).catch((error) => error.kind);
    expect(kind).toBe(seed === undefined ? undefined : 'deadlock');
  });
});

describe('barriers with a thread count', () => {
  const createProducerConsumer = (producer: string) => `
    .shared .align 4 .b8 cells[128];
    and.b32 %r1, %thread, 31;
    mov.u32 %r2, cells;
    mad.lo.s32 %r2, %r1, 4, %r2;
    setp.ge.u32 %p0, %thread, 64;
    @%p0 ret;
    setp.lt.u32 %p0, %thread, 32;
    @%p0 bra consume;
    ${producer}
    ret;
  consume:
    bar.sync 1, 64;
    ld.shared.b32 %r0, [%r2];
    st.global.b32 [%mine], %r0;`;
  const options = { threads: 96, checksRaces: true };

  test('order the writes before an arrival', async () => {
    const { fault, words } = await runPtx(
      createProducerConsumer('st.shared.b32 [%r2], %thread; bar.arrive 1, 64;'),
      options,
    );
    expect([fault, words[0], words[31]]).toEqual([undefined, 32, 63]);
  });

  test('but not those after it', async () => {
    const { fault } = await runPtx(
      createProducerConsumer('bar.arrive 1, 64; st.shared.b32 [%r2], %thread;'),
      options,
    );
    expect(fault).toMatchObject({ kind: 'race', element: { array: 'cells' } });
  });
});
