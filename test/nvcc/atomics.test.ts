import { expect, test } from 'vitest';
import { catchKernelError, isOnGpu } from '../helpers.js';
import { describeSource, runAndRead } from './compile.js';

describeSource('atomics', (getKernel, { flags }) => {
  test('the legacy atomic functions', async () => {
    const [words, longs, total] = [new Int32Array(8), new BigInt64Array(2), new Float64Array(1)];
    await getKernel('applyLegacyAtomics', 43).run(words, longs, total);
    expect([...words]).toEqual([(42 * 43) / 2, -42, 42, 255, 3, 7, 4, 6]);
    expect([...longs, ...total]).toEqual([43n << 32n, 42n << 40n, 21.5]);
  });

  test('half-precision and vector atomics', async () => {
    const [halves, bfloats, floats] = [new Uint16Array(4), new Uint16Array(4), new Float32Array(2)];
    await getKernel('addHalfPrecision', 4).run(halves, bfloats, floats);
    expect([...halves]).toEqual([0x4400, 0x4800, 0, 0x4400]);
    expect([...bfloats]).toEqual([0x4080, 0x4100, 0, 0x4080]);
    expect([...floats]).toEqual([4, 8]);
  });

  test('a lock in a cuda::atomic', async () => {
    expect(await runAndRead(getKernel('incrementUnderLock', 33, 3), new Int32Array(1))).toEqual([99]);
  });

  // With -G, the value of the read reaches the compare-and-swap through the parameters of a call.
  test.skipIf(flags.includes('-G'))('a compare-and-swap loop', async () => {
    expect(await runAndRead(getKernel('multiplyByCas', 4, 2), Uint32Array.of(1))).toEqual([3 ** 8]);
  });

  test('cuda::atomic_ref', async () => {
    const arrays = [new Int32Array(3), new Float32Array(1), new Uint8Array(4), new BigInt64Array(1)];
    await getKernel('applyAtomicRefs', 40).run(...arrays);
    expect(arrays.flatMap((array) => [...array])).toEqual([-80, 39, 120, 10, 40, 0, 0, 0, 2n ** 40n - 1n]);
  });

  test('a fence and a wait pass a message', async () => {
    expect(await runAndRead(getKernel('passMessage', 1, 2), new Int32Array(3))).toEqual([1, 42, 42]);
  });

  test.skipIf(isOnGpu || flags.includes('-G'))(
    'a wait with a clock-based back-off is still a deadlock',
    async () => {
      expect((await catchKernelError(getKernel('waitForever', 2).run(new Int32Array(1)))).kind).toBe(
        'deadlock',
      );
    },
  );

  test('a wait with a timeout is not a deadlock', async () => {
    await expect(getKernel('waitWithTimeout', 2).run(new Int32Array(1))).resolves.toBeUndefined();
  });

  test.skipIf(isOnGpu)("a failure inside a header is reported at the user's line", async () => {
    const error = await catchKernelError(getKernel('failInHeader', 1).run(new Int32Array(1)));
    expect(error).toMatchObject({ kind: 'bounds', line: 67, file: expect.stringMatching(/atomics\.cu$/) });
  });
});
