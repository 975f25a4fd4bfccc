// A kernel launch: its validation, and its run on the simulator.
import type { AccessedRange, BackendLaunchConfig, FaultObserver, Finding } from '../../abi/backend.js';
import type { Dim3 } from '../../abi/scalars.js';
import { getVolume } from '../../internal.js';
import type { Context } from '../context.js';
import { CudaError, type Status } from '../errors.js';
import type { CallSite } from '../host/call-site.js';
import type { Allocation } from '../memory/allocation.js';
import { mirrorRegisteredMemory } from '../memory/registered-memory.js';
import type { DeviceFunction } from '../modules.js';
import { DeviceRuntime, type ParentLaunch } from './device-runtime.js';
import type { Operation, Work } from './executor.js';
import type { AccessSet, ByteRange } from './stream-races.js';

const HOST_POLL_INTERVAL_MS = 10;
const STATUS_BY_FAULT_KIND: Partial<Record<Finding['kind'], Status>> = {
  assert: 'cudaErrorAssert',
  bounds: 'cudaErrorIllegalAddress',
};

/** Throws the error with which a GPU would reject a launch of `kernelFunction` with `config`. */
function validateLaunch(
  { simulator }: Context,
  kernelFunction: DeviceFunction,
  config: BackendLaunchConfig,
): void {
  const { blocks, threadsPerBlock, dynamicSharedBytes, cooperative } = config;
  const { maxGridDim, maxBlockDim, maxThreadsPerBlock } = simulator.limits;
  const kernel = kernelFunction.getKernel();
  const threadCount = getVolume(threadsPerBlock);
  const rejectLaunch = (status: Status, problem: string): never => {
    throw new CudaError(status, `Kernel ${kernelFunction.name} does not run: ${problem}.`, 'failed-launch');
  };
  const checkExtent = (name: string, extent: Dim3, limit: Dim3): void => {
    if (extent.some((length, axis) => length < 1 || length > limit[axis]))
      rejectLaunch(
        'cudaErrorInvalidValue',
        `its ${name} is ${extent.join(' x ')}, and must be from 1 x 1 x 1 to ${limit.join(' x ')}`,
      );
  };
  checkExtent('grid', blocks, maxGridDim);
  checkExtent('block', threadsPerBlock, maxBlockDim);
  if (threadCount > Math.min(maxThreadsPerBlock, kernel.maxThreadsPerBlock))
    rejectLaunch(
      'cudaErrorInvalidValue',
      `its block has ${threadCount} threads, and the limit is ${kernel.maxThreadsPerBlock}`,
    );
  if (dynamicSharedBytes > kernelFunction.maxDynamicSharedBytes)
    rejectLaunch(
      'cudaErrorInvalidValue',
      `it has ${dynamicSharedBytes} bytes of dynamic shared memory, and its cudaFuncAttributeMaxDynamicSharedMemorySize is ${kernelFunction.maxDynamicSharedBytes}`,
    );
  const residentCount = kernel.getResidentBlockCount(threadCount, dynamicSharedBytes);
  if (cooperative && getVolume(blocks) > residentCount)
    rejectLaunch(
      'cudaErrorCooperativeLaunchTooLarge',
      `its ${getVolume(blocks)} blocks must be co-resident, and ${residentCount} fit`,
    );
}

export class KernelLaunch implements Work, ParentLaunch {
  readonly kernelName: string;
  readonly #context: Context;

  constructor(
    context: Context,
    readonly site: CallSite,
    readonly kernelFunction: DeviceFunction,
    readonly config: BackendLaunchConfig,
    readonly parameters: Buffer,
  ) {
    validateLaunch(context, kernelFunction, config);
    this.#context = context;
    this.kernelName = kernelFunction.name;
  }

  async run(operation: Operation): Promise<number> {
    const { memory, host, reporter, replayCache } = this.#context;
    const { kernelFunction } = this;
    const { isChecked } = kernelFunction;
    kernelFunction.launchCount++;
    reporter.reportLaunch(kernelFunction.name, isChecked);
    const writeBack = await mirrorRegisteredMemory(memory, host);
    const deviceRuntime = new DeviceRuntime(this.#context, this);
    const simulateLaunch = (): Promise<number> => this.#simulateLaunch(operation, isChecked, deviceRuntime);
    const duration = await (isChecked
      ? simulateLaunch()
      : replayCache.runLaunch(this, operation, simulateLaunch));
    if (!isChecked) memory.markAllInitialized();
    await writeBack();
    return duration + (await deviceRuntime.runChildren(operation));
  }

  createChild(
    kernelFunction: DeviceFunction,
    blocks: Dim3,
    threadsPerBlock: Dim3,
    dynamicSharedBytes: number,
    parameters: Buffer,
  ): Work {
    return new KernelLaunch(
      this.#context,
      this.site,
      kernelFunction,
      { blocks, threadsPerBlock, dynamicSharedBytes, cooperative: false },
      parameters,
    );
  }

  async #simulateLaunch(
    operation: Operation,
    isChecked: boolean,
    deviceRuntime: DeviceRuntime,
  ): Promise<number> {
    const kernel = this.kernelFunction.getKernel(isChecked);
    new Uint8Array(kernel.parameters.buffer).set(this.parameters);
    const stream = this.#context.simulator.createStream();
    const start = stream.recordEvent(true);
    stream.launchKernel(kernel, this.config, this.#createObserver(operation, isChecked, deviceRuntime));
    const end = stream.recordEvent(true);
    await end.waitForCompletion();
    for (const allocation of this.#context.memory.liveAllocations) allocation.currentCopy = undefined;
    return end.getMillisecondsSince(start);
  }

  #createObserver(operation: Operation, isChecked: boolean, deviceRuntime: DeviceRuntime): FaultObserver {
    const context = this.#context;
    const { memory, executor } = context;
    const namedAllocations = new Map<string, Allocation>();
    const needsFootprint =
      !executor.ordering.isIsolated(operation.epoch) ||
      // It may allocate memory and write it.
      !this.kernelFunction.getKernel(isChecked).isRepeatable ||
      memory.liveAllocations.values().some((each) => each.initializedBytes);
    let nextPollTime = 0;
    return {
      isStoppable: memory.hasSharedMemory,
      recordFootprint: needsFootprint ? (ranges) => this.#recordFootprint(operation, ranges) : undefined,
      callFunction: (name, args, store) => deviceRuntime.callFunction(name, args, store),
      writeOutput: (bytes) => context.pendingOutput.push(bytes),
      reportFinding: (finding) =>
        this.#reportFinding(finding, finding.element && namedAllocations.get(finding.element.array)),
      findAllocation(address) {
        const allocation = memory.findPointer(address)?.allocation;
        if (!allocation) return undefined;
        return {
          get name() {
            namedAllocations.set(allocation.name, allocation);
            return allocation.name;
          },
          initializedBytes: allocation.initializedBytes,
        };
      },
      isHostRunning() {
        const wasStalled = operation.isStalled;
        executor.markStalled(operation);
        if (performance.now() >= nextPollTime) {
          memory.detectHostWrites();
          nextPollTime = performance.now() + HOST_POLL_INTERVAL_MS;
        }
        return !wasStalled || !executor.isHostBlocked;
      },
    };
  }

  #reportFinding(finding: Finding, allocation: Allocation | undefined): void {
    const context = this.#context;
    if (finding.isFatal)
      context.stickyStatus ??= STATUS_BY_FAULT_KIND[finding.kind] ?? 'cudaErrorLaunchFailure';
    context.reporter.reportKernelFinding(finding, this.kernelFunction.name, this.site, allocation);
  }

  #recordFootprint(operation: Operation, footprint: readonly AccessedRange[]): void {
    const { memory, races } = this.#context;
    const sets = new Map<number, AccessSet & { ranges: ByteRange[] }>();
    for (const { address, bytes, isWrite, isAtomic, position } of footprint) {
      const pointer = memory.findPointer(address);
      if (!pointer) continue;
      const { allocation, offset } = pointer;
      if (isWrite) allocation.markInitialized(offset, bytes);
      const key = allocation.address + 2 * Number(isWrite) + Number(isAtomic);
      const set = sets.getOrInsertComputed(key, () => ({ allocation, isWrite, isAtomic, ranges: [] }));
      set.ranges.push({ start: offset, end: offset + bytes, position });
    }
    races.recordAccesses(operation, [...sets.values()]);
  }
}
