// Which loops are versioned, strip-mined, unrolled and unswitched, and which are left as they are.
import { describe, expect, test } from 'vitest';
import { block, grid, kernel, relaxed, type i32 } from 'warpstep';
import { LAUNCH_CONFIG, printStages } from './stages.js';

function countLoops(runThread) {
  const stages = printStages(kernel(runThread).with(LAUNCH_CONFIG), [new Int32Array(1), 0]);
  return stages.get('strip-mine-loops').match(/^ *loop\b/gm).length;
}

test('a loop with an atomic is versioned and strip-mined', () => {
  const claimElements = (a: Int32Array, n: i32) => {
    for (let i = 0; i < n; i++) a[i + n] = relaxed.exchange(a, i, 1);
  };
  const appendElements = (a: Int32Array, n: i32) => {
    for (let i = 0; i < n; i++) if (a[i] > 0) a[relaxed.add(a, n, 1)] = i;
  };
  const incrementElements = (a: Int32Array, n: i32) => {
    for (let i = 0; i < n; i++) relaxed.add(a, i, a[i + n]);
  };
  expect([claimElements, appendElements, incrementElements].map(countLoops)).toEqual([3, 3, 3]);
});

test('a loop is not unrolled where that would make its nest deep enough to be flattened', () => {
  const sumRows = (a: Int32Array, n: i32) => {
    let bits = 0;
    for (let i = 0; i < n; i++)
      for (let j = 0; j < n; j++)
        for (let k = 0; k < n; k++)
          for (let l = 0; l < n; l++) {
            for (let row = 0; row < n; row++) {
              const end = a[row + 1];
              for (let entry = a[row]; entry < end; entry++) bits ^= a[a[entry]];
            }
            block.sync();
          }
    return bits;
  };
  const stages = printStages(kernel(sumRows).with(LAUNCH_CONFIG), [new Int32Array(1), 0]);
  expect(stages.get('flatten-control-flow').includes('dispatch')).toBe(false);
});

describe('a range between grid barriers', () => {
  const shiftRepeatedly = (a: Int32Array, n: i32) => {
    for (let round = 0; round < n; round++) {
      for (const i of grid.range(a.length >> 1)) a[i] += a[i + (a.length >> 1) + n - 2];
      grid.sync();
    }
  };

  /** Returns whether `unswitch-guards` copies the loop of `runThread`. */
  const isUnswitched = (runThread) => {
    const stages = printStages(kernel(runThread).with(LAUNCH_CONFIG), [new Int32Array(1), 0]);
    return stages.get('unswitch-guards') !== stages.get('version-loops');
  };

  test('has no strips and no poll in the fast copy of its rounds', () => {
    const stages = printStages(kernel(shiftRepeatedly).with(LAUNCH_CONFIG), [new Int32Array(1), 0]);
    const [fastCopy] = stages.get('strip-mine-loops').split('loop.fallback');
    expect(fastCopy).toMatch(/store/);
    expect(fastCopy).not.toMatch(/loop\.polling|check\.bounds/);
  });

  test('keeps its guard in the round if that depends on the thread, the round or memory', () => {
    const createRounds = (getOffset) => (a: Int32Array, n: i32) => {
      for (let round = 0; round < n; round++) {
        const offset = getOffset(a, round, n);
        for (const i of grid.range(n)) a[i + offset] = 0;
        grid.sync();
      }
    };
    const offsets = [(_, __, n) => n, () => block.rank, (_, round) => round, (a) => a[0]];
    expect(offsets.map((getOffset) => isUnswitched(createRounds(getOffset)))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  test.each([8, 100_000])(
    'of %d elements, too many for the fast copy or not, has the right result',
    async (length) => {
      const data = new Int32Array(length).fill(1);
      await kernel(shiftRepeatedly).with({ blocks: 1, threadsPerBlock: 2 }).run(data, 2);
      expect(data).toEqual(new Int32Array(length).fill(1).fill(3, 0, length / 2));
    },
  );
});

describe('a vectorized range', () => {
  const compileStages = (getTerm) => {
    const addTerms = kernel((a: Int32Array, n: i32) => {
      for (const i of grid.range(n)) a[i] += getTerm(i) % ((n & 255) + 1);
    });
    return printStages(addTerms.with(LAUNCH_CONFIG), [new Int32Array(1), 10_000]);
  };

  test('has no strips, unlike a range that uses the rank and so stays scalar', () => {
    const hasStrips = (stages) => stages.get('strip-mine-loops') !== stages.get('predicate-checks');
    expect([(i) => i, (i) => i + grid.rank].map(compileStages).map(hasStrips)).toEqual([false, true]);
  });

  test('computes the reciprocal for its scalar loop only if that runs', () => {
    const text = compileStages((i) => i).get('hoist-loop-invariants');
    const outline = text.match(/\bif\b|\bjump\b|div 4294967295|\bloop\b(\.fallback)?/g);
    expect(outline.slice(0, outline.lastIndexOf('loop.fallback')).slice(-3)).toEqual([
      'if',
      'jump',
      'div 4294967295',
    ]);
  });
});
