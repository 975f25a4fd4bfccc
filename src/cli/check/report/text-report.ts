// Formats findings and the verdict for a terminal.
import { formatCount, type FindingRecord } from '../../../internal.js';
import { formatSuppression } from './finding-policy.js';
import type { Failed, Passed, Verdict } from './verdict.js';

function listUncheckedWork({ uncheckedKernels, launches }: Passed | Failed): string | undefined {
  if (uncheckedKernels.length === 0) return undefined;
  if (!launches)
    return `Not checked for races, having checks: false or being traced: ${uncheckedKernels.join(', ')}.`;
  const kernels = uncheckedKernels.map((name) => {
    const counts = launches.find((each) => each.name === name);
    return counts ? `${name} (${counts.unchecked} of ${counts.checked + counts.unchecked})` : name;
  });
  return `Launches that ran without checks: ${kernels.join(', ')}.`;
}

function countFindings({ findings, suppressed }: Passed | Failed): string | undefined {
  const { error = [], warning = [] } = Object.groupBy(findings, ({ severity }) => severity);
  if (error.length <= 1 && warning.length + suppressed.length === 0) return undefined;
  return `Found ${formatCount(error.length, 'error')} and ${formatCount(warning.length, 'warning')}${suppressed.length > 0 ? `, and suppressed ${suppressed.length} more` : ''}.`;
}

export class TextReport {
  readonly #namesPrograms: boolean;
  readonly #printedIds = new Set<string>();

  /** With `namesPrograms`, each finding says which executable had it. */
  constructor(namesPrograms: boolean) {
    this.#namesPrograms = namesPrograms;
  }

  /** Returns the report of `finding`, unless an earlier call has. */
  formatNewFinding(finding: FindingRecord): string | undefined {
    const { id, severity, message, program } = finding;
    if (this.#printedIds.has(id)) return undefined;
    this.#printedIds.add(id);
    const origin = this.#namesPrograms ? `\n  program: ${program}` : '';
    return `${severity === 'warning' ? 'warning: ' : ''}${message}${origin}\n  suppression: ${formatSuppression(finding)}`;
  }

  formatVerdict(verdict: Verdict): string {
    const findings = verdict.findings?.map((finding) => this.formatNewFinding(finding)) ?? [];
    if (verdict.status === 'error') return joinText('\n\n', [...findings, `error: ${verdict.message}`]);
    const { seeds, kernels, output } = verdict;
    const notes = [countFindings(verdict), listUncheckedWork(verdict)];
    if (verdict.status === 'failed') {
      const { failure, seed, reproduce, wasStopped } = verdict;
      const isFinding = 'id' in failure;
      return joinText('\n\n', [
        output.trimEnd(),
        ...findings,
        !isFinding && failure.message,
        joinText('\n', [
          ...notes,
          wasStopped && isFinding && 'The run was stopped before its end, so it may have more findings.',
          `Seed ${seed} failed (${failure.kind}). To run it again:\n  ${reproduce}`,
        ]),
      ]);
    }
    const { dismissed } = verdict;
    return joinText('\n', [
      dismissed &&
        `This is found only in optimized code, where nvcc adds reads that the source does not make. It does not count, since a build with -G passes:\n\n${dismissed.message}\n`,
      seeds === 1 && output.trimEnd(),
      ...findings.map((text) => text && `${text}\n`),
      kernels.length > 0
        ? `No failure was found under ${formatCount(seeds, 'seed')} in: ${kernels.join(', ')}.`
        : 'No failure was found. No kernel was launched.',
      ...notes,
    ]);
  }
}

function joinText(separator: string, parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}
