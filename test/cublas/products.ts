// Tests of `multiplyMatrices` that hold on any device, and the plain product that they compare with.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { multiplyMatrices } from 'warpstep/cublas';

function multiplyOnHost(a, b, { m, n, k, transposeA, transposeB, batchCount }) {
  const readElement = (matrix, size, batch, index) => matrix[(batch * size + index) % matrix.length];
  return Array.from({ length: batchCount * m * n }, (_, index) => {
    const [batch, row, column] = [Math.floor(index / (m * n)), Math.floor(index / n) % m, index % n];
    let sum = 0;
    for (let inner = 0; inner < k; inner++) {
      sum +=
        readElement(a, m * k, batch, transposeA ? inner * m + row : row * k + inner) *
        readElement(b, k * n, batch, transposeB ? column * k + inner : inner * n + column);
    }
    return sum;
  });
}

export function defineProductTests(device, maxDimension) {
  const dimension = fc.integer({ min: 0, max: maxDimension });
  const shapes = fc.record({
    m: dimension,
    n: dimension,
    k: dimension,
    transposeA: fc.boolean(),
    transposeB: fc.boolean(),
    batchCount: fc.integer({ min: 0, max: 3 }),
  });

  test.each([
    [Float16Array, Float16Array],
    [Float16Array, Float32Array],
    [Float32Array, Float32Array],
    [Float64Array, Float64Array],
  ])('multiplies %o into %o for any shape, transposition and batch', (Input, Output) =>
    fc.assert(
      fc.asyncProperty(shapes, fc.boolean(), fc.nat(3), async (shape, isBroadcast, offset) => {
        const { m, n, k, batchCount } = shape;
        // Small integers, so that every order of summation gives the same bits.
        const createInput = (length, step) => Input.from({ length }, (_, index) => ((index * step) % 7) - 3);
        const a = createInput(batchCount * m * k, 3);
        const b = createInput((isBroadcast ? 1 : batchCount) * k * n, 5);
        using c = device.array(Output, offset + batchCount * m * n).fill(NaN);
        await multiplyMatrices(a, b, c.subarray(offset), shape);
        const actual = Array.from(await c.read(), (value) => value + 0);
        expect(actual).toEqual([...Array(offset).fill(NaN), ...multiplyOnHost(a, b, shape)]);
      }),
      { seed: 1, numRuns: 20 },
    ),
  );

  test('keeps all the bits of f32 inputs', async () => {
    const size = maxDimension > 8 ? 256 : 4;
    const a = new Float32Array(size * size).fill(1 + 2 ** -20);
    const identity = Float32Array.from(a, (_, index) => Number(index % (size + 1) === 0));
    const c = new Float32Array(size * size);
    await multiplyMatrices(a, identity, c, { m: size, n: size, k: size, device });
    expect(new Set(c)).toEqual(new Set([1 + 2 ** -20]));
  });
}
