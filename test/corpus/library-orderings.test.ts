// Every ordering in src/lang is necessary: with any one of them weakened, some use of the library fails.
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { KernelError, openDevice } from 'warpstep';
import { isOnGpu, createRange } from '../helpers.js';
import { createUses } from './library-uses.js';
import { applyMutant, collectMutants, SITES } from './mutants.js';

const SEEDS = [undefined, ...createRange(12)];

/** The equivalent mutants, and the sites that no use reaches, each with the reason. */
const EXPECTED_SURVIVORS = {
  'sync/lock.ts runAndUnlock: atomic.add, release only':
    'Unlocking only needs to release, but an atomic update also acquires.',
  'sync/lock.ts tryWithLock: atomic.compareExchange, acquire only':
    'Likewise, locking only needs to acquire.',
  'prelude/probes.ts measureBranch: warp.sync': 'It starts the lanes together, for a measurement.',
  'prelude/probes.ts measureBranch: warp.sync 2': 'It waits for all lanes, for a measurement.',
  'prelude/probes.ts measureBarriers: block.sync': 'It is the operation that is measured.',
  'prelude/probes.ts measureBarriers: grid.sync': 'It is the operation that is measured.',
  'intrinsics/trace.ts beginWarp: emitBarrier':
    'Only traced kernels have it, and those are not checked for races.',
};

const getSite = (survivor) => survivor.split(', ')[0];

vi.stubEnv('WARPSTEP_LIBRARY_LINES', '1');
// Mutants are not worth assembling.
vi.stubEnv('WARPSTEP_KEEP_PTX', '');

/** Maps each site to its weakenings, and each of those to the names of the uses that it changes. */
const mutants = new Map([...SITES.values()].map((site) => [site, new Map()]));

async function isKilled(mutant, useNames) {
  using _mutation = applyMutant(mutant);
  const uses = createUses();
  for (const seed of SEEDS) {
    for (const name of useNames) {
      const error = await uses[name](openDevice('sim', { seed })).then(
        () => undefined,
        (thrown) => thrown,
      );
      if (error instanceof KernelError || error?.name === 'AssertionError') return true;
      // PTX that fails to load would prove nothing.
      if (error) throw error;
    }
  }
  return false;
}

describe.skipIf(isOnGpu)('the library', () => {
  const uses = createUses();

  beforeAll(async () => {
    for (const [name, runUse] of Object.entries(uses)) {
      using _collection = collectMutants(({ site, weakening }) =>
        mutants.get(site).getOrInsert(weakening, new Set()).add(name),
      );
      await runUse(openDevice('sim'));
    }
  }, 60_000);

  test.each(Object.keys(uses))('passes without a mutation: %s', async (name) => {
    for (const seed of SEEDS) await uses[name](openDevice('sim', { seed }));
  });

  test('has the site of every expected survivor', () => {
    expect([...mutants.keys()]).toEqual(expect.arrayContaining(Object.keys(EXPECTED_SURVIVORS).map(getSite)));
  });

  test.each([...mutants.keys()])('needs %s', async (site) => {
    const survivors = mutants.get(site).size === 0 ? [site] : [];
    for (const [weakening, useNames] of mutants.get(site))
      if (!(await isKilled({ site, weakening }, useNames))) survivors.push(`${site}, ${weakening}`);
    expect(survivors).toEqual(
      Object.keys(EXPECTED_SURVIVORS).filter((survivor) => getSite(survivor) === site),
    );
  });
});
