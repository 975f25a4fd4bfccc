// For valid inputs, ordinary index arithmetic passes the guard of its loop, whose fast copy then contains no check.
'use gpu';
import { expect, test } from 'vitest';
import { grid, kernel, loadVector, relaxed, storeVector, type i32 } from 'warpstep';
import { flattenInstructions } from '../../dist/internal.js';
import { LAUNCH_CONFIG, observeStages } from './stages.js';

const [WIDTH, HEIGHT] = [12, 20];

const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

/** Each visits one cell of a `width` x `height` field. `absent` lists opcodes that its fast copy must not contain. */
const CASES = [
  {
    title: 'a transposed index',
    readCell: (field, i, width, height) => field[(i % width) * height + (height - 1 - Math.floor(i / width))],
  },
  {
    title: 'neighbours after a test of the border',
    readCell(field, i, width, height) {
      const [x, y] = [i % width, Math.floor(i / width)];
      if (x === 0 || y === 0 || x === width - 1 || y === height - 1) return 0;
      return field[i - width - 1] ^ field[i + width + 1];
    },
  },
  {
    title: 'neighbours in conditional expressions',
    readCell(field, i, width, height) {
      const row = Math.floor(i / width);
      return (
        (i - row * width < width - 1 ? field[i + 1] : 0) ^
        (row > 0 && row + 1 < height ? field[i - width] : 0)
      );
    },
  },
  {
    title: 'neighbours in three dimensions',
    readCell(field, i, width, height) {
      const rows = height >> 2;
      const [x, y, z] = [i % width, Math.floor(i / width) % rows, Math.floor(i / (width * rows))];
      if (x < 1 || y < 1 || z < 1 || x >= width - 1 || y >= rows - 1 || z >= 3) return 0;
      return field[((z - 1) * rows + y + 1) * width + x - 1];
    },
  },
  {
    title: 'a clamp, of which one side is needed',
    readCell: (field, i, width) => field[clampValue((i % width) - 1, 0, width - 1)],
    absent: ['min'],
  },
  {
    title: 'a wrap',
    readCell: (field, i, width, height) => field[(i + width * height - 2) % (width * height)],
    absent: ['rem'],
  },
  {
    title: 'a wrap in a conditional expression',
    readCell: (field, i, width, height) => field[i === width * height - 1 ? 0 : i + 1],
  },
  {
    title: 'an inner loop over a clamped window',
    readCell(field, i, width, height) {
      let bits = 0;
      for (let dy = -width; dy <= width; dy++)
        bits ^= field[clampValue(Math.floor(i / width) + dy, 0, height - 1) * width];
      return bits;
    },
  },
  {
    title: 'an inner loop with a stride',
    readCell(field, i, width) {
      let bits = 0;
      for (let j = 0; j < width; j += 3) bits ^= field[Math.floor(i / width) * width + j + 2];
      return bits;
    },
  },
  {
    title: 'a binary search',
    readCell(field, i, width, height) {
      let [low, high] = [0, width * height];
      while (low < high) {
        const middle = low + ((high - low) >> 1);
        if (field[middle] < i) low = middle + 1;
        else high = middle;
      }
      return low;
    },
  },
  {
    title: 'a merge with two cursors',
    readCell(field, i, width, height) {
      let [left, right] = [i % width, 0];
      while (left < width && right < height) {
        if (field[left] < field[right]) left++;
        else right++;
      }
      return left - right;
    },
  },
  {
    title: 'an access that an argument disables',
    readCell: (field, i, width, height) => (width > height ? field[i + field.length - width] : field[i]),
  },
  {
    title: 'an atomic whose result is unused',
    readCell(field, i, width) {
      relaxed.or(field, i % width, 0);
      return i;
    },
  },
  {
    title: 'an aligned vector',
    readCell: (field, i, width) => loadVector(field, Math.floor(i / width) * width + 4, 4)[3],
    absent: ['eq'],
  },
];

/** Makes every fallback loop of `kernel` fail, and returns the instructions of the loops that remain. */
function disableFallbacks({ body }) {
  const instructions = flattenInstructions(body);
  for (const loop of instructions.filter(({ isFallback }) => isFallback)) {
    const check = flattenInstructions(loop.body).find(({ kind }) => kind === 'check');
    loop.body = [
      {
        ...check,
        args: [
          { type: 'bool', constant: false },
          ...check.args.slice(1).map(({ type }) => ({ type, constant: 0n })),
        ],
      },
    ];
  }
  return flattenInstructions(instructions.find(({ kind }) => kind === 'loop').body);
}

test.each(CASES)('$title needs no check in the loop', async ({ readCell, absent = [] }) => {
  const readCells = kernel((field: Int32Array, output: Int32Array, width: i32, height: i32) => {
    for (const i of grid.range(width * height)) output[i] = readCell(field, i, width, height);
  }).with(LAUNCH_CONFIG);
  const field = Int32Array.from({ length: WIDTH * HEIGHT }, (_, i) => i * i);
  const args = [field, new Int32Array(field.length), WIDTH, HEIGHT];
  let names;
  observeStages(
    ({ stage, kernel }) => {
      if (stage === 'version-loops') names = disableFallbacks(kernel).map(({ kind, op }) => op ?? kind);
    },
    readCells,
    args,
  );
  expect(names).toContain('store');
  expect(names.filter((name) => name === 'check' || absent.includes(name))).toEqual([]);
  const expected = [field, new Int32Array(field.length), WIDTH, HEIGHT];
  await readCells.with({ checks: false }).run(...expected);
  await readCells.run(...args);
  expect(args).toEqual(expected);
});

test.each([0, 1, 2])('a loop of vector accesses copies arrays that start at element %i', async (start) => {
  const copyVectors = kernel((input: Int32Array, output: Int32Array, first: i32) => {
    const source = input.subarray(first);
    for (let i = 4 * grid.rank; i < output.length; i += 4 * grid.size)
      storeVector(output, i, loadVector(source, i, 4));
  }).with(LAUNCH_CONFIG);
  const [input, output] = [Int32Array.from({ length: 1200 + start }, (_, i) => i), new Int32Array(1200)];
  await copyVectors.run(input, output, start);
  expect(output).toEqual(input.slice(start));
  await expect(copyVectors.run(input, output, start + 1)).rejects.toMatchObject({
    kind: 'bounds',
    values: { index: 1196 },
  });
});

test('a fallback loop does not raise the register count, unless the caller chooses the block size', () => {
  const transposeField = kernel((input: Int32Array, output: Int32Array, width: i32, height: i32) => {
    for (const i of grid.range(width * height))
      output[(i % width) * height + Math.floor(i / width)] = input[i];
  });
  const args = [new Int32Array(4), new Int32Array(4), 2, 2];
  expect(transposeField.ptx(...args)).toContain('.maxnreg 32');
  expect(transposeField.with(LAUNCH_CONFIG).ptx(...args)).not.toContain('.maxnreg');
});

test('a count of iterations needs no overflow check, but a sum does', () => {
  const countChecks = (getIncrement) => {
    const tallyElements = kernel((values: Int32Array, output: Int32Array) => {
      let tally = 0;
      for (const i of grid.range(output.length)) if (values[i] > 0) tally += getIncrement(values[i]);
      output[0] = tally;
    }).with(LAUNCH_CONFIG);
    let checks;
    const listChecks = ({ stage, kernel }) => {
      if (stage === 'version-loops') checks = disableFallbacks(kernel).filter(({ kind }) => kind === 'check');
    };
    observeStages(listChecks, tallyElements, [new Int32Array(1), new Int32Array(1)]);
    return checks.length;
  };
  const increments = [() => 1, (value) => (value > 5 ? 1 : -1), (value) => value];
  expect(increments.map(countChecks)).toEqual([0, 0, 1]);
});

test.each([
  { first: 0, step: 0, end: 4 },
  { first: 3, step: -1, end: 4 },
  { first: -20, step: 1, end: -1 },
])('a loop with an unsigned test runs from $first in steps of $step', async (bounds) => {
  const countIterations = ({ first, step, end }: { first: i32; step: i32; end: i32 }) => {
    let count = 0;
    for (let i = first; i >>> 0 < end >>> 0; i += step) if (++count > 300) break;
    for (let i = first; i >>> 0 < end >>> 0; i++) count++;
    for (let i = first; i >>> 0 < (end & 7); i += step) if (++count > 700) break;
    for (let i = 0; i < end; i += 2 * step) {
      if (step < 1) break;
      count++;
    }
    return count;
  };
  const counting = kernel(countIterations).with({ blocks: 1, threadsPerBlock: 1, timeoutMs: 20_000 });
  expect(await counting.run(bounds)).toBe(countIterations(bounds));
});

test('a load does not start before the check that keeps its index in bounds', async () => {
  const gatherTwice = kernel((indices: Int32Array, a: Int32Array, b: Int32Array, output: Int32Array) => {
    let [bits, previous] = [0, 0];
    for (let i = 0; i < output.length; i++) {
      const j = indices[i];
      bits ^= b[Math.min(previous, b.length - 1)] ^ a[a[j]] ^ b[(j >> 1) % 7];
      previous = j >> 1;
    }
    return bits;
  }).with({ blocks: 1, threadsPerBlock: 1 });
  const [indices, ...others] = Array.from({ length: 4 }, () => new Int32Array(16));
  indices[1] = -2e9;
  await expect(gatherTwice.run(indices, ...others)).rejects.toMatchObject({
    kind: 'bounds',
    values: { j: -2e9 },
  });
});

test('a count overflows in a loop that counts down to an unsigned test', async () => {
  const countZeros = kernel((values: Int32Array) => {
    let count = 2 ** 31 - 3;
    for (let i = values.length - 1; i >>> 0 < values.length; i--) if (values[i] === 0) count++;
    return count;
  }).with({ blocks: 1, threadsPerBlock: 1 });
  await expect(countZeros.run(new Int32Array(8))).rejects.toMatchObject({ kind: 'overflow' });
});

test('a walk overflows in the iteration that passes the limit, in either direction', async () => {
  const walkSteps = kernel((steps: Int32Array, start: i32) => {
    let position = start;
    for (const step of steps) position += step > 0 ? 1 : -1;
    return position;
  }).with({ blocks: 1, threadsPerBlock: 1 });
  const [ascent, descent] = [new Int32Array(8).fill(1), new Int32Array(8)];
  expect(await walkSteps.run(ascent, 2 ** 31 - 9)).toBe(2 ** 31 - 1);
  expect(await walkSteps.run(descent, 8 - 2 ** 31)).toBe(-(2 ** 31));
  await expect(walkSteps.run(ascent, 2 ** 31 - 8)).rejects.toMatchObject({ kind: 'overflow' });
  await expect(walkSteps.run(descent, 7 - 2 ** 31)).rejects.toMatchObject({ kind: 'overflow' });
});
