import { expect, test } from 'vitest';
import { createRange, computeSum } from '../helpers.js';
import { describeSource, runAndRead } from './compile.js';

const values = createRange(256).map((i) => ((i * 7919) % 257) - 100);

describeSource('cub', (getKernel) => {
  test('BlockReduce', async () => {
    const total = new Float64Array(1);
    await getKernel('reduceBlock', 64).run(Float64Array.from(values), total);
    expect(total[0]).toBe(computeSum(values.slice(0, 64)));
  });

  test('BlockLoad, BlockScan and BlockStore', async () => {
    const expected = values.map((_, i) => computeSum(values.slice(0, i)));
    expect(await runAndRead(getKernel('scanBlock', 64), Int32Array.from(values))).toEqual(expected);
  });

  test('BlockRadixSort', async () => {
    const sorted = values.toSorted((a, b) => a - b);
    expect(await runAndRead(getKernel('sortBlock', 64), Float32Array.from(values))).toEqual(sorted);
  });

  test('BlockHistogram', async () => {
    const [bins, counts] = [Uint8Array.from(values, (value) => (value * value) % 8), new Uint32Array(8)];
    await getKernel('computeHistogram', 64).run(bins, counts);
    expect([...counts]).toEqual(createRange(8).map((bin) => bins.filter((value) => value === bin).length));
  });
});
