import { expect, test } from 'vitest';
import { describeSource, runAndRead } from './compile.js';

const { sin, cos, tan, exp, expm1, log, log1p, log2, cbrt, sqrt, tanh, atan, asinh, round, floor } = Math;
const FUNCTIONS = [
  sin,
  cos,
  tan,
  (x) => exp(-x),
  (x) => expm1(-x),
  log,
  log1p,
  log2,
  cbrt,
  sqrt,
  tanh,
  atan,
  asinh,
  (x) => 1 / sqrt(x),
  round,
  floor,
  (x) => 1 / x,
  (x) => x ** 1.5,
  (x) => Math.atan2(x, 2),
  (x) => Math.hypot(x, 3),
  (x) => x % 7,
  () => 1,
];
/** The largest inputs take the slow path of range reduction, which uses local memory. */
const INPUTS = [1e-9, 0.1, 0.75, 1.5, 2.5, 31.4, 123_456.7, 3e12, 1e22];

describeSource('math', (getKernel) => {
  test.each([
    ['evaluateF32', Float32Array, 2 ** -21],
    ['evaluateF64', Float64Array, 2 ** -50],
  ])('libdevice on %s', async (name, Type, tolerance) => {
    const [inputs, results] = [Type.from(INPUTS), new Type(INPUTS.length * FUNCTIONS.length)];
    await getKernel(name, inputs.length).run(inputs, results);
    results.forEach((result, index) => {
      const [x, fn] = [inputs[floor(index / FUNCTIONS.length)], FUNCTIONS[index % FUNCTIONS.length]];
      expect(Math.abs(result - fn(x)), `${String(fn)} of ${x}`).toBeLessThanOrEqual(
        tolerance * Math.abs(fn(x)),
      );
    });
  });

  test('intrinsics', async () => {
    const out = new Int32Array(14);
    await getKernel('applyIntrinsics', 1).run(0x01020304, 1 / 3, out);
    expect([...out]).toEqual([
      5, 39, 3, 0x04030201, 0x00102030, 0x040608, 10, 0x00020303, 0x01027000, 0x02030401, 0x01020304, 1, 2,
      32,
    ]);
  });

  test('half and bfloat16', async () => {
    const values = Float32Array.from({ length: 11 }, (_, i) => [1.5, 4][i]);
    expect(await runAndRead(getKernel('evaluateHalfPrecision', 1), values)).toEqual([
      7.5, 0.375, 7, 17, 2, 1, 4.5, 4, 16, 1, 2048,
    ]);
  });
});
