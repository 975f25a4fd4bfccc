// Versioned loops compute what JavaScript computes, and fail at the index at which JavaScript first leaves an array.
import { expect, onTestFinished, test } from 'vitest';
import { flattenInstructions, stageChannel } from '../../dist/internal.js';
import { compareProgram } from './compare.js';
import { generateIndexLoop } from './index-loops.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const programCount = Number(process.env.WARPSTEP_PROGRAMS ?? 30);
/** The minimum program count for which the generator's statistics are checked. */
const SAMPLE_SIZE = 30;

test('generated index loops agree with JavaScript', { timeout: 60_000 + programCount * 5_000 }, async () => {
  const counts = { versioned: 0, merged: 0, predicated: 0 };
  let previousExitCount = 0;
  const countTransformations = ({ stage, kernel }) => {
    const instructions = flattenInstructions(kernel.body);
    const exitCount = instructions.filter(({ kind }) => kind === 'if').length;
    if (stage === 'version-loops' && instructions.some((each) => each.isFallback)) counts.versioned++;
    if (stage === 'merge-exit-tests' && exitCount < previousExitCount) counts.merged++;
    if (
      stage === 'batch-loads' &&
      instructions.some((each) => each.isUnrolled && each.body.some(({ onlyIf }) => onlyIf))
    )
      counts.predicated++;
    previousExitCount = exitCount;
  };
  stageChannel.subscribe(countTransformations);
  onTestFinished(() => stageChannel.unsubscribe(countTransformations));
  const outcomes = [];
  for (let seed = firstSeed; seed < firstSeed + programCount; seed++)
    outcomes.push(...(await compareProgram(generateIndexLoop(seed))));
  if (programCount < SAMPLE_SIZE) return;
  const getShare = (outcome) => outcomes.filter((each) => each === outcome).length / outcomes.length;
  expect(counts.versioned).toBeGreaterThan(programCount);
  expect(Math.min(counts.merged, counts.predicated), JSON.stringify(counts)).toBeGreaterThan(0);
  expect(getShare('finished')).toBeGreaterThan(0.4);
  expect(getShare('bounds')).toBeGreaterThan(0.1);
});
