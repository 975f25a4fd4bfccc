import { expect, test } from 'vitest';
import { catchKernelError, isOnGpu, createRange } from '../helpers.js';
import { describeSource, runAndRead } from './compile.js';

describeSource('memory', (getKernel) => {
  test('module variables start with their values and addresses', async () => {
    const expected = createRange(4).map(
      (i) => [20, 30][i % 2] + 'bd'.charCodeAt(i % 2) + (2 * i + 1) + 30 + 9,
    );
    expect(await runAndRead(getKernel('readModuleVariables', 4), new Int32Array(4))).toEqual(expected);
  });

  test('kernels share a variable, which persists across launches', async () => {
    await getKernel('incrementCount', 3).run();
    await getKernel('incrementCount', 4).with({ checks: false }).run();
    expect(await runAndRead(getKernel('readCount', 1), new Int32Array(1))).toEqual([12]);
  });

  test('a generic address reaches each space', async () => {
    expect(await runAndRead(getKernel('readGenericAddresses', 3), new Int32Array(3))).toEqual([
      110, 202, 303,
    ]);
  });

  test('each thread has its own local array', async () => {
    const expected = createRange(40).map(
      (thread) => createRange(20).find((i) => (7 * i + thread) % 20 === 5) ** 2,
    );
    expect(await runAndRead(getKernel('indexLocalArray', 40), new Int32Array(40).fill(5))).toEqual(expected);
  });

  test('dynamic shared memory is placed after static shared memory', async () => {
    const kernel = getKernel('useDynamicShared', 40, 1, { sharedBytes: 160 });
    expect(await runAndRead(kernel, new Int32Array(40))).toEqual(createRange(40).map((i) => 40 - i));
  });

  test('vectors', async () => {
    const [bytes, doubles] = [Int8Array.of(1, -2, 3, -4, -128, 100, -128, 8), new Float64Array(4)];
    await getKernel('accessVectors', 2).run(Float32Array.from(createRange(8)), bytes, doubles);
    expect([...bytes]).toEqual([-4, 2, -4, -1, 8, 127, -56, -128]);
    expect([...doubles]).toEqual([1, 6, 9, 6]);
  });

  const createJob = (out) => [{ i8: -2 }, out, [{ i16: 1 }, { i16: -20 }, { i16: 300 }], { f64: 1.5 }];

  test('a struct and small integers as parameters', async () => {
    const out = new Int32Array(3);
    await getKernel('passStruct', 3).run(createJob(out), -7, 60_000, true, -5n << 40n);
    expect([...out]).toEqual([1, -20, 300].map((offset) => -3 * offset - 7 + 60_000 + 1 - 5));
  });

  test('the address of a parameter', async () => {
    const out = new Int32Array(4);
    await getKernel('passGridConstant', 4).run(createJob(out));
    expect([...out]).toEqual([1, -20, 300, 1]);
  });

  test('C++ names', async () => {
    expect(await runAndRead(getKernel('outer::writeOnes', 2), new Int32Array(2))).toEqual([1, 1]);
    expect(() => getKernel('writeValue', 1)).toThrow('several kernels called writeValue');
  });

  test.skipIf(isOnGpu)('an out-of-bounds index into a module variable fails at its line', async () => {
    const error = await catchKernelError(getKernel('readOutOfBounds', 5).run(new Int32Array(5)));
    expect(error).toMatchObject({
      kind: 'bounds',
      thread: 4,
      message: expect.stringMatching(/> *\d+ \|.*readOutOfBounds/),
    });
  });

  test.skipIf(isOnGpu)('a race names the variable, unless checks are off', async () => {
    const racy = getKernel('incrementWithRace', 2);
    expect(await catchKernelError(racy.run())).toMatchObject({ kind: 'race', values: { array: 'counter' } });
    await expect(racy.with({ checks: false }).run()).resolves.toBeUndefined();
  });
});
