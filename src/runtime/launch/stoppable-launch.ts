// A launch with a timeout or a signal. Its abort flag is in host memory, where no queued work can delay a store, and
// its rejection does not wait for the work that is ahead of it.
import { CONTROL_BUFFER } from '../../abi/launch-buffers.js';
import type { FlatArgument } from '../kernels/arguments.js';
import type { AbortReason } from '../process/hooks.js';
import type { PoisonLookup } from '../scheduling/operation.js';
import { connectAbortTriggers } from './abort-triggers.js';
import { createKernelError } from './failures.js';
import type { LaunchBuffers } from './launch-buffers.js';
import type { LaunchPlan } from './launch-plan.js';
import { Launch } from './launch.js';
import { viewStatusRecord } from './results.js';

const CHECK_PERIOD_MS = 1;
/**
 * An aborted launch that has started normally retires within a few checks, with its log and its exact location. Its
 * event can also be stuck behind another stream's kernel, so it is rejected after this many checks in any case. A
 * traced launch gets longer, since its error may end the process, and its trace is complete only once it has retired.
 */
const MAX_CHECKS = { afterFailure: 10, withoutFailure: 250, traced: 2000 };

export class StoppableLaunch extends Launch {
  /** The error with which it was rejected before it retired. */
  #earlyError: Error | undefined;
  readonly #earlyFailure = Promise.withResolvers<Error>();
  #disconnectTriggers: (() => void) | undefined;
  #checkTimer: NodeJS.Timeout | undefined;
  /** Its own timeout or signal aborted it, rather than Ctrl-C or the failure of another launch. */
  #isSelfAborted = false;
  /** Its buffers may be reused after that. */
  #wasCanceledAtRetirement: boolean | undefined;

  override get isStoppable(): boolean {
    return true;
  }

  override get isSubmitted(): boolean {
    return this.buffers !== undefined;
  }

  override get wasCanceled(): boolean {
    return this.#wasCanceledAtRetirement ?? (this.#isSelfAborted && !this.#hasStarted);
  }

  override get hasFailed(): boolean {
    return this.#earlyError !== undefined || super.hasFailed;
  }

  get isAbortRequested(): boolean {
    return this.abortReason !== undefined;
  }

  /** The first block records the start in host memory, and only if it found the abort flag clear. */
  get #hasStarted(): boolean {
    return (
      this.buffers !== undefined && this.#viewRecord(this.buffers).getUint32(CONTROL_BUFFER.launchState) !== 0
    );
  }

  override queueOnStream(plan: LaunchPlan, args: readonly FlatArgument[]): void {
    super.queueOnStream(plan, args);
    this.#disconnectTriggers = connectAbortTriggers(plan.settings, (reason) => this.#handleTrigger(reason));
    // Its timers must end with it, or with the device, even if nothing waits for it.
    if (!this.isAwaited) void plan.stream.drainInBackground().then(() => this.#stopTimers());
  }

  override async waitForFailure(): Promise<Error | undefined> {
    try {
      return await Promise.race([super.waitForFailure(), this.#earlyFailure.promise]);
    } finally {
      this.#stopTimers();
    }
  }

  override setAbortFlag(buffers: LaunchBuffers): void {
    this.#viewRecord(buffers).setUint32(CONTROL_BUFFER.stop, 1, true);
  }

  override readOwnFailure(): Error | undefined {
    return this.#earlyError ?? super.readOwnFailure();
  }

  /** A launch that was canceled before it started changed nothing, and so inherits no failure either. */
  override propagateFailure(ownError: Error | undefined, getPoison: PoisonLookup): Error | undefined {
    if (!ownError || !this.wasCanceled) return super.propagateFailure(ownError, getPoison);
    // A dry run passes a placeholder, but the poison expires with the error that the program was given.
    const error = this.#earlyError ?? ownError;
    for (const [index, region] of this.regions.entries())
      if (this.writes[index]) getPoison(region.allocation).poisonUntilReported(region, error, this.sequence);
    return ownError;
  }

  override retireOperation(): Error | undefined {
    this.#stopTimers();
    this.#wasCanceledAtRetirement = this.wasCanceled;
    return super.retireOperation();
  }

  #viewRecord(buffers: LaunchBuffers): DataView {
    return viewStatusRecord(this.loaded.specialization.manifest, buffers);
  }

  #handleTrigger(reason: AbortReason): void {
    if (this.#isSelfAborted) return;
    this.#isSelfAborted = true;
    this.abortReason = reason;
    this.requestAbort(reason);
    if (this.isAwaited) this.#scheduleCheck(1);
  }

  #scheduleCheck(checkCount: number): void {
    this.#checkTimer = setTimeout(() => {
      const { afterFailure, withoutFailure, traced } = MAX_CHECKS;
      const isTraced = this.loaded.specialization.manifest.traceSites !== undefined;
      const maxChecks = isTraced ? traced : this.hasFailed ? afterFailure : withoutFailure;
      if (this.#hasStarted && checkCount < maxChecks) return this.#scheduleCheck(checkCount + 1);
      this.#earlyError =
        this.readOwnFailure() ?? createKernelError(this.loaded.specialization, this.abortReason!);
      this.#earlyFailure.resolve(this.#earlyError);
    }, CHECK_PERIOD_MS);
  }

  #stopTimers(): void {
    this.#disconnectTriggers?.();
    clearTimeout(this.#checkTimer);
  }
}
