// The versions of generated kernels for large launches compute what JavaScript computes, on overlapping and misaligned
// arrays, and a failure names a thread to which the range gives the failing index.
import { expect, onTestFinished, test } from 'vitest';
import { KernelError } from 'warpstep';
import { flattenInstructions, stageChannel } from '../../../dist/internal.js';
import { device } from '../../helpers.js';
import { loadModule } from '../../language/load.js';
import { Choices } from '../choices.js';
import { runInJavaScript } from './javascript.js';
import { generateArguments, generateProgram, generateRounds, ROUND_COUNT } from './program.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const programCount = Number(process.env.WARPSTEP_PROGRAMS ?? 12);
const CALLS_PER_PROGRAM = 6;

function loadKernel({ body: round, parameters, launchConfig, swappedNames }) {
  const body = swappedNames
    ? `for (let round = 0; round < ${ROUND_COUNT}; round++) {\n${round}\n[${swappedNames}] = [${swappedNames.toReversed()}];\ngrid.sync();\n}`
    : round;
  const declarations = Object.entries<string>(parameters).map(([name, type]) => `${name}: ${type}`);
  const source = `import { assert, grid, i32, kernel, relaxed } from 'warpstep';
export const generated = kernel((${declarations.join(', ')}, n: i32, failingIndex: i32) => {\n${body}\n});`;
  return loadModule(source).generated.with(launchConfig);
}

/** Returns a buffer for each owner of `views`, with elements past the last view that the kernel must leave unchanged. */
function createBuffers({ parameters }, views, seed) {
  const lengths = new Map();
  for (const { owner, offset, length } of Object.values(views))
    lengths.set(owner, Math.max(lengths.get(owner) ?? 0, offset + length + 16));
  const createBuffer = ([owner, length], bufferIndex) => {
    const convert = parameters[owner].startsWith('Big') ? BigInt : Number;
    const getElement = (_, index) =>
      convert((Math.imul(index + seed + 999 * bufferIndex, 0x9e3779b1) >>> 24) - 50);
    return [owner, globalThis[parameters[owner]].from({ length }, getElement)];
  };
  return Object.fromEntries([...lengths].map(createBuffer));
}

/** Runs the rounds of `program` in JavaScript, up to the first that has a failure or a race. */
function runRounds(program, call, buffers) {
  const { swappedNames } = program;
  const views = { ...call.views };
  for (let round = 1; ; round++) {
    const reference = runInJavaScript(program, { ...call, views }, buffers);
    if (!swappedNames || round === ROUND_COUNT || reference.hasRace || reference.failingRanks.size > 0)
      return reference;
    const [first, second] = swappedNames;
    if (first) [views[first], views[second]] = [views[second], views[first]];
  }
}

/** Returns the kernel's manifest, or undefined if the call has a race and so no single expected result. */
async function compareCall(generated, program, call, seed) {
  const buffers = createBuffers(program, call.views, seed);
  const expected = structuredClone(buffers);
  const { failingRanks, hasRace } = runRounds(program, call, expected);
  if (hasRace) return undefined;
  using stack = new DisposableStack();
  const arrays = Object.fromEntries(
    Object.entries(buffers).map(([owner, data]) => [owner, stack.use(device.array(data))]),
  );
  const views = Object.values(call.views).map(({ owner, offset, length }) =>
    arrays[owner].subarray(offset, offset + length),
  );
  const args = [...views, call.n, call.failingIndex];
  const description = `seed ${seed}\n${JSON.stringify({ ...program, body: undefined, ...call })}\n${program.body}`;
  const error = await generated.run(...args).catch((caught) => caught);
  if (failingRanks.size > 0) {
    expect(error, description).toBeInstanceOf(KernelError);
    expect([...failingRanks], description).toContain(error.block * program.blockSize + error.thread);
  } else {
    expect(error, description).toBeUndefined();
    for (const [owner, array] of Object.entries(arrays)) {
      const actual = await array.read();
      const firstDifference = actual.findIndex(
        (element, index) => !Object.is(element, expected[owner][index]),
      );
      expect(firstDifference, `${owner} differs, ${description}`).toBe(-1);
    }
  }
  return generated.manifest(...args);
}

test('generated range loops agree with JavaScript', { timeout: 60_000 + programCount * 2000 }, async () => {
  const counts = { vectorized: 0, aggregated: 0, unrolled: 0 };
  for (let seed = firstSeed; seed < firstSeed + programCount; seed++) {
    const choose = new Choices(seed);
    const program = generateProgram(choose, seed % 3 === 0);
    const generated = loadKernel(program);
    for (let callIndex = 0; callIndex < CALLS_PER_PROGRAM; callIndex++) {
      const manifest = await compareCall(generated, program, generateArguments(choose, program), seed);
      const { vectorLength, aggregatesAtomics, minLength } = manifest?.largeLaunch ?? {};
      if (vectorLength) counts.vectorized++;
      if (aggregatesAtomics) counts.aggregated++;
      if (minLength && !vectorLength && !aggregatesAtomics) counts.unrolled++;
    }
  }
  process.stdout.write(`Calls of ${programCount} range programs: ${JSON.stringify(counts)}.\n`);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(0);
});

test(
  'generated ranges between grid barriers agree with JavaScript',
  { timeout: 60_000 + programCount * 2000 },
  async () => {
    const counts = { unswitched: 0, pinned: 0 };
    const countTransformations = ({ stage, kernel }) => {
      const ranges =
        stage === 'batch-loads' ? flattenInstructions(kernel.body).filter((each) => each.isUnswitched) : [];
      if (ranges.length > 0) counts.unswitched++;
      if (ranges.some(({ body }) => body.some(({ site }) => site?.message.value?.startsWith('Internal'))))
        counts.pinned++;
    };
    stageChannel.subscribe(countTransformations);
    onTestFinished(() => stageChannel.unsubscribe(countTransformations));
    for (let seed = firstSeed; seed < firstSeed + programCount / 2; seed++) {
      const choose = new Choices(seed);
      const program = generateRounds(choose);
      const generated = loadKernel(program);
      for (let callIndex = 0; callIndex < CALLS_PER_PROGRAM; callIndex++)
        await compareCall(generated, program, generateArguments(choose, program), seed);
    }
    expect(Math.min(counts.unswitched, counts.pinned), JSON.stringify(counts)).toBeGreaterThan(0);
  },
);
