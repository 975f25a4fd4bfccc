// What the CUDA backend does to a whole process or worker, against the fake driver.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProgram } from '../runtime/run-program.js';

const importFakeDriver = (
  gpu,
) => `import { FakeDriver } from ${JSON.stringify(join(import.meta.dirname, 'fake-driver.ts'))};
  const driver = new FakeDriver([${JSON.stringify(gpu)}]);`;
const ON_CUDA = { WARPSTEP_DEVICE: 'cuda' };

test.each([
  [702, { hasWatchdog: true }, 'This GPU has a display watchdog'],
  [719, { hasMemoryPools: false }, 'Only external or inline PTX'],
  [999, { hasWatchdog: true }, 'display watchdog[^]*The cause lies outside this program'],
  [214, {}, 'uncorrectable error'],
])(
  'after status %d, every pending and later call rejects, and the process survives',
  async (status, gpu, cause) => {
    const outcome = await runProgram(
      `${importFakeDriver(gpu)}
    import { setTimeout } from 'node:timers/promises';
    const device = openDevice();
    const touch = kernel((data: Int32Array) => { data[0]++; for (let i = 0; i < 1e4; i++) data[1] += data[0]; }).with(oneThread);
    const [kept, stream] = [device.array(Int32Array, 2), device.stream()];
    for (const timeoutMs of [undefined, 1]) touch.with({ timeoutMs }).compile(kept);
    function leaveGarbage() {
      const array = device.array(Int32Array, 2);
      touch.with({ stream: device.stream() }).enqueue(array);
      device.record(() => touch.enqueue(array));
    }
    leaveGarbage();
    const pending = [
      touch.run(kept),
      touch.with({ stream, timeoutMs: 600_000 }).run(kept),
      touch.with({ stream }).run(new Int32Array(2)),
      kept.read(),
      stream.event().reached(),
      device.sync(),
    ];
    touch.with({ timeoutMs: 5 }).enqueue(kept);
    touch.with({ timeoutMs: 600_000 }).enqueue(kept);
    driver.stickyStatus = ${status};
    const results = await Promise.allSettled(pending);
    // The driver does not repeat every sticky status.
    driver.stickyStatus = 0;
    await setTimeout(30);
    gc();
    await setTimeout(30);
    const later = [() => touch.run(kept), () => kept.read(), () => kept.peek(), () => device.array(Int32Array, 1), () => device.stream().sync(), () => device.sync()];
    results.push(...(await Promise.allSettled(later.map((call) => Promise.try(call)))));
    kept.dispose();
    console.log(new Set(results.map(({ reason }) => reason)).size, results[0].reason.status, results[0].reason.message);`,
      { ...ON_CUDA, NODE_OPTIONS: '--expose-gc' },
    );
    expect(outcome).toMatchObject({ stderr: '', status: 0 });
    expect(outcome.stdout).toMatch(new RegExp(`^1 ${status} .*context is corrupted.*${cause}`));
  },
);

test.each([
  ['ends by itself', '', 1],
  ['calls process.exit()', 'process.exit();', 0],
])("a worker's exit listener can read a pinned array if the worker %s", async (_, ending, destroyCount) => {
  const { stdout, stderr } = await runProgram(
    `${importFakeDriver({})}
    import { writeSync } from 'node:fs';
    import { isMainThread, Worker } from 'node:worker_threads';
    if (isMainThread) {
      // Each thread has its own fake driver, so this one cannot release the worker's resources.
      driver.stickyStatus = 999;
      new Worker(new URL(import.meta.url));
    } else {
      const pinned = openDevice().pinned(Int32Array, 1).fill(7);
      process.on('exit', () => {
        writeSync(1, String(pinned[0]));
        queueMicrotask(() => writeSync(1, ' ' + driver.callCounts.get('cuCtxDestroy_v2')));
      });
      ${ending}
    }`,
    ON_CUDA,
  );
  expect([stderr, stdout]).toEqual(['', destroyCount ? '7 1' : '7']);
});
