// Defines the tests of a corpus entry. A `// @name` comment marks each line that the buggy kernel's report must name.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { KernelError, openDevice } from 'warpstep';
import { device, isOnGpu, createRange } from '../helpers.js';
import { LENGTH } from './cases.js';

const SEEDS = [undefined, 1, 2, 3];
/** The seeds that `warpstep check` tries by default. */
const ALL_SEEDS = createRange(20).map((index) => index + 1);
const GPU_RUN_COUNT = 20;

/** Each simulator parses the whole module, so the tests share instances. */
const simulators = {};
const getSimulator = (seed, residentBlocks) =>
  (simulators[`${seed} ${residentBlocks}`] ??= openDevice('sim', { seed, residentBlocks }));

async function runAndRead(kernel, options) {
  const [data, flags, out] = createRange(3).map(() => new Int32Array(LENGTH));
  await kernel.with(options).run(data, flags, out);
  return [...out];
}

function findMarkedLines(file, name) {
  const lines = readFileSync(file, 'utf8').split('\n');
  return new Set(
    lines.flatMap((line, index) => (line.endsWith(`// @${name}`) ? [`${file}:${index + 1}`] : [])),
  );
}

function getReportedLines(error) {
  const locations = (error.accesses.length > 0 ? error.accesses : [error]).map(
    ({ file, line }) => `${file}:${line}`,
  );
  return new Set(locations);
}

/** Returns the first error that `getOutcome` gives under `ALL_SEEDS`, in an array that is empty if there is none. */
async function findFirstError(getOutcome) {
  for (const seed of ALL_SEEDS) {
    // A new simulator makes the schedule independent of which tests have used the seed before.
    const outcome = await getOutcome(openDevice('sim', { seed }));
    if (outcome instanceof Error) return [outcome];
  }
  return [];
}

async function expectCorrectOutput(kernel, { blocks, threadsPerBlock, residentBlocks, fixedLaunch, out }) {
  const devices = isOnGpu
    ? createRange(GPU_RUN_COUNT).map(() => device)
    : [undefined, ...ALL_SEEDS].map((seed) => getSimulator(seed, residentBlocks));
  for (const device of devices) {
    const output = await runAndRead(kernel, { blocks, threadsPerBlock, ...fixedLaunch, device });
    expect(output).toEqual(createRange(LENGTH).map((index) => out[index] ?? 0));
  }
}

export function defineRaceFreeTest(name, launch, createKernel) {
  test(`${name} passes`, () => expectCorrectOutput(createKernel(), launch));
}

/**
 * Defines the tests of `pair`. `createKernel(fixed)` returns the fixed kernel if `fixed` is true, and otherwise the
 * buggy one.
 */
export function definePairTests(name, pair, createKernel) {
  const { blocks, threadsPerBlock, residentBlocks, kind, diagnosis, raceLocation, isScheduleDependent } =
    pair;

  describe(name, () => {
    test.skipIf(isOnGpu)(`is reported as ${kind}`, async () => {
      const buggyKernel = createKernel(false);
      const getOutcome = (device) =>
        runAndRead(buggyKernel, { blocks, threadsPerBlock, device }).catch((error) => error);
      // The seeds run concurrently, so that the grace periods before their deadlock reports overlap.
      const errors = isScheduleDependent
        ? await findFirstError(getOutcome)
        : await Promise.all(SEEDS.map((seed) => getOutcome(getSimulator(seed, residentBlocks))));
      expect(errors).not.toEqual([]);
      for (const error of errors) {
        expect(error).toBeInstanceOf(KernelError);
        expect(error.kind, error.message).toBe(kind);
        expect(getReportedLines(error), error.message).toEqual(findMarkedLines(error.file, name));
        if (raceLocation) expect(error.values.array).toBe(raceLocation[0]);
        if (raceLocation?.[1] !== undefined) expect(error.values.index).toBe(raceLocation[1]);
        if (pair.staleElement) expect(error.message).toContain(`read a stale value of ${pair.staleElement}`);
        expect(error.message.split('\n')[0]).toMatch(diagnosis);
      }
    });

    test('passes once it is fixed', () => expectCorrectOutput(createKernel(true), pair));
  });
}
