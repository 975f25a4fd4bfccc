// Collects the launches and fills of `device.record`, and captures them as one graph.
import type { BackendStream, DeviceFault, FaultObserver, Graph } from '../../abi/backend.js';
import type { LaunchConfig } from '../kernels/launch-config.js';
import type { KernelSpecialization } from '../kernels/specialization.js';
import { viewBytes } from '../memory/bytes.js';
import type { DeviceState } from '../memory/device-state.js';
import { DeviceView } from '../memory/device-view.js';
import type { Allocation, Region } from '../scheduling/operation.js';
import { createFindingSink } from './failures.js';
import { BufferChunk, ZERO_WORD, type LaunchBuffers } from './launch-buffers.js';
import type { LaunchPlan } from './launch-plan.js';
import { getStatusRecordBytes, hasReportedFailure } from './results.js';

export class CapturedLaunch implements FaultObserver {
  fault: DeviceFault | undefined = undefined;
  readonly specialization: KernelSpecialization;
  readonly buffers: LaunchBuffers;

  constructor(specialization: KernelSpecialization, buffers: LaunchBuffers) {
    this.specialization = specialization;
    this.buffers = buffers;
  }

  get reportFinding(): FaultObserver['reportFinding'] {
    return createFindingSink(this.specialization);
  }

  get hasFailed(): boolean {
    return this.fault !== undefined || hasReportedFailure(this.buffers);
  }
}

type Command = (stream: BackendStream) => void;

const activeCaptures = new WeakMap<DeviceState, GraphCapture>();

export class GraphCapture {
  readonly device: DeviceState;
  readonly launches: CapturedLaunch[] = [];
  readonly chunks: BufferChunk[] = [];
  /** Each region that the graph accesses, and whether it may write that. */
  readonly regions = new Map<Region, boolean>();
  /** The regions that are filled before any launch accesses their allocation, which clears their poison. */
  readonly initialFills: Region[] = [];
  readonly arrays = new Set<DeviceView>();
  /** The memory that only the graph uses. */
  readonly temporaries: Allocation[] = [];
  readonly #commands: Command[] = [];
  readonly #launchedAllocations = new Set<Allocation>();

  constructor(device: DeviceState) {
    this.device = device;
  }

  /** Calls `queueWork`, whose launches and fills on the device are added here instead of being queued. */
  collectWork(queueWork: () => void): void {
    activeCaptures.set(this.device, this);
    this.device.isCapturing = true;
    try {
      queueWork();
    } catch (error) {
      for (const allocation of this.temporaries) this.device.allocator.freeAllocation(allocation);
      throw error;
    } finally {
      this.device.isCapturing = false;
      activeCaptures.delete(this.device);
    }
  }

  /** Adds the command `fill`, which overwrites `region` of `array`. */
  addFill(array: DeviceView, region: Region, fill: Command): void {
    if (!this.#launchedAllocations.has(region.allocation)) this.initialFills.push(region);
    this.#addAccess(array, region, true);
    this.#commands.push(fill);
  }

  addLaunch({ loaded, args }: LaunchPlan, config: LaunchConfig, regions: readonly Region[]): void {
    const { manifest, writes } = loaded.specialization;
    if (manifest.log) throw new Error(`Kernel ${manifest.name} calls console.log, so it cannot be recorded.`);
    args
      .filter((arg) => arg instanceof DeviceView)
      .forEach((array, index) => this.#addAccess(array, regions[index], writes[index]));
    for (const { allocation } of regions) this.#launchedAllocations.add(allocation);
    const buffers = this.#allocateBuffers(config);
    const launch = new CapturedLaunch(loaded.specialization, buffers);
    this.launches.push(launch);
    loaded.setArguments(config, args, regions);
    loaded.setBuffers(buffers.controlAddress, buffers.resultAddress);
    const parameters = viewBytes(loaded.kernel.parameters);
    const savedParameters = parameters.slice();
    // Only the scratch memory is zeroed, so that a later graph launch cannot erase a failure that the host has not seen.
    const recordBytes = getStatusRecordBytes(manifest);
    const scratchWords = (config.zeroedControlBytes - recordBytes) / ZERO_WORD.length;
    this.#commands.push((stream) => {
      if (scratchWords > 0) stream.fillMemory(buffers.controlAddress + recordBytes, ZERO_WORD, scratchWords);
      parameters.set(savedParameters);
      stream.launchKernel(loaded.kernel, config, launch);
    });
  }

  /** The commands stay referenced, since they keep the kernels' modules loaded. */
  createGraph(): Graph {
    const { utilityStream } = this.device;
    return utilityStream.captureGraph(() => this.#commands.forEach((command) => command(utilityStream)));
  }

  #addAccess(array: DeviceView, region: Region, isWrite: boolean): void {
    this.arrays.add(array);
    this.regions.set(region, isWrite || this.regions.get(region) === true);
  }

  #allocateBuffers(config: LaunchConfig): LaunchBuffers {
    const buffers = this.chunks.at(-1)?.tryAllocateBuffers(config);
    if (buffers) return buffers;
    const chunk = new BufferChunk(this.device, this.device.defaultStream.commands, config);
    this.chunks.push(chunk);
    return chunk.tryAllocateBuffers(config)!;
  }
}

/** Returns the capture that `device.record` is collecting on `device`, if it is running. */
export function findActiveCapture(device: DeviceState): GraphCapture | undefined {
  return device.isCapturing ? activeCaptures.get(device) : undefined;
}
