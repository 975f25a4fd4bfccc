// One or more kernels for each pass. The IR after the pass is in snapshots/. Each case also states what the pass must
// change, so that updating the snapshots cannot hide a pass that has stopped working.
'use gpu';
import { expect, test } from 'vitest';
import {
  assert,
  atomic,
  backOff,
  block,
  grid,
  kernel,
  relaxed,
  scratch,
  threadIdx,
  warp,
  type i32,
} from 'warpstep';
import { CANONICALIZATION_PASSES, OPTIMIZATION_PASSES } from '../../dist/internal.js';
import { LAUNCH_CONFIG, printStages } from './stages.js';

const STOPPABLE = { timeoutMs: 1000 };
const LARGE_LENGTH = 10_000;
const UNCHECKED = { checks: false };

/** Opens `depth` nested branches. With `hasEpilogue`, each does more work after its inner levels. */
function nestBranches(a, depth, hasEpilogue) {
  if (depth === 0) a[0] = 1;
  else if (a[depth] > 0) {
    nestBranches(a, depth - 1, hasEpilogue);
    if (hasEpilogue) a[0] = depth;
  }
}

/** Every kernel takes `(a: Int32Array, n: i32)` or a prefix of that. `removes` and `adds` match the IR's text. */
const CASES = [
  {
    pass: 'simplify',
    title: 'removes a check that an earlier one implies',
    runThread: (a: Int32Array) => void (a[7] = a[threadIdx.x + 8] + a[threadIdx.x + 8]),
    removes: /(check\.bounds[^]*){3}/,
  },
  {
    pass: 'simplify',
    title: 'removes the check of a clamped index',
    runThread: (a: Int32Array) => {
      if (a.length > 0) a[Math.min(threadIdx.x, a.length - 1)] = 1;
    },
    removes: /check\.bounds/,
  },
  {
    pass: 'simplify',
    title: 'turns a small branch into a select, whose operands may wrap',
    runThread: (a: Int32Array, n: i32) => {
      let next = 0;
      if (n < 100) next = n + 1;
      a[0] = next;
    },
    removes: /check\.overflow/,
    adds: /= add %n, 1\n.* = select/,
  },
  {
    pass: 'simplify',
    title: 'narrows an interval after an overflow check',
    runThread: (a: Int32Array, n: i32) => {
      a[0] = n + 10;
      a[0] = n + 5;
      assert(n < 2 ** 31 - 5);
    },
    removes: /check\.assert/,
  },
  {
    pass: 'simplify',
    title: 'removes the check of an index that was compared as unsigned',
    runThread: (a: Int32Array, n: i32) => {
      if (n >>> 0 < a.length) a[n] = 0;
    },
    removes: /check\.bounds/,
  },
  {
    pass: 'simplify',
    title: 'removes the check of a choice between two checked indices',
    runThread: (a: Int32Array, n: i32) => void (a[a[n] < a[~n] ? n : ~n] = 0),
    removes: /(check\.bounds[^]*){3}/,
  },
  {
    pass: 'simplify',
    title: 'removes the check of a scratch array as long as a checked one',
    runThread: (a: Int32Array, n: i32) => void (scratch(Int32Array, a.length)[n] = a[n]),
    removes: /(check\.bounds[^]*){2}/,
  },
  {
    pass: 'simplify',
    title: 'checks all indices that fall back to zero at once',
    runThread: (a: Int32Array, n: i32) => {
      for (const index of [n, ~n]) a[index >>> 0 < a.length ? index : 0] = 0;
    },
    removes: /(check\.bounds[^]*){2}/,
  },
  {
    pass: 'simplify',
    title: 'reuses a load in a loop that writes no memory',
    runThread: (a: Int32Array) => {
      let i = a[0];
      while (a[i] !== a[0]) i++;
      a[1] = i;
    },
    options: UNCHECKED,
    removes: /(load[^]*){3}/,
  },
  {
    pass: 'remove-dead-code',
    title: 'removes an unused load and loop parameter',
    runThread: (a: Int32Array, n: i32) => {
      let _unused = 0;
      for (let i = 0; i < n; i++) _unused ^= a[i];
    },
    removes: /load|xor/,
  },
  {
    pass: 'remove-covered-polls',
    title: 'removes the poll of a loop that polls explicitly',
    runThread: (a: Int32Array) => {
      const pause = backOff(32);
      for (;;) {
        pause();
        if (atomic.load(a, 0) !== 0) break;
      }
    },
    options: STOPPABLE,
    removes: /loop\.polling/,
  },
  {
    pass: 'remove-annotations',
    title: 'removes the length of a range',
    runThread: (a: Int32Array) => {
      for (const i of grid.range(a.length)) a[i] = 0;
    },
    removes: /annotation/,
  },
  {
    pass: 'fold-full-warps',
    title: 'knows that whole warps return together',
    runThread: (a: Int32Array) => {
      if (a[threadIdx.x >> 5] > 0) a[threadIdx.x] = warp.shuffle(threadIdx.x, 1);
    },
    removes: /ballot/,
  },
  {
    pass: 'demote-floats',
    title: 'keeps a running maximum in 32 bits',
    runThread: (a: Int32Array) => {
      let maximum = -Infinity;
      for (const element of a) maximum = Math.max(maximum, Math.fround(element));
      a[0] = maximum > 1 ? 1 : 0;
    },
    options: UNCHECKED,
    removes: /f64 = max/,
    adds: /f32 = max/,
  },
  {
    pass: 'split-exit-tests',
    title: 'gives each operand of a conjunction its own exit',
    runThread: (a: Int32Array, n: i32) => {
      let i = 0;
      while (i < n && a[i] > 0 && a[i + 1] > 0) i++;
      a[0] = i;
    },
    options: UNCHECKED,
    removes: /loop[^]*block/,
  },
  {
    pass: 'hoist-loop-headers',
    title: 'hoists the load of a loop bound',
    runThread: (a: Int32Array) => {
      let sum = 0;
      for (let i = 0; i < a[0]; i++) sum ^= i;
      a[0] = sum;
    },
    removes: /loop[^]*load/,
  },
  {
    pass: 'hoist-invariant-loads',
    title: 'hoists a checked load behind the first exit test',
    runThread: (a: Int32Array, n: i32) => {
      let bits = 0;
      for (let i = 0; i < n; i++) bits ^= a[n] & i;
      a[0] = bits;
    },
    removes: /loop[^]*load/,
  },
  {
    pass: 'simplify-loops',
    title: 'removes a check that the interval of the counter decides',
    runThread: (a: Int32Array) => {
      for (let i = 0; i < a.length; i += threadIdx.x + 1) a[i] = 0;
    },
    removes: /check\.bounds/,
  },
  {
    pass: 'unroll-loops',
    title: 'unrolls nested loops with constant trip counts',
    runThread: (a: Int32Array) => {
      for (let y = 0; y < 2; y++) for (let x = 0; x < 2; x++) a[2 * y + x] = x;
    },
    options: UNCHECKED,
    removes: /loop/,
  },
  {
    pass: 'unroll-loops',
    title: 'unrolls a triangular nest',
    runThread: (a: Int32Array) => {
      for (let y = 0; y < 3; y++) for (let x = y + 1; x < 3; x++) a[3 * y + x] = x;
    },
    options: UNCHECKED,
    removes: /loop/,
  },
  {
    pass: 'remove-short-loop-polls',
    title: 'removes the poll of a loop with a small bound',
    runThread: (a: Int32Array, n: i32) => {
      for (let i = 0; i < (n & 7); i++) a[i] = 0;
    },
    options: STOPPABLE,
    removes: /loop\.polling/,
  },
  {
    pass: 'prefetch-loads',
    title: 'requests the first element of a frontier with its length',
    runThread: (a: Int32Array, n: i32) => {
      for (let round = 0; round < n; round++) {
        for (const i of grid.range(a[0])) a[a[i]] = round;
        block.sync();
      }
    },
    adds: /= load\.global[^{]*ld\.relaxed\.cta[^{]*= max[^{]*prefetch/,
  },
  {
    pass: 'vectorize-ranges',
    title: 'runs four consecutive iterations with one load and one store',
    runThread: (a: Int32Array, n: i32) => {
      for (const i of grid.range(n)) if (a[i] < 0) a[i] = 0;
    },
    n: LARGE_LENGTH,
    adds: /ld\.global\.v4[^]*st\.global\.v4/,
  },
  {
    pass: 'aggregate-atomics',
    title: 'counts in shared memory',
    runThread: (a: Int32Array, n: i32) => {
      for (const i of grid.range(n)) relaxed.add(a, i & 7, 1);
    },
    n: LARGE_LENGTH,
    adds: /atomic\.add\.relaxed\.cta\.shared/,
  },
  {
    pass: 'version-loops',
    title: 'adds a copy without bounds and overflow checks',
    runThread: (a: Int32Array, n: i32) => {
      for (let i = 0; i < n; i++) a[i + n] = a[2 * i];
    },
    adds: /loop(?:(?!check)[^])*store[^]*loop[^]*check\.overflow/,
  },
  {
    pass: 'unswitch-guards',
    title: 'tests the guard of a range before the loop with barriers',
    runThread: (a: Int32Array, n: i32) => {
      for (let round = 0; round < n; round++) {
        for (const i of grid.range(n)) a[i] = round;
        block.sync();
      }
    },
    adds: /loop\.fallback[^]*loop\.fallback/,
  },
  {
    pass: 'merge-exit-tests',
    title: 'joins two exits that no access separates',
    runThread: (a: Int32Array, n: i32) => {
      let [i, j] = [0, 1];
      while (i < n && j < a[0]) [i, j] = [i + 1, j + a[i]];
      a[1] = j;
    },
    options: UNCHECKED,
    adds: /bool = or/,
  },
  {
    pass: 'predicate-checks',
    title: 'turns a conditional sum into a select',
    runThread: (a: Int32Array) => {
      let sum = 0;
      for (const element of a) if (element > 0) sum += element;
      a[0] = sum;
    },
    removes: /loop[^]*block/,
    adds: /check\.overflow[^]*select/,
  },
  {
    pass: 'predicate-checks',
    title: 'also applies outside loops',
    runThread: (a: Int32Array, n: i32) => void (a[0] = threadIdx.x > 3 ? n + 1 : n),
    removes: /block/,
  },
  {
    pass: 'strip-mine-loops',
    title: 'counts the iterations of a loop that has no counter',
    runThread: (a: Int32Array) => {
      let i = 0;
      while (i > -1) i = a[i];
    },
    adds: /loop L.* = 256\)/,
  },
  {
    pass: 'strip-mine-loops',
    title: 'polls only between strips of iterations',
    runThread: (a: Int32Array) => {
      for (let i = 0; i < a.length; i++) a[i] = 0;
    },
    adds: /loop\.polling[^]*loop L[^]*store/,
  },
  {
    pass: 'unroll-counted-loops',
    title: 'overlaps the loads of several iterations',
    runThread: (a: Int32Array, n: i32) => {
      let bits = 0;
      for (let i = 0; i < n; i++) bits ^= a[i];
      a[0] = bits;
    },
    options: UNCHECKED,
    adds: /(load[^]*){8}/,
  },
  {
    pass: 'unroll-counted-loops',
    title: 'sinks the stores of a range loop below its loads',
    runThread: (a: Int32Array, n: i32) => {
      for (const i of grid.range(n)) a[i] ^= grid.rank;
    },
    n: LARGE_LENGTH,
    options: UNCHECKED,
    adds: /(store.*\n *){4}/,
  },
  {
    pass: 'forward-exit-loads',
    title: 'reuses the element at which a search stopped',
    runThread: (a: Int32Array) => {
      let i = threadIdx.x;
      while (a[i] > 9) i = (i + 7) & 63;
      a[0] = a[i];
    },
    removes: /load[^]*load/,
  },
  {
    pass: 'expand',
    title: 'folds a constant factor of an index into the element size',
    runThread: (a: Int32Array) => void (a[3 * threadIdx.x] = 1),
    adds: /scaledAdd %a, %threadIdx\.x, 12/,
  },
  {
    pass: 'expand',
    title: 'expands an overflow test and addresses that share a base',
    runThread: (a: Int32Array, n: i32) => void (a[n] = a[n + 1]),
    removes: /NoOverflow|elementAddress/,
    adds: /scaledAdd/,
  },
  {
    pass: 'expand',
    title: 'replaces a division by a constant with a multiplication',
    runThread: (a: Int32Array) => void (a[0] = a.length % 10),
    removes: /= rem /,
    adds: /mulHigh/,
  },
  {
    pass: 'expand',
    title: 'derives a remainder from that of the previous dividend',
    runThread: (a: Int32Array, n: i32) => {
      const period = (n & 255) + 1;
      for (let i = 0; i < a.length; i++) a[i] = (i % period) ^ ((i + 1) % period);
    },
    options: UNCHECKED,
    adds: /^(?![^]*(mulHigh[^]*){2})[^]*mulHigh/,
  },
  {
    pass: 'expand',
    title: 'tests both ends of a range with one comparison',
    runThread: (a: Int32Array, n: i32) => void (a[0] = n >= 0 && n < a.length ? 1 : 2),
    options: UNCHECKED,
    adds: /ult %n, %a\.length/,
  },
  {
    pass: 'hoist-loop-invariants',
    title: 'hoists the reciprocal of an invariant divisor',
    runThread: (a: Int32Array, n: i32) => {
      for (let i = 0; i < a.length; i++) a[i] = i % ((n & 255) + 1);
    },
    options: UNCHECKED,
    removes: /loop[^]*div 4294967295/,
  },
  {
    pass: 'hoist-loop-invariants',
    title: 'hoists a long computation out of an outer loop',
    runThread: (a: Int32Array, n: i32) => {
      for (let y = 0; y < n; y++) for (let x = 0; x < y; x++) a[x] = ((n ^ 5) >> 1) & (n | 3);
    },
    options: UNCHECKED,
    removes: /loop[^]*xor/,
  },
  {
    pass: 'schedule-checks',
    title: 'moves checks above independent loads',
    runThread: (a: Int32Array, n: i32) => void (a[0] = a[n] ^ a[n >> 1]),
    removes: /load[^]*check/,
  },
  {
    pass: 'schedule-checks',
    title: 'moves checks above relaxed loads',
    runThread: (a: Int32Array, n: i32) => void (a[0] = relaxed.load(a, n) ^ relaxed.load(a, n >> 1)),
    removes: /atomic\.load[^]*check/,
  },
  {
    pass: 'schedule-checks',
    title: 'keeps a load above the check of another load',
    runThread: (a: Int32Array, n: i32) => void (a[0] = a[n] ^ a[a[n >> 1]]),
    adds: /check\.bounds %\d+ reporting %\d+, %a\.length, %\d+/,
  },
  {
    pass: 'batch-loads',
    title: 'takes the loads of an unrolled loop out of their branches',
    runThread: (a: Int32Array, n: i32) => {
      let bits = 0;
      for (let i = 0; i < a.length; i++) if (i !== n) bits ^= a[i];
      a[0] = bits;
    },
    options: UNCHECKED,
    adds: /(.*load.* if %\d+\n){4}/,
  },
  {
    pass: 'batch-loads',
    title: 'pins the loads of a range between barriers',
    runThread: (a: Int32Array, n: i32) => {
      for (let round = 0; round < n; round++) {
        for (const i of grid.range(n)) a[i] = a[i + 1] ^ a[i + 2] ^ a[i + 3] ^ a[i + 4];
        block.sync();
      }
    },
    adds: /(.*load.*\n){4}.*\n *check\.assert %\d+ reporting (%\d+, ){3}/,
  },
  {
    pass: 'insert-warp-syncs',
    title: 'separates an unlock from a block barrier',
    runThread: (a: Int32Array) => {
      while (atomic.exchange(a, 0, 1));
      atomic.store(a, 0, 0);
      block.sync();
    },
    options: UNCHECKED,
    adds: /atomic\.store.*\n *barrier\.warp\.workaround\n *barrier\.block/,
  },
  {
    pass: 'merge-joins',
    title: 'gives ten nested branches one join',
    runThread: (a: Int32Array) => nestBranches(a, 10, false),
    options: UNCHECKED,
    removes: /block L[^]*block L/,
  },
  {
    pass: 'converge-polls',
    title: 'changes a search, but not a spin loop',
    runThread: (a: Int32Array) => {
      let i = threadIdx.x;
      while (a[i] > 0) i = a[i];
      while (relaxed.load(a, i) < 0);
    },
    adds: /loop\.polling\.convergent [^]*loop\.polling /,
  },
  {
    pass: 'flatten-control-flow',
    title: 'turns the outer levels of a deep nest into states',
    runThread: (a: Int32Array, n: i32) => {
      for (let i = 0; i < n; i++) nestBranches(a, 9, true);
    },
    options: { ...UNCHECKED, ...STOPPABLE },
    removes: /loop/,
    adds: /dispatch[^]*state[^]*poll/,
  },
];

test('every pass has a case', () => {
  const names = [...CANONICALIZATION_PASSES, ...OPTIMIZATION_PASSES].map(({ name }) => name);
  expect([...new Set(CASES.map(({ pass }) => pass))]).toEqual(names);
});

test.each(CASES)('$pass $title', async ({ pass, title, runThread, n = 0, options, removes, adds }) => {
  const stages = printStages(
    kernel(runThread).with({ ...LAUNCH_CONFIG, ...options }),
    [new Int32Array(1), n].slice(0, runThread.length),
  );
  const names = [...stages.keys()];
  const [before, after] = [stages.get(names[names.indexOf(pass) - 1]), stages.get(pass)];
  await expect(`${after}\n`).toMatchFileSnapshot(`snapshots/${pass}.${title.replaceAll(/\W+/g, '-')}.ir`);
  if (removes) expect([removes.test(before), removes.test(after)]).toEqual([true, false]);
  if (adds) expect([adds.test(before), adds.test(after)]).toEqual([false, true]);
});
