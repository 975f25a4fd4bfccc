// The result of a check, as `--json` prints it.
import type { FindingRecord, LaunchCounts } from '../../../internal.js';
import { formatCommandLine } from '../command-line.js';
import type { Request } from '../options.js';
import type { Run } from '../seeds.js';
import type { FindingPolicy } from './finding-policy.js';

interface Coverage {
  /** How many seeds were tried, up to the one that failed. */
  readonly seeds: number;
  readonly kernels: readonly string[];
  /** The kernels that had a launch without checks. */
  readonly uncheckedKernels: readonly string[];
  /** For a CUDA program, the launches of each kernel under the last seed. */
  readonly launches?: readonly LaunchCounts[];
  /** For a CUDA program that exited, its status. */
  readonly exitCode?: number;
  readonly output: string;
  /** Each distinct error and warning, in the order found. */
  readonly findings: readonly FindingRecord[];
  readonly suppressed: readonly FindingRecord[];
}

export interface Passed extends Coverage {
  readonly status: 'passed';
  /** A failure that occurs in nvcc's optimized code, but not in a debug build. */
  readonly dismissed?: Failed['failure'];
}

export interface Failed extends Coverage {
  readonly status: 'failed';
  readonly seed: number;
  readonly reproduce: string;
  readonly failure: NonNullable<Run['failure']>;
  /** Set if the check ended the run, which may therefore have more findings. */
  readonly wasStopped?: true;
}

interface NotChecked {
  readonly status: 'error';
  readonly message: string;
  /** What was found before the check had to end. */
  readonly findings?: readonly FindingRecord[];
}

export type Verdict = Passed | Failed | NotChecked;

const NOT_REPRODUCED = new Set(['seed', 'seeds', 'jobs', 'json', 'sarif']);

/** Adds up the counts of the processes of `run`. */
function sumLaunchCounts({ entries }: Run): LaunchCounts[] {
  const groups = Map.groupBy(
    entries.flatMap(({ launchCounts }) => launchCounts ?? []),
    ({ name }) => name,
  );
  return [...groups].map(([name, counts]) => ({
    name,
    checked: counts.reduce((total, { checked }) => total + checked, 0),
    unchecked: counts.reduce((total, { unchecked }) => total + unchecked, 0),
  }));
}

function explainMissingCoverage({ options }: Request, { uncheckedKernels }: Coverage): string {
  if (uncheckedKernels.length === 0) return 'launched no kernel';
  if (options.kernelFilter)
    return `launched no kernel that --kernel-filter selects, only ${uncheckedKernels.join(', ')}`;
  return 'launched only kernels with checks: false or under a trace';
}

/** `runs` are those of the seeds that were tried. Only the last can have failed. */
export function createVerdict(
  request: Request,
  runs: readonly Run[],
  policy: FindingPolicy,
  isCudaProgram: boolean,
): Verdict {
  const run = runs.at(-1)!;
  const { seed, failure, output, exitCode, wasStopped } = run;
  const entries = runs.flatMap((each) => each.entries);
  const listKernels = (checksRaces: boolean): string[] => [
    ...new Set(
      entries.flatMap(({ launched }) => (launched?.checksRaces === checksRaces ? launched.name : [])),
    ),
  ];
  const distinctFindings = new Map<string, FindingRecord>();
  for (const { finding } of entries)
    if (finding) distinctFindings.getOrInsert(finding.id, policy.applySeverity(finding));
  const { findings = [], suppressed = [] } = Object.groupBy(distinctFindings.values(), (finding) =>
    policy.isSuppressed(finding) ? 'suppressed' : 'findings',
  );
  const coverage: Coverage = {
    seeds: runs.length,
    kernels: listKernels(true),
    uncheckedKernels: listKernels(false),
    ...(isCudaProgram && { launches: sumLaunchCounts(run), exitCode: exitCode ?? undefined }),
    output,
    findings,
    suppressed,
  };
  const createError = (message: string): NotChecked => ({
    status: 'error',
    message,
    ...(findings.length > 0 && { findings }),
  });

  const unsupported = new Set(entries.flatMap((entry) => entry.unsupported ?? []));
  if (unsupported.size > 0) return createError([...unsupported].join('\n\n'));
  if (failure) {
    const kept = Object.entries(request.options).filter(([option]) => !NOT_REPRODUCED.has(option));
    const reproduce = formatCommandLine({
      ...request,
      options: { seed: String(seed), ...Object.fromEntries(kept) },
    });
    const reported = 'id' in failure ? distinctFindings.get(failure.id)! : failure;
    return {
      status: 'failed',
      seed,
      reproduce,
      failure: reported,
      ...(wasStopped && { wasStopped }),
      ...coverage,
    };
  }
  // The copies and allocations of a CUDA program are checked even if it has no kernel.
  const hasCheckedOnlyCalls =
    coverage.uncheckedKernels.length === 0 && entries.some(({ hasUsedRuntime }) => hasUsedRuntime);
  if (coverage.kernels.length > 0 || hasCheckedOnlyCalls) return { status: 'passed', ...coverage };
  return createError(
    `${request.file} ${explainMissingCoverage(request, coverage)}, so nothing was checked.\n${output}`.trimEnd(),
  );
}
