import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { catchKernelError, isOnGpu, createRange } from '../helpers.js';
import { describeSource, runAndRead } from './compile.js';

const computeFibonacci = (n) => (n < 2 ? n : computeFibonacci(n - 1) + computeFibonacci(n - 2));

/** A GPU's printf bypasses Node's streams, so its output must be captured from a child process. */
const PRINTF_PROGRAM = `
  import { readFileSync } from 'node:fs';
  import { loadPtx, openDevice } from 'warpstep';
  const counts = openDevice().array(new Int32Array(1));
  const prints = loadPtx(readFileSync(process.argv[1], 'utf8')).kernel('printValues');
  await prints.with({ blocks: 1, threadsPerBlock: 1 }).run(counts);
  console.log('resolved');
  console.log(String((await counts.read())[0]));`;

describeSource('calls', (getKernel, { getPtxPath }) => {
  test.each([
    ['callDirectly', 40, (i) => 1 + i * i + 5000 - i],
    ['callRecursively', 10, computeFibonacci],
    ['callThroughPointers', 40, (i) => (i % 2 ? -i : i * i)],
    ['callVirtually', 40, (i) => (i % 2 ? (i * i) >> 1 : i * i)],
    ['callWithBarrier', 64, (i) => (i + 2) % 64],
    ['dispatchSwitch', 10, (i) => [9, -4, 5, -6, 7, 8, 9, 10][i] ?? -1],
  ])('%s', async (name, threadCount, getExpected) => {
    expect(await runAndRead(getKernel(name, threadCount), new Int32Array(threadCount))).toEqual(
      createRange(threadCount).map(getExpected),
    );
  });

  test('printf has written by the time that a launch resolves', () => {
    const output = execFileSync(process.execPath, [
      '--input-type=module',
      '-e',
      PRINTF_PROGRAM,
      getPtxPath(),
    ]);
    expect(String(output)).toBe('thread 0: text  0.00 -1099511627776 a|ff  |%\nresolved\n5\n');
  });

  test('an assert that holds', async () => {
    await expect(getKernel('assertValues', 2).run(Int32Array.of(1, 2))).resolves.toBeUndefined();
  });

  test.skipIf(isOnGpu)('an assert that fails names its line', async () => {
    const error = await catchKernelError(getKernel('assertValues', 3).run(Int32Array.of(1, 2, 3)));
    expect(error).toMatchObject({
      kind: 'assert',
      thread: 2,
      line: 72,
      file: expect.stringMatching(/calls\.cu$/),
    });
    expect(error.message).toMatch(/^Assertion failed: out\[threadIdx.x\] < 3\n/);
  });

  test.skipIf(isOnGpu)("printf's reads are checked", async () => {
    const error = await catchKernelError(getKernel('printWithRace', 2).run(new Uint8Array(1)));
    expect(error.kind).toBe('race');
  });

  test.skipIf(isOnGpu)(
    'a wait that writes local memory is a deadlock, unless it counts down to a timeout there',
    async () => {
      const waits = getKernel('waitInCall', 2);
      expect((await catchKernelError(waits.run(new Int32Array(1), false))).kind).toBe('deadlock');
      await expect(waits.run(new Int32Array(1), true)).resolves.toBeUndefined();
    },
  );

  test.skipIf(isOnGpu)('recursion that is too deep fails', async () => {
    const error = await catchKernelError(getKernel('overflowStack', 1).run(Int32Array.of(1e6)));
    expect(error.message).toMatch(/^a recursive call at PTX line \d+ overflows the stack/);
  });

  test('new and delete use the device heap', async () => {
    const out = new Int32Array(4);
    await getKernel('useHeap', 4).run(out, 0, 1);
    expect([...out]).toEqual([1, 3, 6, 10]);
  });

  test.skipIf(isOnGpu).each([
    ['a read past a heap allocation', 1, 1, /a heap allocation\[1\] is out of range/],
    ['a read after delete', 0, 2, /a freed heap allocation\[0\]/],
    ['a second delete', 0, 3, /already freed/],
  ])('%s fails', async (_, extraLength, freeCount, problem) => {
    const error = await catchKernelError(
      getKernel('useHeap', 1).run(new Int32Array(2), extraLength, freeCount),
    );
    expect([error.kind, error.message]).toEqual(['bounds', expect.stringMatching(problem)]);
  });
});
