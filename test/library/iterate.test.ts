// Several loops in one kernel, and monitoring one from the host. grid.test.ts has the single loop.
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { grid, iterate, kernel, type i32 } from 'warpstep';
import { device, catchKernelError, createRange } from '../helpers.js';

const N = 300;

/** Returns a step that moves every element up by one index, so that another thread reads it next. */
function createRotationStep(a, b) {
  let [from, to] = [a, b];
  return () => {
    for (const i of grid.range(N)) to[(i + 1) % N] = from[i];
    [from, to] = [to, from];
  };
}

const getRotatedIndices = (distance) => createRange(N).map((i) => (i - distance + N) % N);

describe.each(['cooperative', 'discover'])('with %s residency', (residency) => {
  const launchConfig = { blocks: 5, threadsPerBlock: 32, residency };

  test('loops in sequence each count from 0 and see what the last one wrote', async () => {
    const iterateTwice = kernel((a: Int32Array, b: Int32Array) => {
      const steps = [createRotationStep(a, b)];
      return [iterate({ steps, until: (round) => round === 3 }), iterate({ steps, until: () => a[8] === 0 })];
    });
    const [a, b] = [Int32Array.from(createRange(N)), new Int32Array(N)];
    expect(await iterateTwice.with(launchConfig).run(a, b)).toEqual([3, 5]);
    expect([...a]).toEqual(getRotatedIndices(8));
  });

  const iterateNested = kernel((a: Int32Array, b: Int32Array, limit: i32) => {
    const steps = [createRotationStep(a, b)];
    let innerRounds = 0;
    const rounds = iterate({
      steps: [(outer) => (innerRounds += iterate({ steps, until: (inner) => inner === outer, limit }))],
      until: (outer) => outer === 5,
    });
    return [rounds, innerRounds];
  }).with(launchConfig);

  test('a loop can be nested in a step of another', async () => {
    const [a, b] = [Int32Array.from(createRange(N)), new Int32Array(N)];
    expect(await iterateNested.run(a, b, 4)).toEqual([5, 10]);
    expect([...a]).toEqual(getRotatedIndices(10));
  });

  test('an inner limit ends both loops', async () => {
    const error = await catchKernelError(iterateNested.run(new Int32Array(N), new Int32Array(N), 3));
    expect(error).toMatchObject({ kind: 'limit', values: { limit: 3 } });
  });
});

describe('progress', () => {
  const countRounds = kernel((progress: Int32Array, rounds: i32) =>
    iterate({ steps: [() => {}], until: (round) => round === rounds, progress }),
  ).with({ blocks: 3, threadsPerBlock: 32 });

  test('increases while the kernel runs', async () => {
    using progress = device.array(Int32Array, 1);
    const abort = new AbortController();
    const pendingFailure = catchKernelError(
      countRounds.with({ signal: abort.signal, timeoutMs: 30_000 }).run(progress, -1),
    );
    const seen = [0];
    while (seen.length < 4) {
      await setTimeout(2);
      const [rounds] = progress.peek();
      expect(rounds).toBeGreaterThanOrEqual(seen.at(-1));
      if (rounds > seen.at(-1)) seen.push(rounds);
    }
    abort.abort();
    expect((await pendingFailure).kind).toBe('aborted');
  });

  test.each([0, 17])('ends at the number of rounds, %i', async (rounds) => {
    const progress = Int32Array.of(99);
    await countRounds.run(progress, rounds);
    expect(progress[0]).toBe(rounds);
  });
});

test('peek reads a small part of an array, and never what the memory held before', async () => {
  expect(device.array(Int32Array, 2).peek()).toEqual(new Int32Array(2));
  const array = device.array(Float64Array.from(createRange(100)));
  await device.sync();
  expect(array.subarray(7, 9).peek()).toEqual(Float64Array.of(7, 8));
  expect(array.subarray(7, 7).peek()).toEqual(new Float64Array(0));
  expect(() => array.peek()).toThrow('at most 256 bytes, not 800');
  array.dispose();
  expect(() => array.peek()).toThrow('disposed');
});
