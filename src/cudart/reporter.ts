// Writes a program's findings, launches and progress to the log of `warpstep check`.
import type { Finding } from '../abi/backend.js';
import type { SourcePosition } from '../abi/device-function.js';
import { formatCallStack } from '../abi/errors.js';
import {
  appendCheckEntry,
  createFindingRecord,
  describeFault,
  EXTERNAL_PTX_FILE,
  readSourceIfPresent,
  type FindingRecord,
} from '../internal.js';
import { CudaError, UnsupportedError, type ReportedMemory } from './errors.js';
import { formatPosition, type CallSite } from './host/call-site.js';
import type { Allocation } from './memory/allocation.js';
import { PROGRAM_RULES, type ProgramRule } from './rules.js';
import { describeWork, type WorkOrigin } from './work/executor.js';

const PROGRESS_INTERVAL_MS = 500;

interface OperationAccess extends WorkOrigin {
  /** The instruction, for a kernel. */
  readonly position: SourcePosition | undefined;
  readonly action: string;
}

export interface ProgramFinding {
  readonly rule: ProgramRule;
  readonly summary: string;
  readonly site: CallSite;
  readonly allocation?: ReportedMemory | undefined;
  readonly accesses?: readonly OperationAccess[];
}

function describeAccess(access: OperationAccess): string {
  const { site, position, action } = access;
  const location = position
    ? `${formatPosition(position)}, launched at ${site.formatFrames()}`
    : site.formatFrames();
  return `${describeWork(access)} at ${location}: ${action}`;
}

function formatCallSite({ frames }: CallSite): string {
  if (frames[0].line > 0) return formatCallStack(frames, readSourceIfPresent(frames[0].file));
  const lines = frames.map((frame) => `  in ${frame.function} (${formatPosition(frame)})`);
  return `${lines.join('\n')}\n  Build the program with -g to see its source lines.`;
}

export class ProgramReporter {
  readonly #logFile: string;
  readonly #program: string;
  readonly #reportedIds = new Set<string>();
  /** By kernel name, the number of launches with checks and without. */
  readonly #launchCounts = new Map<string, { checked: number; unchecked: number }>();
  #totalLaunchCount = 0;
  #progress: string | undefined;

  constructor(logFile: string, program: string) {
    this.#logFile = logFile;
    this.#program = program;
    appendCheckEntry(logFile, { hasUsedRuntime: true });
    setInterval(() => {
      if (this.#progress) appendCheckEntry(logFile, { progress: this.#progress });
      this.#progress = undefined;
    }, PROGRESS_INTERVAL_MS).unref();
  }

  /** Writes the last entries. `isCutShort` says that the program has ended with launches that have not run. */
  reportExit(isCutShort: boolean): void {
    for (const [name, counts] of this.#launchCounts)
      appendCheckEntry(this.#logFile, { launchCounts: { name, ...counts } });
    if (isCutShort) appendCheckEntry(this.#logFile, { isCutShort });
  }

  reportLaunch(name: string, isChecked: boolean): void {
    const counts = this.#launchCounts.getOrInsert(name, { checked: 0, unchecked: 0 });
    if (counts[isChecked ? 'checked' : 'unchecked']++ === 0)
      appendCheckEntry(this.#logFile, { launched: { name, checksRaces: isChecked } });
    this.#progress = `launch ${++this.#totalLaunchCount}, kernel ${name}${isChecked ? '' : ', unchecked'}`;
  }

  /** `site` launched the kernel `kernelName`. `allocation` is the memory that `finding` names. */
  reportKernelFinding(
    finding: Finding,
    kernelName: string,
    site: CallSite,
    allocation: Allocation | undefined,
  ): void {
    // Without line information, an ID has only PTX lines, which other modules have too.
    const id = finding.position ? finding.id : `${finding.id} ${kernelName} ${this.#program}`;
    if (this.#reportedIds.has(id)) return;
    this.#reportedIds.add(id);
    const locateInstruction = ({
      position,
      ptxLine,
    }: Pick<Finding, 'position' | 'ptxLine'>): SourcePosition =>
      position ?? {
        file: EXTERNAL_PTX_FILE,
        line: ptxLine,
        column: 1,
      };
    const failure = describeFault(finding, kernelName, locateInstruction, readSourceIfPresent);
    const isFreed = finding.kind === 'bounds' && allocation?.freeSite !== undefined;
    const record = createFindingRecord(
      { ...finding, id },
      {
        ...failure,
        ...(isFreed && {
          message: `${allocation.name}[${finding.element!.index}] is accessed after it was freed.`,
        }),
        details: [
          ...failure.details,
          ...(allocation?.describeOrigin() ?? []),
          `launched at ${site.formatFrames()}`,
          ...(finding.position ? [] : ['Build the program with -lineinfo to see its source lines.']),
        ],
      },
    );
    this.#appendFinding({
      ...record,
      ...(isFreed && { rule: 'use-after-free' }),
      allocation: allocation?.position,
    });
  }

  reportProgramFinding({ rule, summary, site, allocation, accesses = [] }: ProgramFinding): void {
    const { kind, severity } = PROGRAM_RULES[rule];
    const locatedAccesses = accesses.map((access) => {
      const { file, line, column } = access.position ?? access.site.frames[0];
      return { file, line, column, action: access.action, kernel: access.kernelName };
    });
    // A helper function that allocates or copies is told apart by its callers.
    const positions =
      accesses.length > 0 ? locatedAccesses.map(formatPosition).sort() : site.frames.map(formatPosition);
    const id = [rule, ...positions].join(' ');
    if (this.#reportedIds.has(id)) return;
    this.#reportedIds.add(id);
    const details = [
      ...accesses.map(describeAccess),
      ...(rule === 'leak' ? [] : (allocation?.describeOrigin() ?? [])),
    ];
    const { file, line, column } = site.frames[0];
    this.#appendFinding({
      rule,
      severity,
      id,
      kind,
      message: `${[summary, ...details].join('\n  ')}\n\n${formatCallSite(site)}`,
      file,
      line,
      column,
      calls: site.frames,
      accesses: locatedAccesses,
      values: allocation ? { array: allocation.name } : {},
      allocation: allocation?.position,
    });
  }

  /** Reports and returns the `error` of the call at `site`, which `subject` names. Unless it is a `CudaError`, the server ends, and with it the program. */
  reportCallError(
    error: unknown,
    site: CallSite,
    subject = site.functionName.startsWith('__') ? 'The launch' : site.functionName,
  ): CudaError {
    if (error instanceof UnsupportedError) {
      const unsupported = `${this.#program} cannot be checked. ${error.message}\n\n${formatCallSite(site)}`;
      appendCheckEntry(this.#logFile, { unsupported });
      process.exit();
    }
    if (!(error instanceof CudaError)) throw error;
    const { rule, status, message, allocation } = error;
    if (rule)
      this.reportProgramFinding({
        rule,
        summary: `${subject} fails with ${status}. ${message}`,
        site,
        allocation,
      });
    return error;
  }

  #appendFinding(finding: FindingRecord): void {
    appendCheckEntry(this.#logFile, { finding: { ...finding, program: this.#program } });
  }
}
