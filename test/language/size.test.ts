// Long kernels, as programs generate them, compile in time linear in their size.
import { expect, test, vi } from 'vitest';
import { isStackOverflow } from '../../dist/abi/stack-overflow.js';
import { createModuleText, ONE_THREAD, getCompileError } from './harness.js';
import { loadModule } from './load.js';

// ptxas takes minutes over kernels of this size.
vi.stubEnv('WARPSTEP_KEEP_PTX', '');
vi.stubEnv('WARPSTEP_VERIFY_IR', '');

const joinRepeatedText = (count: number, createText: (i: number) => string, separator = '\n') =>
  Array.from({ length: count }, (_, i) => createText(i)).join(separator);

/** Each returns `x`, for any `x` below its size. */
const CHAINS = {
  'a sum': (size) => `return ${joinRepeatedText(size, (i) => `Number(x > ${i})`, ' + ')};`,
  'a chain of ||': (size) => `return ${joinRepeatedText(size, (i) => `x === ${i}`, ' || ')} ? x : -1;`,
  'a chain of ternaries': (size) => `return ${joinRepeatedText(size, (i) => `x === ${i} ? ${i} :`)} -1;`,
  'an else-if chain': (size) =>
    `let r = -1; ${joinRepeatedText(size, (i) => `if (x === ${i}) r = ${i};`, ' else ')} return r;`,
  'a switch': (size) =>
    `let r; switch (x) { ${joinRepeatedText(size, (i) => `case ${i}: r = ${i}; break;`)} default: r = -1; } return r;`,
};

test.each(Object.entries(CHAINS))('%s of 2,000 parts works', async (_, createText) => {
  const app = loadModule(createModuleText(createText(2000))).app.with(ONE_THREAD);
  for (const x of [0, 1234, 1999]) expect(await app.run(new Int32Array(1), x)).toBe(x);
});

const LINES = {
  arithmetic: (i) => `sum = (sum * 3 + a[${i}]) | 0;`,
  branches: (i) => `if (a[${i}] > x) sum = a[sum];`,
  'early returns': (i) => `if (a[${i}] > x) return sum++;`,
  calls: (i) => `sum = [sum, ${i}].reduce((p, q) => (p > x ? p : q));`,
};

test.each(Object.entries(LINES))('2,500 lines of %s take about ten times as long as 250', (_, createLine) => {
  const measureCpuTime = (lines: number) => {
    const { app } = loadModule(
      createModuleText(`let sum = x; ${joinRepeatedText(lines, createLine)} return sum;`),
    );
    const start = process.cpuUsage();
    app.with(ONE_THREAD).ptx(new Int32Array(1), 0);
    return process.cpuUsage(start).user;
  };
  // A quadratic compiler would take a hundred times as long.
  expect(measureCpuTime(2500) / measureCpuTime(250)).toBeLessThan(40);
});

test.each(['', ' + 1'])(
  'a loop that shifts 2,000 variables by "b%s" is lowered a few times, not 2,000',
  async (step) => {
    const body = `${joinRepeatedText(2001, (i) => `let v${i} = 0;`)}
    for (const item of a) { passes.count; ${joinRepeatedText(2000, (i) => `v${i} = v${i + 1}${step};`)} v2000 = item / 2; }
    return v0;`;
    // The compiler reads the getter each time that it lowers the loop.
    const outside = `export const passes = new (class { seen = 0; get count() { return void this.seen++; } })();`;
    const { app, passes } = loadModule(createModuleText(body, { outside }));
    expect(await app.with(ONE_THREAD).run(new Int32Array(2001).fill(3), 0)).toBe(step ? 2001.5 : 1.5);
    expect(passes.seen).toBeLessThan(20);
  },
);

test.each([
  ['blocks', `${joinRepeatedText(600, (i) => `if (a[${i}] > 0) {`)} ${'}'.repeat(600)}`],
  [
    'calls',
    `${joinRepeatedText(600, (i) => `const f${i} = () => f${i + 1}();`)} const f600 = () => 0; f0();`,
  ],
])('%s nested too deeply are rejected', (_, body) => {
  expect(getCompileError(body).split('\n', 2)).toEqual([
    'This code is nested too deeply.',
    'Split it into statements, use early returns, or move repeated cases into a loop over a table.',
  ]);
});

test('350 nested calls compile', async () => {
  const body = `${joinRepeatedText(350, (i) => `const f${i} = () => f${i + 1}();`)} const f350 = () => x; return f0();`;
  expect(await loadModule(createModuleText(body)).app.with(ONE_THREAD).run(new Int32Array(1), 7)).toBe(7);
});

test('a stack that overflows inside a regular expression counts as too deep too', () => {
  const recurseForever = (depth) => Number(new RegExp(`a|b${depth}`).test('a')) + recurseForever(depth + 1);
  expect(() => recurseForever(0)).toThrow(expect.toSatisfy(isStackOverflow));
  expect(isStackOverflow(new SyntaxError('Unexpected token'))).toBe(false);
});

test('an error in a very long line shows only the columns around it', () => {
  const padding = joinRepeatedText(2000, () => 'x++;', ' ');
  const message = getCompileError(`${padding} Math.random(); ${padding}`);
  expect(message.length).toBeLessThan(600);
  const [createLine, marker] = message.slice(message.indexOf('> 4')).split('\n');
  expect(createLine.slice(marker.indexOf('^'))).toMatch(/^Math\.random\(\);.*…$/);
});

test('a tuple is read and written at a run-time index without a branch', () => {
  const body = 'const t = Array.from({ length: 16 }, (_, i) => a[i]); t[x]++; a.set(t);';
  const { app } = loadModule(createModuleText(body));
  expect(app.with({ ...ONE_THREAD, checks: false }).ptx(new Int32Array(1), 0)).not.toContain('bra');
});
