// What a kernel shares with its host: functions that the host implements, and memory that host threads update.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { createSimulator } from '../../src/sim/index.js';
import { createLaunchConfig, createPtxModule, loadKernel, runPtx, setDataPointer } from './harness.js';

async function launchAndWait(simulator, kernel, threadCount, observer) {
  const stream = simulator.createStream();
  stream.launchKernel(kernel, createLaunchConfig(1, threadCount), observer);
  await stream.recordEvent(false).waitForCompletion();
}

const DECLARATIONS = `.extern .func (.param .b64 result) describe(.param .b64 kernel, .param .align 4 .b8 size[12], .param .b64 output);
.entry child() { ret; }`;
const CALL = `.local .b32 cell; .param .b64 result; .param .b64 kernel; .param .align 4 .b8 size[12]; .param .b64 output;
  mov.u64 %rd0, child; st.param.b64 [kernel], %rd0; st.param.b32 [size+8], 5;
  cvta.local.u64 %rd0, cell; st.param.b64 [output], %rd0;
  call (result), describe, (kernel, size, output);
  ld.param.b64 %rd1, [result]; ld.local.b32 %r0, [cell]; st.global.b64 [%data], %rd1; st.global.b32 [%data+8], %r0;`;

test('a host function gets its arguments, and writes its result and local memory', async () => {
  const simulator = createSimulator();
  const [ptx, module, words] = [createPtxModule(CALL, DECLARATIONS), {}, new Int32Array(4)];
  const entry = {
    name: 'main',
    parameterOffsets: [0],
    parameterBytes: 8,
    module,
    hostFunctions: new Set(['describe']),
  };
  const calls = [];
  await launchAndWait(
    simulator,
    setDataPointer(simulator.loadKernel(ptx, entry), simulator.mapBuffer(words.buffer)),
    1,
    {
      callFunction(name, [kernel, size, output], storeBytes) {
        calls.push([
          name,
          simulator.findEntryName(ptx, module, kernel.getUint32(0, true)),
          size.byteLength,
          size.getInt32(8, true),
        ]);
        storeBytes(Number(output.getBigUint64(0, true)), Uint8Array.of(9, 0, 0, 0));
        return 3 * 2 ** 32 + 1;
      },
    },
  );
  expect([calls, [...words]]).toEqual([[['describe', 'child', 12, 5]], [1, 3, 9, 0]]);
});

test('a function that nobody defines is rejected by name', async () => {
  await expect(runPtx(CALL, { declarations: DECLARATIONS })).rejects.toThrow(
    'describe is not defined in this PTX',
  );
});

test('atomics of system scope lose no update of a host thread', async () => {
  const words = new Int32Array(new SharedArrayBuffer(16));
  const worker = new Worker(
    `const words = require('node:worker_threads').workerData;
    for (let index = 0; Atomics.load(words, 1) === 0; index++, words[2] = index) Atomics.add(words, 0, 1);`,
    { eval: true, workerData: words },
  );
  await expect.poll(() => Atomics.load(words, 0), { timeout: 30_000 }).toBeGreaterThan(0);
  const simulator = createSimulator();
  const body = `mov.u32 %r1, 0; again: atom.sys.global.add.u32 %r0, [%data], 1;
    add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 200; @%p0 bra again;`;
  const kernel = setDataPointer(
    loadKernel(simulator, createPtxModule(body)),
    simulator.mapBuffer(words.buffer),
  );
  await launchAndWait(simulator, kernel, 256, {});
  Atomics.store(words, 1, 1);
  await once(worker, 'exit');
  expect(words[0] - words[2]).toBe(256 * 200);
});
