// One launch, from being queued to its result.
import type { DeviceFault, FaultObserver } from '../../abi/backend.js';
import { CONTROL_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import type { FlatArgument } from '../kernels/arguments.js';
import type { LaunchConfig } from '../kernels/launch-config.js';
import type { LoadedSpecialization } from '../kernels/loaded-specialization.js';
import { exitIfInterrupted, type AbortReason } from '../process/hooks.js';
import { markErrorReported } from '../process/reported-errors.js';
import { Operation, type Region } from '../scheduling/operation.js';
import { getStream } from '../scheduling/stream-state.js';
import { createFindingSink, createKernelError, readFailure } from './failures.js';
import type { LaunchBuffers } from './launch-buffers.js';
import type { LaunchPlan, Tracer } from './launch-plan.js';
import { getStatusRecordOffset, hasReportedFailure, printLog, readResult } from './results.js';

export class Launch extends Operation implements FaultObserver {
  fault: DeviceFault | undefined;
  result: unknown;
  /** Few launches set this, so the others do not pay for the field. */
  declare onRetire?: () => void;
  readonly loaded: LoadedSpecialization;
  /** Undefined until it is submitted to the device. */
  buffers: LaunchBuffers | undefined;
  abortReason: AbortReason | undefined;
  readonly #isAwaited: boolean;

  /** Unless `isAwaited`, its failure is left for the stream's next `sync`. */
  constructor(loaded: LoadedSpecialization, regions: readonly Region[], isAwaited: boolean) {
    super(regions, loaded.specialization.writes);
    this.loaded = loaded;
    this.#isAwaited = isAwaited;
  }

  override get isAwaited(): boolean {
    return this.#isAwaited;
  }

  get reportFinding(): FaultObserver['reportFinding'] {
    return createFindingSink(this.loaded.specialization);
  }

  override get hasFailed(): boolean {
    if (!this.buffers) return this.abortReason !== undefined;
    return this.fault !== undefined || hasReportedFailure(this.buffers);
  }

  /** Queues it with `args`, which replace the plan's own so that a plan can be reused. */
  queueOnStream(plan: LaunchPlan, args: readonly FlatArgument[]): void {
    const { stream, config } = plan;
    const { commands } = stream;
    if (!config) commands.holdUntil(plan.loaded.loadQueue!.waitForLoads());
    // Allocated first, so that a stopwatch does not measure the creation of a chunk.
    const buffers = commands.isDeferring ? undefined : plan.bufferRing.allocateBuffers(this, config!);
    stream.beginOperation(this);
    if (commands.isDeferring) this.#deferSubmission(plan, args, buffers);
    else this.#submitToDevice(plan, config!, args, buffers!);
  }

  /** Resolves to its result once it has retired. */
  async waitForResult(): Promise<unknown> {
    const error = await this.waitForFailure();
    if (error) throw markErrorReported(error);
    return this.result;
  }

  /** Resolves to its failure, which the caller must report, or else to undefined once it has retired. */
  async waitForFailure(): Promise<Error | undefined> {
    await getStream(this).drainOperations();
    return this.error;
  }

  override requestAbort(reason: AbortReason): void {
    this.abortReason ??= reason;
    if (!this.buffers || this.loaded.specialization.isExternal) return;
    try {
      this.setAbortFlag(this.buffers);
    } catch {
      // Timers call this. They call it again, and a sticky error reaches the program through its wait.
    }
  }

  /** Zeroing that is queued ahead of the launch can clear this flag again, which is why `requestAbort` is repeated. */
  setAbortFlag({ controlAddress }: LaunchBuffers): void {
    this.loaded.device.backend.pokeWord(controlAddress + CONTROL_BUFFER.stop, 1);
  }

  override readOwnFailure(): Error | undefined {
    const { specialization } = this.loaded;
    if (this.buffers) return readFailure(specialization, this.buffers, this, this.abortReason);
    return this.abortReason && createKernelError(specialization, this.abortReason);
  }

  override retireOperation(): Error | undefined {
    const { manifest } = this.loaded.specialization;
    if (this.buffers) printLog(manifest, this.buffers);
    this.onRetire?.();
    super.retireOperation();
    this.buffers?.releaseMemory();
    if (this.error) exitIfInterrupted(this.abortReason, this.error);
    if (!this.#isAwaited) return this.error;
    this.result = this.buffers && readResult(manifest, this.buffers);
    return undefined;
  }

  #submitToDevice(
    plan: LaunchPlan,
    config: LaunchConfig,
    args: readonly FlatArgument[],
    buffers: LaunchBuffers,
  ): void {
    const { loaded, tracer } = plan;
    const { commands } = plan.stream;
    loaded.setArguments(config, args, this.regions);
    loaded.setBuffers(buffers.controlAddress, buffers.resultAddress);
    try {
      if (tracer) this.#submitTracedLaunch(tracer, plan, config);
      else commands.backendStream.launchKernel(loaded.kernel, config, this);
    } catch (error) {
      // The zeroing of the buffers is still queued.
      this.onRetire = () => buffers.releaseMemory();
      throw error;
    }
    this.buffers = buffers;
    const { manifest } = loaded.specialization;
    if (manifest.log) {
      const hostRecord = buffers.resultAddress + getStatusRecordOffset(manifest);
      const { loggedLines } = CONTROL_BUFFER;
      commands.backendStream.copyMemory(
        hostRecord + loggedLines,
        buffers.controlAddress + loggedLines,
        SLOT_BYTES,
      );
      commands.countCommand();
    }
    commands.countCommand();
  }

  /** Separate from `#submitToDevice`, where a closure would cost every launch an allocation. */
  #submitTracedLaunch(tracer: Tracer, plan: LaunchPlan, config: LaunchConfig): void {
    tracer.wrapLaunch(
      plan,
      config,
      () => plan.stream.commands.backendStream.launchKernel(plan.loaded.kernel, config, this),
      this,
    );
  }

  #deferSubmission(
    plan: LaunchPlan,
    args: readonly FlatArgument[],
    buffers: LaunchBuffers | undefined,
  ): void {
    plan.stream.commands.deferStep(() => {
      if (this.abortReason) return;
      try {
        const config = plan.loaded.selectConfig(plan.settings, args);
        this.#submitToDevice(plan, config, args, buffers ?? plan.bufferRing.allocateBuffers(this, config));
      } catch (error) {
        this.error = error as Error;
      }
    });
  }
}
