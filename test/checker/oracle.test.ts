// Runs random kernels, and replays each execution in the oracle, access by access.
// WARPSTEP_PROGRAMS and WARPSTEP_SEED set the number of kernels and the first seed.
import { afterAll, expect, test, vi } from 'vitest';
import { STALE_VALUE } from '../../src/sim/memory-model/stale-values.js';
import { Instrumentation } from '../../src/sim/detectors/instrumentation.js';
import { Choices } from '../property/choices.js';
import { runPtx } from '../sim/harness.js';
import { Oracle } from './oracle.js';
import {
  BLOCKS,
  PROLOGUE,
  formatKernelBody,
  generateOperations,
  THREADS,
  type Operation,
} from './random-kernels.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const programs = Number(process.env.WARPSTEP_PROGRAMS ?? 60);

let execution: { index: number; staleValue?: number }[] = [];
for (const method of [
  'recordWeakLoad',
  'recordStrongLoad',
  'recordWeakStore',
  'recordStrongWrite',
] as const) {
  const original = Instrumentation.prototype[method];
  vi.spyOn(Instrumentation.prototype, method).mockImplementation(function (this: Instrumentation, ...args) {
    const event = { index: args[2].instruction.location.line - 1, staleValue: undefined };
    execution.push(event);
    const staleValue = STALE_VALUE;
    // A load that races throws, but only after it has stored its stale value here.
    staleValue.setInt32(0, -1, true);
    try {
      return original.apply(this, args);
    } finally {
      if (staleValue.getInt32(0, true) !== -1) event.staleValue = staleValue.getInt32(0, true);
    }
  });
}
afterAll(() => vi.restoreAllMocks());

/** Returns the first race of the detector and of the oracle, as the index of its later operation, or -1. */
async function compareWithOracle(operations: Operation[], seed: number | undefined) {
  execution = [];
  const { fault } = await runPtx(formatKernelBody(operations), {
    blocks: BLOCKS,
    threads: THREADS,
    checksRaces: true,
    seed,
  });
  const [earlier, later = -1] = fault?.accesses.map(({ position }) => position.line - 1) ?? [];
  const oracle = new Oracle(operations);
  const first = execution.find(
    ({ index, staleValue }) => (oracle.executeAccess(index, staleValue), oracle.racingAccesses.length > 0),
  );
  return { kind: fault?.kind, earlier, later, oracle, expected: first?.index ?? -1 };
}

test('the detector finds the race that the oracle finds first, and no other', { timeout: 0 }, async () => {
  const seen = { races: 0, missed: 0, ordered: 0 };
  for (let seed = firstSeed; seed < firstSeed + programs; seed++) {
    const operations = [...PROLOGUE, ...generateOperations(new Choices(seed))];
    // Removing each racing access in turn leaves a kernel whose remaining accesses are minimally ordered.
    for (;;) {
      const { kind, earlier, later, oracle, expected } = await compareWithOracle(
        operations,
        seed % 2 ? seed : undefined,
      );
      const order = execution.map(
        ({ index, staleValue }) => `${index}${staleValue === undefined ? '' : `=${staleValue}`}`,
      );
      const context = `seed ${seed}, in the order ${order.join(' ')}:\n${operations.map((item, index) => `${index} ${Object.values(item).join(' ')}`).join('\n')}\n`;
      if (expected < 0) {
        expect(kind, context).toBeUndefined();
        seen.ordered += oracle.ordered;
        break;
      }
      if (later !== expected && oracle.mayBeMissed) seen.missed++;
      else
        expect([kind, later, oracle.racingAccesses], context).toEqual([
          'race',
          expected,
          expect.arrayContaining([earlier]),
        ]);
      seen.races++;
      operations.splice(expected, 1);
    }
  }
  expect(seen.races).toBeGreaterThan(2 * programs);
  expect(seen.missed).toBeLessThan(seen.races / 100);
  expect(seen.ordered).toBeGreaterThan(5 * programs);
});
