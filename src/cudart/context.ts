// The state of the simulated device, which all threads of one program share.
import { createSimulator, type GpuModel, type GpuName, type Simulator } from '../internal.js';
import { CudaError, type Status } from './errors.js';
import type { LibraryInterface } from './glue/protocol.js';
import { HandleTable } from './handles.js';
import type { HeaderConstants } from './host/header-constants.js';
import type { HostProcess } from './host/host-process.js';
import { AddressSpace } from './memory/address-space.js';
import { ModuleRegistry } from './modules.js';
import { ProgramReporter } from './reporter.js';
import { Executor, type Operation, type Work } from './work/executor.js';
import { ReplayCache } from './work/replay-cache.js';
import { StreamRaceDetector } from './work/stream-races.js';
import { StreamQueue } from './work/streams.js';

/** What the check gives to each server. */
export interface ServerSettings {
  readonly library: LibraryInterface;
  readonly socketDirectory: string;
  readonly logFile: string;
  readonly seed: number;
  readonly residentBlocks?: number | undefined;
  readonly gpu?: GpuName | undefined;
  /** Only the kernels whose names contain one of these are checked. */
  readonly kernelFilters?: readonly string[] | undefined;
  /** How many launches of each kernel are checked. */
  readonly launchLimit?: number | undefined;
}

export class Context {
  readonly simulator: Simulator;
  /** The simulator's GPU, with no more multiprocessors than resident blocks, so that cooperative grids still fit. */
  readonly model: GpuModel;
  readonly memory: AddressSpace;
  readonly reporter: ProgramReporter;
  readonly races: StreamRaceDetector;
  readonly executor = new Executor((work, operation) => this.runWork(work, operation));
  readonly streams = new StreamQueue(this.executor);
  readonly modules = new ModuleRegistry(this);
  readonly replayCache = new ReplayCache(this);
  readonly handles = new HandleTable();
  /** The values of options that a program can set and read back, and that do not affect the simulator. */
  readonly options = new Map<string, number>();
  /** What kernels have printed since the host last waited. */
  readonly pendingOutput: Uint8Array[] = [];
  /** Set by a fatal finding. Queued work is then dropped, and calls that use the device return it. */
  stickyStatus: Status | undefined;

  constructor(
    readonly settings: ServerSettings,
    readonly host: HostProcess,
    readonly constants: HeaderConstants,
  ) {
    const { seed, residentBlocks, gpu } = settings;
    this.simulator = createSimulator({ seed, residentBlocks, gpu });
    const { model, limits } = this.simulator;
    const multiprocessors = Math.min(limits.multiprocessors, residentBlocks ?? Infinity);
    this.model = { ...model, limits: { ...limits, multiprocessors } };
    this.memory = new AddressSpace(this.simulator);
    this.reporter = new ProgramReporter(settings.logFile, host.executable);
    this.races = new StreamRaceDetector(this.executor, this.reporter);
  }

  assertNoStickyError(): void {
    if (this.stickyStatus) throw new CudaError(this.stickyStatus, 'An earlier launch has failed.', null);
  }

  /** Runs `work` as `operation` or a part of it, and returns the simulated duration. */
  async runWork(work: Work, operation: Operation): Promise<number> {
    if (this.stickyStatus && !work.runsAfterFailure) return 0;
    // A launch's writes are known only when it ends, so work that runs beside it could read them unnoticed.
    if (operation.isInterleaved) this.memory.markAllInitialized();
    try {
      return await work.run(operation);
    } catch (error) {
      this.reporter.reportCallError(error, work.site);
      return 0;
    }
  }
}
