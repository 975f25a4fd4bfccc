// What a program reports to `warpstep check`. It goes through a file that the environment names, so it also
// arrives from worker threads and child processes, and however the program ends.
import { appendFileSync } from 'node:fs';
import type { Backend, LoadedKernel, BackendEvent, BackendStream, Finding } from '../../abi/backend.js';
import type { SourcePosition } from '../../abi/device-function.js';
import { formatFailure, KernelError, kernelErrors, type Access, type Failure } from '../../abi/errors.js';
import { demangleName } from '../../ptx/index.js';

export const CHECK_LOG_VARIABLE = 'WARPSTEP_CHECK_LOG';

/** Whether only the simulator reports such an error, so that a program that catches it has not handled it. */
function isFinding({ kind, accesses }: KernelError): boolean {
  return kind === 'race' || kind === 'uninitialized' || accesses.length > 0;
}

export interface LaunchedKernel {
  readonly name: string;
  readonly checksRaces: boolean;
}

/** How many launches of one kernel of a CUDA program ran with checks and without. */
export interface LaunchCounts {
  readonly name: string;
  readonly checked: number;
  readonly unchecked: number;
}

/** A finding as `--json` prints it. One that is about a single launch has all fields of a `KernelError`. */
export interface FindingRecord
  extends
    Pick<KernelError, 'message' | 'file' | 'line' | 'column' | 'calls' | 'values'>,
    Partial<Pick<KernelError, 'kernel' | 'block' | 'thread' | 'failedThreads'>>,
    Pick<Finding, 'id' | 'severity'> {
  readonly rule: string;
  readonly kind: string;
  readonly accesses: readonly (SourcePosition & Partial<Access> & { readonly kernel?: string | undefined })[];
  /** In a CUDA program: the executable, and the call that allocated the memory. */
  readonly program?: string;
  readonly allocation?: SourcePosition | undefined;
}

/** The log has one of these per line, as JSON. */
export interface CheckEntry {
  readonly launched?: LaunchedKernel;
  readonly launchCounts?: LaunchCounts;
  readonly finding?: FindingRecord;
  /** A CUDA program has made its first call. */
  readonly hasUsedRuntime?: boolean;
  /** What the program is running. */
  readonly progress?: string;
  /** Why a CUDA program cannot be checked. */
  readonly unsupported?: string;
  /** The program ended while a launch was queued or running. */
  readonly isCutShort?: boolean;
}

const logFile = process.env[CHECK_LOG_VARIABLE];
export const isUnderCheck = Boolean(logFile);

function encodeNonJsonNumber(_: string, value: unknown): unknown {
  const isBeyondJson = typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value));
  return isBeyondJson ? String(value) : value;
}

export function appendCheckEntry(file: string, entry: CheckEntry): void {
  appendFileSync(file, `${JSON.stringify(entry, encodeNonJsonNumber)}\n`);
}

/** Returns the record of the simulator's `finding`, which `failure` describes. */
export function createFindingRecord({ rule, severity, id }: Finding, failure: Failure): FindingRecord {
  const { text: _text, details: _details, accesses = [], ...fields } = failure;
  const { file, line, column } = failure.calls[0];
  return { rule, severity, id, ...fields, file, line, column, accesses, message: formatFailure(failure) };
}

export function logFinding(finding: FindingRecord): void {
  appendCheckEntry(logFile!, { finding });
}

/** Logs an `error` that has ended a launch. Its rule is its kind. */
export function logFailure(error: KernelError): void {
  const { name: _, message, ...fields } = error;
  const { kind, file, line, column } = fields;
  logFinding({ rule: kind, severity: 'error', id: `${kind} ${file}:${line}:${column}`, ...fields, message });
}

const lastLaunchEvents = new Map<BackendStream, BackendEvent>();

if (isUnderCheck) {
  process.on('exit', () => {
    if ([...lastLaunchEvents.values()].some((event) => !event.isComplete()))
      appendCheckEntry(logFile!, { isCutShort: true });
  });
  kernelErrors.subscribe((error) => {
    if (error instanceof KernelError && isFinding(error)) logFailure(error);
  });
  process.prependListener('uncaughtExceptionMonitor', (error) => {
    if (!(error instanceof KernelError) || process.listenerCount('uncaughtException') > 0) return;
    logFailure(error);
    // The check prints the report, so Node need not.
    process.exit(1);
  });
}

/** Returns a backend like `backend` that logs the first launch of each kernel. */
export function addLaunchLogging(backend: Backend): Backend {
  const notYetLaunched = new WeakMap<LoadedKernel, LaunchedKernel>();
  return {
    ...backend,
    loadKernel(ptx, entry) {
      const kernel = backend.loadKernel(ptx, entry);
      notYetLaunched.set(kernel, {
        name: demangleName(entry.name).replace(/^warpstep_/, ''),
        checksRaces: entry.checked !== undefined,
      });
      return kernel;
    },
    createStream(isExclusive) {
      const stream = backend.createStream(isExclusive);
      const launchKernel = stream.launchKernel.bind(stream);
      stream.launchKernel = (kernel, ...rest) => {
        launchKernel(kernel, ...rest);
        // A stream keeps its device's memory alive, and one process may run many seeds.
        for (const [other, event] of lastLaunchEvents) if (event.isComplete()) lastLaunchEvents.delete(other);
        lastLaunchEvents.set(stream, stream.recordEvent(false));
        const launched = notYetLaunched.get(kernel);
        if (notYetLaunched.delete(kernel)) appendCheckEntry(logFile!, { launched });
      };
      return stream;
    },
  };
}
