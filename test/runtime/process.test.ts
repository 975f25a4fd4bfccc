// What only a whole process shows. The programs run on this run's device.
import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { isOnGpu } from '../helpers.js';
import { CLI } from '../integration/project.js';
import { runProgram, startProgram } from './run-program.js';

describe('a failure that nobody awaited', () => {
  test.each([
    ['the end of the program', ''],
    ['process.exit', 'await new Promise((resolve) => setTimeout(resolve, 300)); process.exit();'],
  ])('is printed at %s, with a failing status', async (_, ending) => {
    const { stderr, status } = await runProgram(`positive.enqueue(-4); ${ending}`);
    expect(stderr).toMatch(/nothing waited for it[^]*x = -4[^]*main\.ts:3:/);
    expect(status).toBe(1);
  });

  test('is not printed once it has been handled', async () => {
    const outcome = await runProgram(
      'positive.enqueue(-4); await openDevice().sync().catch(() => {}); positive.enqueue(1);',
    );
    expect(outcome).toMatchObject({ stderr: '', status: 0 });
  });
});

test('importing the package adds no process listener, and collecting garbage leaves gc hidden', async () => {
  const { stdout } = await runProgram(`import { runInNewContext } from 'node:vm';
    const listeners = ['beforeExit', 'worker', 'SIGINT'].map((name) => process.listenerCount(name));
    const simulator = openDevice('sim');
    const length = Math.floor(simulator.limits.memoryBytes / 16);
    const createArray = () => simulator.array(Uint8Array, length).length;
    for (let count = 0; count < 6; count++) createArray();
    console.log(listeners.join(), runInNewContext('typeof gc'));
    process.exit();`);
  expect(stdout).toBe('0,0,0 undefined');
});

test('Ctrl-C stops a kernel, says where it was, and ends a program that catches errors', async () => {
  const { child, outcome } = startProgram(`spinForever.compile();
    setTimeout(() => console.log('running'), 200);
    for (;;) await spinForever.run().catch(() => {});`);
  await once(child.stdout, 'data');
  child.kill('SIGINT');
  const { stderr, signal } = await outcome;
  expect(stderr).toMatch(/interrupted by Ctrl-C[^]*> 5 \|.*stuck here/);
  expect(signal).toBe('SIGINT');
});

test('worker threads compile, run, fail and time out side by side', async () => {
  const { stdout, stderr } =
    await runProgram(`import { isMainThread, parentPort, threadId, Worker } from 'node:worker_threads';
    const stuck = spinForever.with({ timeoutMs: 400, stream: openDevice().stream() }).run().catch((error) => error.kind);
    const id = threadId;
    const fill = kernel((data: Int32Array) => { for (const i of grid.range(data.length)) data[i] += id; });
    const workers = isMainThread ? [1, 2, 3].map(() => new Promise((resolve) => new Worker(new URL(import.meta.url)).on('message', resolve))) : [];
    const data = new Int32Array(1000);
    for (let i = 0; i < 20; i++) await fill.run(data);
    const mine = [data.every((x) => x === 20 * id), await positive.run(-id).catch((error) => error.values.x + id), await stuck].join();
    if (isMainThread) console.log(mine, ...(await Promise.all(workers)));
    else parentPort.postMessage(mine);`);
  expect([stderr, stdout]).toEqual(['', Array(4).fill('true,0,timeout').join(' ')]);
});

test('what a program has used and dropped is collected', async () => {
  const { stdout, stderr } = await runProgram(`import { setFlagsFromString } from 'node:v8';
    import { runInNewContext } from 'node:vm';
    setFlagsFromString('--expose-gc');
    const gc = runInNewContext('gc');
    const bump = kernel((data: Int32Array) => { data[0]++; }).with(oneThread);
    const kept = openDevice().array(Int32Array, 1);
    async function useAndDrop() {
      const [stream, seeded, source] = [openDevice().stream(), openDevice('sim', { seed: 1 }), new Int32Array(1)];
      await positive.with({ device: seeded }).run(1);
      await positive.with({ stream }).run(1);
      const array = openDevice().array(Int32Array, 1);
      const recording = openDevice().record(() => bump.enqueue(array));
      recording.replay();
      kept.write(source);
      await openDevice().sync();
      return Object.entries({ stream, seeded, source, array, recording }).map(([name, it]) => [name, new WeakRef(it)]);
    }
    const dropped = await useAndDrop();
    for (let round = 0; round < 5; round++) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      gc();
    }
    console.log(dropped.filter(([, it]) => it.deref()).map(([name]) => name), kept.length);`);
  expect([stderr, stdout]).toEqual(['', '[] 1']);
});

describe.skipIf(isOnGpu)('without a GPU', () => {
  const hidden = { WARPSTEP_DEVICE: '', CUDA_VISIBLE_DEVICES: '' };

  test('the simulator is the default, with one line on stderr', async () => {
    const { stdout, stderr } = await runProgram(
      'await positive.run(1); console.log(openDevice().kind);',
      hidden,
    );
    expect([stdout, stderr]).toEqual([
      'sim',
      'warpstep: no NVIDIA GPU was found, so kernels run on the simulator.\n',
    ]);
  });

  test('production rejects to fall back', async () => {
    const { stderr, status } = await runProgram('await positive.run(1);', {
      ...hidden,
      NODE_ENV: 'production',
    });
    expect([status, stderr]).toEqual([1, expect.stringContaining('NODE_ENV is production')]);
  });
});

describe.runIf(isOnGpu)('the driver', () => {
  const LIBCUDA = `import { createRequire } from 'node:module';
    const koffi = createRequire(${JSON.stringify(CLI)})('koffi');
    const libcuda = koffi.load('libcuda.so.1');`;
  const WILD = `import { loadPtx } from 'warpstep';
    const wild = loadPtx('.version 6.0\\n.target sm_70\\n.address_size 64\\n.visible .entry wild() { trap; }').kernel('wild');`;

  test('a fault in external PTX says that the context is corrupted, and why, and freeing is then harmless', async () => {
    const { stdout, status } = await runProgram(`${WILD}
      using array = openDevice().array(Int32Array, 1);
      await wild.with(oneThread).run().catch((error) => console.log(error.message));`);
    expect(stdout).toMatch(
      /context is corrupted, so this process can no longer use the GPU\. Only external or inline PTX/,
    );
    expect(status).toBe(0);
  });

  test('such a fault is printed at the end if nobody waited for it', async () => {
    const { stderr, status } = await runProgram(`${WILD} wild.with(oneThread).enqueue();`);
    expect(stderr).toMatch(/^A kernel failed, and nothing waited for it[^]*context is corrupted/);
    expect(status).toBe(1);
  });

  test('other native code may make its own context current', async () => {
    const { stdout, stderr } = await runProgram(`${LIBCUDA}
      const intrude = () => libcuda.func('int cuCtxCreate_v2(void *, int, int)')(new BigUint64Array(1), 0, 0);
      const bump = kernel((data: Int32Array) => { data[0]++; }).with(oneThread);
      const data = openDevice().array(Int32Array, 1);
      for (const step of [() => bump.run(data), () => bump.run(data), () => data.fill(5, 0, 1), () => bump.run(data)]) {
        intrude();
        await step();
      }
      intrude();
      console.log((await data.read())[0]);`);
    expect([stderr, stdout]).toEqual(['', '6']);
  });

  test.each(['terminate', 'exit'])(
    "a worker's memory is freed after %s, once its kernels have ended",
    async (ending) => {
      const { stdout, stderr } = await runProgram(`${LIBCUDA}
      import { once } from 'node:events';
      import { setTimeout } from 'node:timers/promises';
      import { isMainThread, parentPort, Worker } from 'node:worker_threads';
      import { addressOf } from 'warpstep';
      if (isMainThread) {
        await positive.run(1);
        const ask = libcuda.func('int cuPointerGetAttribute(void *, int, uint64)');
        const memoryType = 2;
        const exists = (address) => ask(new Int32Array(2), memoryType, address) === 0;
        const worker = new Worker(new URL(import.meta.url));
        const [addresses] = await once(worker, 'message');
        console.log(addresses.map(exists).join());
        worker.postMessage('go on');
        await once(worker, 'message');
        await (${ending === 'terminate'} ? worker.terminate() : once(worker, 'exit'));
        for (let tries = 0; tries < 100 && addresses.some(exists); tries++) await setTimeout(50);
        console.log(addresses.map(exists).join());
        await positive.run(1);
      } else {
        const device = openDevice();
        const [array, pinned] = [device.array(Int32Array, 2 ** 24), device.pinned(Int32Array, 2 ** 24)];
        Object.assign(globalThis, { array, pinned });
        const where = kernel((data: Int32Array) => addressOf(data, 0)).with(oneThread);
        parentPort.postMessage([await where.run(array), koffi.address(pinned)]);
        await once(parentPort, 'message');
        device.delay(300);
        parentPort.postMessage('running');
        await setTimeout(100);
        process.exit();
      }`);
      expect([stderr, stdout]).toEqual(['', 'true,true\nfalse,false']);
    },
  );
});
