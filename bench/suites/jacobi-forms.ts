// Compares ordinary spellings of a Jacobi step with tuned cooperative groups for the same boundary rule.
import { runBaseline } from '../cuda-baselines.js';
import { JACOBI_FORMS, ROUND_COUNT } from '../kernels/jacobi-forms.js';
import { checkSameAnswer } from '../loop-comparison.js';
import { createComparison, reportRow, tryMeasurement } from '../report.js';
import type { SuiteContext } from '../suite-list.js';
import { createInitialField, timeJacobiKernel } from './jacobi.js';

const SIDES = [256, 512, 1024, 2048, 4096];
const MAX_RATIO = 1.1;

export async function runJacobiFormsSuite({ device }: SuiteContext): Promise<void> {
  for (const n of SIDES) {
    const start = createInitialField(n);
    const baselines = await runBaseline('jacobi-forms', `Jacobi forms, n = ${n}`, [start, n, ROUND_COUNT]);
    for (const [form, { boundary, kernel }] of Object.entries(JACOBI_FORMS)) {
      const label = `Jacobi, ${form}, n = ${n}`;
      const baseline = baselines.find(({ name }) => name === boundary);
      const result = await tryMeasurement(label, () => timeJacobiKernel(device, kernel, start, [n]));
      if (!baseline || !result) continue;
      const [expected, actual] = [baseline, result].map(({ microseconds, rounds }) => microseconds / rounds);
      reportRow('Jacobi forms: device µs per round (ratio to cooperative groups)', {
        n,
        form,
        'cooperative groups': expected,
        Warpstep: createComparison(actual, expected),
        'blocks x threads': result.tuning,
        [`within ${MAX_RATIO}x`]: actual <= MAX_RATIO * expected ? 'yes' : 'no',
        answers: checkSameAnswer(label, baseline, result) ? 'agree' : 'DIFFER',
      });
    }
  }
}
