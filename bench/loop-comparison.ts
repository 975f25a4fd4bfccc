// Compares a Warpstep convergence loop with the CUDA C++ implementations of the same loop.
import type { BaselineResult } from './cuda-baselines.js';
import { createComparison, reportFailure, reportRow, type Row } from './report.js';

export interface LoopAnswer {
  readonly name: string;
  readonly rounds: number;
  readonly output: ArrayBufferView;
}

export type LoopResult = LoopAnswer & Pick<BaselineResult, 'microseconds' | 'tuning'>;

export function formatLaunchConfig(config: {
  blocks: readonly number[];
  threadsPerBlock: readonly number[];
}): string {
  const getVolume = (extent: readonly number[]): number => extent.reduce((product, side) => product * side);
  return `${getVolume(config.blocks)} x ${getVolume(config.threadsPerBlock)}`;
}

function toBytes({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export function hasSameBits(a: ArrayBufferView, b: ArrayBufferView): boolean {
  return toBytes(a).equals(toBytes(b));
}

/**
 * Returns whether `actual` has the round count and bits of `expected`. If not, reports a failure under
 * `label`.
 */
export function checkSameAnswer(label: string, expected: LoopAnswer, actual: LoopAnswer): boolean {
  const sameBits = hasSameBits(actual.output, expected.output);
  if (sameBits && actual.rounds === expected.rounds) return true;
  const rounds = `${actual.rounds} and ${expected.rounds} rounds`;
  reportFailure(
    label,
    `${actual.name} and ${expected.name} took ${rounds}, to ${sameBits ? 'the same' : 'different'} bits`,
  );
  return false;
}

/**
 * Reports the times of `warpstep` and `baselines`, and checks them against `reference` or, without one, each
 * other.
 */
export function reportLoop(
  loop: string,
  input: string,
  warpstep: LoopResult | undefined,
  baselines: readonly LoopResult[],
  reference?: LoopAnswer,
): void {
  const results = warpstep ? [warpstep, ...baselines] : baselines;
  if (results.length === 0) return;
  const expected = reference ?? results[0];
  const agreements = results.map((result) => checkSameAnswer(`${loop}, ${input}`, expected, result));

  const getTimePerRound = (result: LoopResult): number => result.microseconds / result.rounds;
  const times: Row = { input, rounds: expected.rounds };
  const tunings: Row = { input };
  for (const result of results) {
    times[result.name] =
      result === warpstep
        ? getTimePerRound(warpstep)
        : createComparison(getTimePerRound(result), warpstep && getTimePerRound(warpstep));
    tunings[result.name] = result.tuning;
  }
  times.answers = agreements.every(Boolean) ? `${results.length} agree` : 'DIFFER';
  reportRow(`${loop}: device µs per round (ratio to Warpstep)`, times);
  reportRow(`${loop}: blocks x threads`, tunings);
}
