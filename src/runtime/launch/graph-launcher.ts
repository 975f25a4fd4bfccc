// Launches a captured graph, reports its failures and releases its resources.
import type { Address, Graph } from '../../abi/backend.js';
import { RESULT_BUFFER } from '../../abi/launch-buffers.js';
import type { KernelSpecialization } from '../kernels/specialization.js';
import type { Allocator } from '../memory/allocator.js';
import { viewBytes } from '../memory/bytes.js';
import { Operation, Overwrite, type Allocation, type Region } from '../scheduling/operation.js';
import type { Scheduler } from '../scheduling/scheduler.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { readFailure } from './failures.js';
import type { GraphCapture } from './graph-capture.js';
import { ZERO_WORD } from './launch-buffers.js';
import { viewStatusRecord } from './results.js';

/** How many graph launches may be queued before the host retires those that have completed. */
const CHECKPOINT_INTERVAL = 64;

interface GraphResources {
  readonly scheduler: Scheduler;
  readonly allocator: Allocator;
  readonly graph: Graph;
  readonly temporaries: readonly Allocation[];
  readonly controlAddresses: Address[];
  /** The stream of the latest work on those addresses. */
  stream: StreamState;
}

function releaseResources(resources: GraphResources): void {
  const { scheduler, allocator, graph, temporaries, controlAddresses, stream } = resources;
  graph.dispose();
  for (const allocation of temporaries) allocator.freeAllocation(allocation);
  for (const address of controlAddresses)
    scheduler.releaseResources(() => stream.commands.freeMemory(address));
}

const resourceFinalizer = new FinalizationRegistry(releaseResources);

class GraphLaunch extends Operation {
  #takeFailure: (() => Error | undefined) | undefined;

  constructor(regions: Region[], writes: boolean[], takeFailure: () => Error | undefined) {
    super(regions, writes);
    this.#takeFailure = takeFailure;
  }

  override readOwnFailure(): Error | undefined {
    return this.#takeFailure!();
  }

  override retireOperation(): Error | undefined {
    super.retireOperation();
    // Allocations refer to this operation, and through this closure would keep their own arrays alive.
    this.#takeFailure = undefined;
    return this.error;
  }
}

export class GraphLauncher {
  readonly #capture: GraphCapture;
  readonly #resources: GraphResources;
  readonly #regions: Region[];
  readonly #writes: boolean[];
  readonly #specializations: Set<KernelSpecialization>;
  #pendingCount = 0;
  #failure: Error | undefined;
  #isDisposed = false;

  constructor(capture: GraphCapture) {
    const { scheduler, allocator, defaultStream: stream } = capture.device;
    const controlAddresses = capture.chunks.map(({ controlAddress }) => controlAddress);
    this.#capture = capture;
    this.#resources = {
      scheduler,
      allocator,
      graph: capture.createGraph(),
      temporaries: capture.temporaries,
      controlAddresses,
      stream,
    };
    [this.#regions, this.#writes] = [[...capture.regions.keys()], [...capture.regions.values()]];
    this.#specializations = new Set(capture.launches.map(({ specialization }) => specialization));
    resourceFinalizer.register(this, this.#resources, this);
  }

  launchGraph(stream: StreamState): void {
    this.#assertLaunchable();
    // Graph launches share their control buffers, so they must never overlap.
    if (stream !== this.#resources.stream) stream.commands.waitForStream(this.#resources.stream.commands);
    this.#resources.stream = stream;
    for (const region of this.#capture.initialFills) stream.beginOperation(new Overwrite(region));
    const launch = new GraphLaunch(this.#regions, this.#writes, () => this.#retireLaunch());
    stream.beginOperation(launch);
    stream.commands.launchGraph(this.#resources.graph);
    if (++this.#pendingCount % CHECKPOINT_INTERVAL !== 0) return;
    stream.addCheckpoint(launch);
    stream.retireCompletedOperations();
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    resourceFinalizer.unregister(this);
    if (this.#pendingCount === 0) releaseResources(this.#resources);
  }

  #assertLaunchable(): void {
    if (this.#isDisposed) throw new Error('This recording has been disposed.');
    for (const array of this.#capture.arrays)
      if (array.isDisposed) throw new Error('An array in this recording has been disposed.');
    for (const specialization of this.#specializations) {
      if (!specialization.isUpToDate())
        throw new Error(
          `A value that kernel ${specialization.manifest.name} captures has changed. Record it again.`,
        );
    }
  }

  /** Returns the failure of one graph launch. All that were queued before the records could be cleared share one. */
  #retireLaunch(): Error | undefined {
    const failed = this.#failure ? undefined : this.#capture.launches.find((launch) => launch.hasFailed);
    const error = (this.#failure ??= failed && readFailure(failed.specialization, failed.buffers, failed));
    if (--this.#pendingCount > 0) return error;
    if (this.#isDisposed) releaseResources(this.#resources);
    else if (error) this.#clearFailures();
    return error;
  }

  #clearFailures(): void {
    this.#failure = undefined;
    for (const launch of this.#capture.launches) {
      const { buffers } = launch;
      const { manifest } = launch.specialization;
      this.#resources.stream.commands.fillMemory(
        buffers.controlAddress,
        ZERO_WORD,
        manifest.controlBytes / ZERO_WORD.length,
      );
      viewBytes(viewStatusRecord(manifest, buffers)).fill(0);
      buffers.chunk.view.setUint32(buffers.resultOffset + RESULT_BUFFER.failed, 0);
      launch.fault = undefined;
    }
  }
}
