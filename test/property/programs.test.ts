// Generated programs compute what JavaScript computes, or fail for a reason that JavaScript's run confirms.
// Program k has the seed WARPSTEP_SEED + k, so runs of 1000 programs from seeds 0, 1000 and 2000 are
// disjoint.
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDevice } from 'warpstep';
import { compareProgram } from './compare.js';
import { generateProgram, ROW_COUNT } from './program.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const programCount = Number(process.env.WARPSTEP_PROGRAMS ?? 64);
/** The number of programs that keep their PTX, two files each, for the ptxas test. */
const ASSEMBLED_PROGRAMS = 40;
/** The minimum program count for which the generator's statistics are checked. */
const SAMPLE_SIZE = 50;
const MAX_REPORTED = 3;

test(
  'generated programs agree with JavaScript, with and without checks, and on both devices',
  { timeout: 60_000 + programCount * 5_000 },
  async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const rows = { finished: 0, bounds: 0, overflow: 0, rejected: 0 };
    const programs = { 'every row': 0, 'most rows': 0, 'few rows': 0 };
    const differing = new Map<number, string>();
    for (let seed = firstSeed; seed < firstSeed + programCount; seed++) {
      if (seed === firstSeed + ASSEMBLED_PROGRAMS) vi.stubEnv('WARPSTEP_KEEP_PTX', '');
      try {
        const outcomes = await compareProgram(generateProgram(seed));
        for (const outcome of outcomes) rows[outcome]++;
        const finished = outcomes.filter((outcome) => outcome === 'finished').length;
        programs[
          finished === ROW_COUNT ? 'every row' : finished > ROW_COUNT / 2 ? 'most rows' : 'few rows'
        ]++;
      } catch (error) {
        differing.set(seed, (error as Error).message);
      }
    }
    const formatCounts = (counts: object) =>
      Object.entries(counts)
        .map(([name, count]) => `${name} ${count}`)
        .join(', ');
    process.stdout.write(
      `${programCount} programs from seed ${firstSeed} on ${openDevice().kind}: ${differing.size} differ.\n` +
        `Programs that ran to the end on: ${formatCounts(programs)}.\nRows: ${formatCounts(rows)}.\n`,
    );
    const reports = [...differing.values()].slice(0, MAX_REPORTED).join('\n\n');
    expect([...differing.keys()], reports).toEqual([]);
    if (programCount < SAMPLE_SIZE) return;
    expect(programs['few rows'] / programCount).toBeLessThan(0.45);
    expect(rows.finished / (programCount * ROW_COUNT)).toBeGreaterThan(0.55);
    expect(rows.rejected / (programCount * ROW_COUNT)).toBeLessThan(0.05);
    expect(Math.min(rows.bounds, rows.overflow)).toBeGreaterThan(0);
  },
);
