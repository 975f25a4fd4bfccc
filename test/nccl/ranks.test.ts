// The real NCCL, with several ranks on one GPU.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isOnGpu } from '../helpers.js';
import { MISMATCHED_CALLS } from './collectives.js';
import { runRanks } from './ranks.js';

const PROGRAM = join(import.meta.dirname, 'rank-program.ts');

describe.runIf(isOnGpu).concurrent.each([2, 3])('%d ranks', (size) => {
  test('compute every collective', async () => {
    const outcomes = await runRanks(size, PROGRAM, 'collectives');
    expect(outcomes.map(({ stdout, stderr, code }) => [stderr, stdout, code])).toEqual(
      Array(size).fill(['', 'done\n', undefined]),
    );
  });

  test('reject, and then exit, when one is killed', async () => {
    const outcomes = await runRanks(size, PROGRAM, 'kill');
    for (const { stdout, stderr, signal } of outcomes.toSpliced(1, 1)) {
      expect([stderr, signal]).toEqual(['', undefined]);
      expect(stdout).toMatch(/^(NCCL failed|allReduce did not complete).*\npoisoned\ndone\n$/);
    }
  });
});

test.runIf(isOnGpu).concurrent.each(Object.keys(MISMATCHED_CALLS))(
  'ranks whose calls differ in their %s reject',
  async (scenario) => {
    const [{ stdout }] = await runRanks(2, PROGRAM, scenario);
    expect(stdout).toBe(
      `The ranks' calls differ: ${MISMATCHED_CALLS[scenario].signatures} on rank 1.\ndone\n`,
    );
  },
);
