// Beyond twelve levels of branches a GPU runs out of convergence barriers, and ptxas's spill code loses lanes.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compileFunction } from 'node:vm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CompileError, kernel } from 'warpstep';
import { planOnChipLaunch } from '../../src/sparse/solver/on-chip-layout.js';
import { createOnChipRounds } from '../../src/sparse/solver/on-chip-rounds.js';
import { refineSolution, type LinearSystem } from '../../src/sparse/solver/refinement.js';
import { createRange, computeSum } from '../helpers.js';
import { createModuleText, getCompileError } from './harness.js';
import { loadModule } from './load.js';
import { createKernelModule, generateNest, THREADS } from './nests.js';

const LEVELS = 20;
const repeatLevels = (createLevel) => createRange(LEVELS).map(createLevel).join(' ');
const depths = Int32Array.from(createRange((LEVELS + 1) * THREADS), (i) => (i * 7919) % (LEVELS + 1));
const loadKernel = (text, checks, timeoutMs) =>
  loadModule(text).app.with({ blocks: 1, threadsPerBlock: THREADS, checks, timeoutMs });

const BRANCHES = {
  nested: `${repeatLevels((level) => `if (a[(i + ${level} * ${LEVELS + 1}) % a.length] > ${level}) {`)} ${repeatLevels(() => 'out[block.rank]++; total++; }')}`,
  assigning: `${repeatLevels((level) => `if (a[(i + ${level} * ${LEVELS + 1}) % a.length] > ${level}) { out[block.rank]++; total++;`)} ${repeatLevels(() => '}')}`,
  chained: `${repeatLevels((level) => `if (a[i] === ${level}) { out[block.rank] += ${level}; total += ${level}; } else`)} { out[block.rank] += ${LEVELS}; total += ${LEVELS}; }`,
};

const BRANCH_CASES = Object.keys(BRANCHES).flatMap((kind) => [true, false].map((checks) => [kind, checks]));

function loadBranchingKernel(kind, checks) {
  const body = `let total = 0; for (const i of block.range(a.length)) { ${BRANCHES[kind]} } return block.sum(total);`;
  return loadKernel(createModuleText(body, { parameters: 'a: Int32Array, out: Int32Array' }), checks);
}

test.each(BRANCH_CASES)('a warp reconverges after 20 %s branches (checks: %s)', async (kind, checks) => {
  const app = loadBranchingKernel(kind, checks);
  const out = new Int32Array(THREADS);
  expect([await app.run(depths, out), computeSum(out)]).toEqual([computeSum(depths), computeSum(depths)]);
});

test.each(['block.sync()', 'a[0] = warp.sum(x)'])('%s is rejected inside such a nest', (collective) => {
  const nest = `${repeatLevels((level) => `if (a[${level}] > 0) {`)} ${collective}; ${repeatLevels(() => 'a[x]++; }')}`;
  expect(getCompileError(nest, { options: { blocks: 1, threadsPerBlock: THREADS } })).toContain(
    'nested too deeply for a GPU',
  );
});

/** Returns `count` nested branches, with `work` and a barrier in the innermost. */
function nestAroundBarrier(count, work) {
  const opening = createRange(count).map((level) => `if (a[x + ${level}] > 0) {`);
  return `${opening.join(' ')} ${work} block.sync(); ${'a[x]++; }'.repeat(count)}`;
}

test('the branches inside a division count towards that limit', () => {
  const options = { blocks: 1, threadsPerBlock: THREADS };
  const quotient = 'a[x] = Math.floor(Math.fround(Math.fround(a[0]) / Math.fround(a[1])));';
  expect(() => getCompileError(nestAroundBarrier(9, ''), { options })).toThrow('but the kernel compiled');
  expect(getCompileError(nestAroundBarrier(9, quotient), { options })).toContain(
    'nested too deeply for a GPU',
  );
});

test('branches that end together count as one', async () => {
  const nest = `${repeatLevels((level) => `if (a[${level}] > 0) { x = grid.sum(1) + ${level};`)} ${repeatLevels(() => '}')}`;
  const flags = Int32Array.from(createRange(LEVELS), (level) => Number(level < 17));
  expect(await loadKernel(createModuleText(`${nest} return x;`), true).run(flags, 0)).toBe(THREADS + 16);
});

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const NESTS = createRange(Number(process.env.WARPSTEP_PROGRAMS ?? 6)).map((index) => {
  const seed = firstSeed + index;
  return {
    seed,
    depth: 6 + ((seed * 7) % 23),
    around: (seed >> 1) % 2,
    checks: seed % 2 === 1,
    timeoutMs: seed % 3 === 2 ? 60_000 : undefined,
  };
});

test.each(NESTS)(
  'nest $seed, of $depth levels, gives what JavaScript does',
  async ({ seed, depth, around, checks, timeoutMs }) => {
    const nest = generateNest(seed, depth, around);
    const [out, expected] = [new Int32Array(THREADS), new Int32Array(THREADS)];
    const runOnHost = compileFunction(nest, ['out', 'me', 'synchronize']);
    for (const me of createRange(THREADS)) runOnHost(expected, me, () => {});
    expect([await loadKernel(createKernelModule(nest), checks, timeoutMs).run(out), out]).toEqual([
      computeSum(expected),
      expected,
    ]);
  },
);

const hasPtxas = spawnSync('ptxas', ['--version']).status === 0;

describe.skipIf(!hasPtxas && !process.env.CI)('ptxas (skipped where it is not installed)', () => {
  /** The first bytes of `BMOV.32.CLEAR` on sm_90, without its register. */
  const isSpill = (word) => (word & 0xffffffff_0000ffffn) === 0x7355n;

  function countSpills(ptx) {
    const directory = mkdtempSync(join(tmpdir(), 'warpstep-spills-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    writeFileSync(join(directory, 'in.ptx'), ptx);
    execFileSync('ptxas', ['-arch=sm_90', 'in.ptx', '-o', 'out.cubin'], { cwd: directory });
    const cubin = readFileSync(join(directory, 'out.cubin'));
    return createRange(cubin.length >> 4).filter((index) => isSpill(cubin.readBigUInt64LE(16 * index)))
      .length;
  }

  test('spills for a deep nest in plain PTX', () => {
    const enterLevel = (level) =>
      `ld.volatile.global.u32 x, [a+${4 * level}]; setp.eq.u32 p, x, t; @p bra L${level};`;
    const exitLevel = (level) => `st.volatile.global.u32 [a], t; L${LEVELS - 1 - level}:`;
    const ptx = `.version 7.0 .target sm_70 .address_size 64 .entry deep(.param .u64 array) {
      .reg .u64 a; .reg .u32 x, t; .reg .pred p; ld.param.u64 a, [array]; mov.u32 t, %tid.x;
      ${repeatLevels(enterLevel)} ${repeatLevels(exitLevel)} bar.sync 0; ret; }`;
    expect(countSpills(ptx)).toBeGreaterThan(0);
  });

  test.each(BRANCH_CASES)('but not for 20 %s branches (checks: %s)', (kind, checks) =>
    expect(countSpills(loadBranchingKernel(kind, checks).ptx(depths, depths))).toBe(0),
  );

  test('nor for a long kernel with many checks, such as the solver', () => {
    const { layout } = planOnChipLaunch(1000, 132);
    const solveSystem = kernel((system: LinearSystem) =>
      refineSolution(system, createOnChipRounds(system.b, 128, layout)),
    ).with({ threadsPerBlock: layout.threadsPerBlock });
    const [indices, vector] = [new Int32Array(1), new Float64Array(1)];
    const matrix = { offsets: indices, columnIndices: indices, values: vector };
    const system = { matrix, b: vector, x: vector, vector, diagonal: vector, tolerance: 1, maxRounds: 1 };
    expect(countSpills(solveSystem.ptx(system))).toBe(0);
  });

  test.each(NESTS)('nor for nest $seed, of $depth levels', ({ seed, depth, around, checks, timeoutMs }) => {
    const app = loadKernel(createKernelModule(generateNest(seed, depth, around)), checks, timeoutMs);
    expect(countSpills(app.ptx(new Int32Array(1)))).toBe(0);
  });

  test.each(NESTS)(
    'nor for any nest around a collective that is not rejected, from $seed',
    ({ seed, checks, timeoutMs }) => {
      const compiled = createRange(6).flatMap((more) => {
        const text = createKernelModule(generateNest(seed, 4, 1 + more), 'void warp.sum(out[me])');
        try {
          return [loadKernel(text, checks, timeoutMs).ptx(new Int32Array(1))];
        } catch (error) {
          if (error instanceof CompileError && error.message.includes('nested too deeply')) return [];
          throw error;
        }
      });
      expect(new Set(compiled.map(countSpills))).toEqual(new Set([0]));
    },
  );
});
