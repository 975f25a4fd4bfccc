// nvcc's optimizer may read a variable speculatively, before the condition that guards the read, and discard the value.
// Such reads cannot all be recognized in PTX, so a finding that may be one is checked again in a debug build, which has
// only the reads of the source.
import { openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FindingRecord } from '../../internal.js';
import type { Request } from './options.js';
import type { Verdict } from './report/verdict.js';
import type { Workspace } from './workspace.js';

const DEBUG_FLAG = '-G';

function isMemoryError({ kind, severity }: FindingRecord): boolean {
  return severity === 'error' && (kind === 'race' || kind === 'uninitialized');
}

/** Whether `finding` may be a speculative read. nvcc never speculates through a pointer argument, which may be null. */
function mayBeSpeculativeRead(finding: FindingRecord, parameterNames: readonly string[]): boolean {
  if (!isMemoryError(finding) || finding.kernel === undefined || finding.allocation) return false;
  const array = String(finding.values.array).replace(/ \(at byte \d+\)$/, '');
  const isRead = finding.kind === 'uninitialized' || finding.accesses.some(({ action }) => action === 'read');
  return isRead && !parameterNames.includes(array);
}

/** Returns the descriptor of a file of one blank line. Given as stdin, it is at its end once a program has read from it. */
export function openInputProbe(workspace: Workspace): number {
  const path = join(workspace.createDirectory(), 'input');
  writeFileSync(path, '\n');
  return openSync(path, 'r');
}

/**
 * Returns `verdict`, or the result of `runCheck` on a debug build if a finding may come from a speculative read.
 * `runCheck` resolves to undefined if it cannot repeat the first run.
 */
export async function confirmInDebugBuild(
  verdict: Verdict,
  request: Request,
  parameterNames: readonly string[],
  runCheck: (request: Request) => Promise<Verdict | undefined>,
): Promise<Verdict> {
  const { nvcc = [] } = request.options;
  if (verdict.status !== 'failed' || nvcc.includes(DEBUG_FLAG)) return verdict;
  const { doubtful, certain = [] } = Object.groupBy(verdict.findings, (finding) =>
    mayBeSpeculativeRead(finding, parameterNames) ? 'doubtful' : 'certain',
  );
  if (!doubtful) return verdict;
  const debugVerdict = await runCheck({
    ...request,
    options: { ...request.options, nvcc: [...nvcc, DEBUG_FLAG] },
  });
  const certainError = certain.find(({ severity }) => severity === 'error');
  if (!debugVerdict || debugVerdict.status === 'error') return verdict;
  // A run that took another path, for example because the first one changed a file, refutes nothing.
  if (!doubtful.every(({ kernel }) => debugVerdict.kernels.includes(kernel!))) return verdict;
  if (!certainError) {
    if (debugVerdict.status === 'passed') return { ...debugVerdict, dismissed: verdict.failure };
    // Any other failure neither confirms nor refutes the first findings.
    return debugVerdict.findings.some(isMemoryError) ? debugVerdict : verdict;
  }
  if (debugVerdict.findings.some((finding) => mayBeSpeculativeRead(finding, parameterNames))) return verdict;
  return { ...verdict, failure: certainError, findings: certain };
}
