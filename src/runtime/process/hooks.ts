// What happens to queued work when the process ends or is interrupted. The listeners are installed on first use.
import { isMainThread } from 'node:worker_threads';
import { isReported, markErrorReported } from './reported-errors.js';

/** After Ctrl-C, a kernel that has not stopped within this many checks has no polls, and ends with the process. */
const INTERRUPT_CHECK_COUNT = 8;
const INTERRUPT_CHECK_MS = 5;

export interface AbortReason {
  readonly kind: 'timeout' | 'aborted';
  readonly message: string;
  readonly cause?: unknown;
}

const INTERRUPTED: AbortReason = { kind: 'aborted', message: 'The kernel was interrupted by Ctrl-C.' };

/** The work of one device. */
export interface QueuedWork {
  /** Waits for all of it, and leaves its failures for the next `sync` or for the exit. */
  drainInBackground(): Promise<unknown>;
  abortAllLaunches(reason: AbortReason): void;
  /** Returns the failures that no `sync` has reported, those of unretired launches included. */
  collectFailures(): Error[];
}

/** The work of the devices that have unretired operations or unreported failures. */
const busyDevices = new Set<QueuedWork>();
let hasExitListeners = false;

function printUnreportedFailures(): void {
  for (const failure of [...busyDevices].flatMap((work) => work.collectFailures())) {
    if (isReported(failure)) continue;
    console.error(`A kernel failed, and nothing waited for it.\n${markErrorReported(failure).stack}`);
    process.exitCode ||= 1;
  }
}

/** Waits for the work that is queued on every device. Never rejects. */
export function drainAllDevices(): Promise<unknown> {
  return Promise.all([...busyDevices].map((work) => work.drainInBackground()));
}

export function addBusyDevice(work: QueuedWork): void {
  busyDevices.add(work);
  if (hasExitListeners) return;
  hasExitListeners = true;
  // As with a write to a file, queued work ends before the process does.
  process.on('beforeExit', () => void drainAllDevices());
  // First in line, since it reads pinned memory, which a worker's last listener frees.
  process.prependListener('exit', printUnreportedFailures);
}

export function removeBusyDevice(work: QueuedWork): void {
  busyDevices.delete(work);
}

let waitCount = 0;
let hasInterruptListener = false;

function exitByInterrupt(): void {
  removeInterruptListener();
  process.kill(process.pid, 'SIGINT');
}

function interruptKernels(remainingChecks: number): void {
  if (remainingChecks === 0) return exitByInterrupt();
  for (const work of busyDevices) work.abortAllLaunches(INTERRUPTED);
  void drainAllDevices();
  setTimeout(interruptKernels, INTERRUPT_CHECK_MS, remainingChecks - 1);
}

function handleInterrupt(): void {
  // A program with its own listener decides what Ctrl-C means, and can abort a signal.
  if (process.listenerCount('SIGINT') === 1) interruptKernels(INTERRUPT_CHECK_COUNT);
}

/** If `reason` is Ctrl-C, prints `error` and ends the process before the program can catch it and continue. */
export function exitIfInterrupted(reason: AbortReason | undefined, error: Error): void {
  if (reason !== INTERRUPTED) return;
  console.error(error.stack);
  exitByInterrupt();
}

function removeInterruptListener(): void {
  if (hasInterruptListener) process.off('SIGINT', handleInterrupt);
  hasInterruptListener = false;
}

/** Until the current waits end, makes Ctrl-C stop the running kernels and print where they were. */
export function addInterruptListener(): void {
  if (hasInterruptListener || !isMainThread) return;
  hasInterruptListener = true;
  process.on('SIGINT', handleInterrupt);
}

export function beginInterruptibleWait(): void {
  waitCount++;
}

export function endInterruptibleWait(): void {
  if (--waitCount === 0) removeInterruptListener();
}
