// The `cuda` device: a GPU through the NVIDIA driver alone.
import type {
  Address,
  Backend,
  DeviceLimits,
  EntryPoint,
  LoadedKernel,
  PinnedMemory,
} from '../abi/backend.js';
import type { Allocator } from './allocator.js';
import { Bypass } from './bypass.js';
import { CachingAllocator } from './caching-allocator.js';
import { Context } from './context.js';
import { readDeviceAttributes } from './device-attributes.js';
import { STATUS } from './driver-api.js';
import { Driver, getHostAddress, wrapHostMemory } from './driver.js';
import { insertDependencyWait } from './early-launch.js';
import { EventPool } from './events.js';
import { CudaKernel } from './kernel.js';
import { loadModule, type CudaModule } from './module.js';
import { PoolAllocator } from './pool-allocator.js';
import { StreamPool } from './stream-pool.js';
import { CudaStream } from './stream.js';

export { getHostAddress } from './driver.js';
export { CudaError } from './errors.js';

const MIN_COMPUTE_CAPABILITY = 70;
const HOST_ALLOC_PORTABLE_AND_MAPPED = 3;
/** The memory type, device ordinal, managed flag, range start and range size of `CUpointer_attribute`. */
const POINTER_ATTRIBUTES = Int32Array.of(2, 9, 8, 11, 12);
const MEMORY_TYPE_DEVICE = 2;

let initialized: { driver: Driver | undefined; gpuCount: number } | undefined;

/** Returns 0 if no driver is installed, and throws if one is installed but does not work. */
export function countGpus(): number {
  if (!initialized) {
    const driver = Driver.loadLibrary();
    const status = driver?.raw.cuInit(0) ?? STATUS.noDevice;
    const hasNoGpu = status === STATUS.noDevice || status === STATUS.stubLibrary;
    if (!hasNoGpu) driver!.checkStatus('cuInit', status);
    initialized = { driver, gpuCount: hasNoGpu ? 0 : driver!.callForResult('cuDeviceGetCount') };
  }
  return initialized.gpuCount;
}

/** `ordinal` is less than `countGpus()`. */
export function openGpu(ordinal: number): Backend {
  return new CudaBackend(initialized!.driver!, ordinal);
}

const pinnedMemoryFinalizer = new FinalizationRegistry<{ context: Context; address: Address }>(
  ({ context, address }) =>
    context.releaseWhenIdle((driver) => driver.callToRelease('cuMemFreeHost', address)),
);

class CudaBackend implements Backend {
  readonly kind = 'cuda';
  readonly name: string;
  readonly limits: DeviceLimits;
  /** A hardware queue holds 1,021 commands on an H100, or 734 launches with the largest parameters. */
  readonly maxQueuedCommands = 1000;
  readonly #driver: Driver;
  readonly #context: Context;
  readonly #allocator: Allocator;
  readonly #events: EventPool;
  readonly #streams: StreamPool;
  readonly #bypass: Bypass;
  readonly #sharedModules = new WeakMap<object, CudaModule>();

  constructor(driver: Driver, ordinal: number) {
    const device = driver.callForResult('cuDeviceGet', ordinal);
    const { name, limits, hasMemoryPools, hasWatchdog } = readDeviceAttributes(driver, device);
    if (limits.computeCapability < MIN_COMPUTE_CAPABILITY) {
      throw new Error(
        `Warpstep needs sm_${MIN_COMPUTE_CAPABILITY} or later, and ${name} is sm_${limits.computeCapability}. WARPSTEP_DEVICE=sim runs on the simulator.`,
      );
    }
    driver.hasWatchdog ||= hasWatchdog;
    [this.name, this.limits, this.#driver] = [name, limits, driver];
    this.#context = new Context(driver, device);
    this.#events = new EventPool(this.#context);
    this.#streams = new StreamPool(this.#context);
    this.#allocator = hasMemoryPools
      ? new PoolAllocator(this.#context, limits.memoryBytes)
      : new CachingAllocator(this.#context, this.#events, limits.memoryBytes);
    this.#bypass = new Bypass(this.#context, this.createStream(true), (bytes) =>
      this.allocatePinnedMemory(bytes),
    );
  }

  get stickyError(): Error | undefined {
    return this.#driver.stickyError;
  }

  loadKernel(ptx: string, entry: EntryPoint): LoadedKernel {
    const waitingPtx = entry.isExternal
      ? undefined
      : insertDependencyWait(ptx, this.limits.computeCapability);
    const module =
      (entry.module && this.#sharedModules.get(entry.module)) ?? loadModule(this.#context, waitingPtx ?? ptx);
    if (entry.module) this.#sharedModules.set(entry.module, module);
    return new CudaKernel(this.#context, this.limits, module, entry, waitingPtx !== undefined);
  }

  canLoadWithoutBlocking(): boolean {
    return this.#context.spinUntilIdle();
  }

  createStream(isExclusive = false): CudaStream {
    return new CudaStream(this.#context, this.#allocator, this.#events, this.#streams, isExclusive);
  }

  allocatePinnedMemory(bytes: number): PinnedMemory {
    const address = this.#context.driver.callForResult(
      'cuMemHostAlloc',
      bytes,
      HOST_ALLOC_PORTABLE_AND_MAPPED,
    );
    const buffer = wrapHostMemory(address, bytes);
    pinnedMemoryFinalizer.register(buffer, { context: this.#context, address });
    new Uint8Array(buffer).fill(0);
    return { buffer, address };
  }

  peekMemory(address: Address, bytes: number): ArrayBuffer {
    return this.#bypass.readBytes(address, bytes);
  }

  findMemoryRange(address: Address): { address: Address; bytes: number } | undefined {
    const values = new BigUint64Array(new ArrayBuffer(8 * POINTER_ATTRIBUTES.length));
    const outputs = values.map((_, index) => BigInt(getHostAddress(values) + 8 * index));
    this.#context.driver.callFunction(
      'cuPointerGetAttributes',
      values.length,
      POINTER_ATTRIBUTES,
      outputs,
      address,
    );
    const [memoryType, ordinal, isManaged, start, bytes] = Array.from(values, Number);
    const isOnOtherGpu = memoryType === MEMORY_TYPE_DEVICE && ordinal !== this.#context.device && !isManaged;
    return memoryType === 0 || isOnOtherGpu ? undefined : { address: start, bytes };
  }

  pokeWord(address: Address, word: number): void {
    this.#bypass.writeWord(address, word);
  }
}
