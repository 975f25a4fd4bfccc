// Compares each instruction form on the simulator with a GPU: directly if there is one, and otherwise with gpu-results.json.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { listEmitterNames } from '../../src/sim/internal.js';
import { device, isOnGpu } from '../helpers.js';
import { runBatch } from './batch.js';
import { findDifferences } from './comparison.js';
import { FORM_BATCHES, FORMS } from './forms.js';
import { compareWithEntry, GPU_RESULTS_URL, RECORDED_CASE_COUNT } from './gpu-results.js';

/** Enough test cases to include every pair of edge values. */
const LIVE_CASE_COUNT = 2048;
const entries = JSON.parse(readFileSync(GPU_RESULTS_URL, 'utf8')).results;
const batches = FORM_BATCHES.map((forms) => [forms[0].name, forms.at(-1).name, forms]);

test.runIf(isOnGpu && device.limits.computeCapability >= 90).each(batches)(
  "%s to %s give this GPU's results",
  async (_firstName, _lastName, forms) => {
    const [gpuResults, simulatedResults] = await Promise.all(
      [device, openDevice('sim')].map((target) => runBatch(target, forms, LIVE_CASE_COUNT)),
    );
    expect(
      forms.flatMap((form, index) =>
        findDifferences(form, gpuResults[index], simulatedResults[index]).slice(0, 3),
      ),
    ).toEqual([]);
  },
);

test.skipIf(isOnGpu).each(batches)(
  '%s to %s give the recorded GPU results',
  async (_firstName, _lastName, forms) => {
    const simulatedResults = await runBatch(device, forms, RECORDED_CASE_COUNT);
    expect(
      forms.flatMap((form, index) =>
        compareWithEntry(form, entries[form.name], simulatedResults[index]).slice(0, 3),
      ),
    ).toEqual([]);
  },
);

test('the simulator still defines each form that has recorded GPU results, under a unique name', () => {
  expect(FORMS.map(({ name }) => String(name)).sort()).toEqual(Object.keys(entries).sort());
});

test('each instruction with its own emitter has a form, except those that test/nvcc covers', () => {
  const tokens = new Set(FORMS.flatMap(({ text }) => text.split(/[\s.;]/)));
  expect(listEmitterNames().filter((name) => !tokens.has(name))).toEqual(['trap', 'call']);
});
