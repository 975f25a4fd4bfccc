// Runs a target once for each seed, several at a time, until one fails.
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatCount, type CheckEntry, type FindingRecord } from '../../internal.js';
import type { SearchOptions } from './options.js';
import type { FindingPolicy } from './report/finding-policy.js';
import type { SeedProcess, Target } from './target.js';
import type { ProcessExit, Workspace } from './workspace.js';

const LOG_POLL_INTERVAL_MS = 250;
/**
 * After an error a kernel or a Node program may never end. It is stopped once it has reported nothing new for this long,
 * plus as long as it had run until then.
 */
const MIN_IDLE_MS = 5000;

export interface ProgramFailure {
  readonly kind: 'exit' | 'timeout';
  readonly message: string;
}

const EXITED_DURING_LAUNCH: ProgramFailure = {
  kind: 'exit',
  message:
    'The program exited before a kernel had ended, so that was not checked. First await device.sync(), or call cudaDeviceSynchronize().',
};

export interface Run extends ProcessExit {
  readonly seed: number;
  readonly entries: readonly CheckEntry[];
  /** The first finding that counts as an error, else what else went wrong. */
  readonly failure: FindingRecord | ProgramFailure | undefined;
  /** The check ended it after an error or at the timeout. */
  readonly wasStopped: boolean;
}

export interface SearchObserver {
  reportEntry(entry: CheckEntry): void;
  reportPassedSeeds(count: number): void;
}

/** Reads the entries of a log as they are appended. */
class LogReader implements Disposable {
  readonly #descriptor: number;
  #incompleteLine = Buffer.alloc(0);

  constructor(readonly file: string) {
    this.#descriptor = openSync(file, 'w+');
  }

  readNewEntries(): CheckEntry[] {
    const bytes = Buffer.concat([this.#incompleteLine, readFileSync(this.#descriptor)]);
    const end = bytes.lastIndexOf('\n') + 1;
    this.#incompleteLine = bytes.subarray(end);
    const lines = bytes.toString('utf8', 0, end).split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line) as CheckEntry);
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

function getExitFailure(
  { exitCode, signal }: ProcessExit,
  entries: readonly CheckEntry[],
): ProgramFailure | undefined {
  if (exitCode === 0) return entries.some(({ isCutShort }) => isCutShort) ? EXITED_DURING_LAUNCH : undefined;
  const how = signal ? `was ended by ${signal}` : `exited with status ${exitCode}`;
  return { kind: 'exit', message: `The program ${how}.` };
}

export class SeedSearch {
  readonly #target: Target;
  readonly #search: SearchOptions;
  readonly #policy: FindingPolicy;
  readonly #observer: SearchObserver;

  constructor(target: Target, search: SearchOptions, policy: FindingPolicy, observer: SearchObserver) {
    this.#target = target;
    this.#search = search;
    this.#policy = policy;
    this.#observer = observer;
  }

  /**
   * Returns the runs in the order of their seeds, up to the first that failed. Lower seeds still run to completion when
   * one fails, so the result does not depend on the number of cores.
   */
  async trySeeds(workspace: Workspace): Promise<Run[]> {
    const { firstSeed, seeds, jobs } = this.#search;
    const processes = new Map<number, SeedProcess>();
    const runs: Run[] = [];
    let [next, end, passedCount] = [firstSeed, firstSeed + seeds, 0];

    const runRemainingSeeds = async (): Promise<void> => {
      using log = new LogReader(join(workspace.createDirectory(), 'log'));
      const startSeed = this.#target.createRunner(log.file);
      while (next < end) {
        const seed = next++;
        processes.set(seed, startSeed(seed));
        const run = await this.#superviseRun(seed, processes.get(seed)!, log);
        processes.delete(seed);
        if (seed >= end) return;
        runs[seed - firstSeed] = run;
        // If no kernel was launched, every seed would behave identically.
        if (
          run.failure ||
          !run.entries.some(({ launched }) => launched) ||
          run.entries.some(({ unsupported }) => unsupported)
        ) {
          end = seed + 1;
          for (const [other, { stopProcess }] of processes) if (other > seed) stopProcess();
        } else this.#observer.reportPassedSeeds(++passedCount);
      }
    };
    this.#observer.reportPassedSeeds(0);
    await Promise.all(Array.from({ length: Math.min(jobs, seeds) }, runRemainingSeeds));
    return runs.slice(0, end - firstSeed);
  }

  async #superviseRun(seed: number, { ended, stopProcess }: SeedProcess, log: LogReader): Promise<Run> {
    const { timeoutSeconds = Infinity } = this.#search;
    const startTime = performance.now();
    const entries: CheckEntry[] = [];
    const errors = new Map<string, FindingRecord>();
    let [stopTimeMs, wasStopped] = [Infinity, false];
    const readEntries = (): void => {
      for (const entry of log.readNewEntries()) {
        const { finding, progress } = entry;
        if (progress === undefined) entries.push(entry);
        this.#observer.reportEntry(entry);
        if (!finding || errors.has(finding.id) || !this.#policy.isError(finding)) continue;
        errors.set(finding.id, finding);
        if (!this.#target.isCudaProgram) stopTimeMs = MIN_IDLE_MS + 2 * (performance.now() - startTime);
      }
    };
    using _poller = setInterval(() => {
      readEntries();
      wasStopped ||= performance.now() - startTime > Math.min(stopTimeMs, timeoutSeconds * 1000);
      if (wasStopped) stopProcess();
    }, LOG_POLL_INTERVAL_MS);
    const exit = await ended;
    readEntries();
    const [firstError] = errors.values();
    const programFailure: ProgramFailure | undefined = wasStopped
      ? {
          kind: 'timeout',
          message: `The program had not exited after ${formatCount(timeoutSeconds, 'second')}.`,
        }
      : getExitFailure(exit, entries);
    return { ...exit, seed, entries, wasStopped, failure: firstError ?? programFailure };
  }
}
