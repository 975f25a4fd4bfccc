// A CUDA stream.
import type {
  Address,
  BackendLaunchConfig,
  LoadedKernel,
  BackendEvent,
  BackendStream,
  Graph,
  NativeHandles,
} from '../abi/backend.js';
import type { Allocator } from './allocator.js';
import type { Context } from './context.js';
import type { CallName, Handle } from './driver-api.js';
import type { CudaEvent, EventPool } from './events.js';
import type { CudaKernel } from './kernel.js';
import { LaunchConfigStruct } from './launch-config.js';
import type { StreamPool } from './stream-pool.js';

const CAPTURE_MODE_RELAXED = 2;
/** CUDA 12.3, the first whose graphs can hold an early launch. */
const MIN_EARLY_CAPTURE_VERSION = 12_030;
/** Long enough for an allocation, or a small copy, that has just been queued. */
const IDLE_TIMEOUT_MS = 0.05;
/** Setting this many words one by one takes as long as a copy does. */
const MAX_STRIDED_WORDS = 4096;

interface CudaGraph extends Graph {
  readonly handle: Handle;
}

export class CudaStream implements BackendStream {
  readonly handle: Handle;
  readonly #config: LaunchConfigStruct;
  readonly #context: Context;
  readonly #allocator: Allocator;
  readonly #events: EventPool;
  readonly #pool: StreamPool;
  #allowsEarlyLaunch = true;

  constructor(
    context: Context,
    allocator: Allocator,
    events: EventPool,
    pool: StreamPool,
    isExclusive: boolean,
  ) {
    this.#pool = pool;
    this.#context = context;
    this.#allocator = allocator;
    this.#events = events;
    this.handle = pool.acquireHandle(isExclusive);
    this.#config = new LaunchConfigStruct(this.handle);
  }

  allocateMemory(bytes: number): Address {
    return this.#allocator.allocateMemory(bytes, this.handle);
  }

  freeMemory(address: Address): void {
    this.#allocator.freeMemory(address, this.handle);
  }

  copyMemory(to: Address, from: Address, bytes: number): void {
    const driver = this.#context.streamDriver;
    driver.checkStatus('cuMemcpyAsync', driver.raw.cuMemcpyAsync(to, from, bytes, this.handle));
  }

  tryUpload(to: Address, source: Uint8Array): boolean {
    return this.#copyBytesIfIdle('cuMemcpyHtoDAsync_v2', to, source, source.length);
  }

  tryDownload(target: Uint8Array, from: Address): boolean {
    return this.#copyBytesIfIdle('cuMemcpyDtoHAsync_v2', target, from, target.length);
  }

  #copyBytesIfIdle(
    name: CallName,
    to: Address | Uint8Array,
    from: Address | Uint8Array,
    bytes: number,
  ): boolean {
    const { driver } = this.#context;
    // Streams share hardware queues, so this copy could wait for a kernel of any stream.
    if (!this.#context.spinUntilIdle(IDLE_TIMEOUT_MS)) return false;
    driver.callFunction(name, to, from, bytes, this.handle);
    // The driver may still be using pageable memory when the call returns.
    driver.callFunction('cuStreamSynchronize', this.handle);
    return true;
  }

  fillMemory(address: Address, element: Uint8Array, count: number): number | void {
    const { driver } = this.#context;
    const bytes = Buffer.from(element);
    if (bytes.length === 1)
      return driver.callFunction('cuMemsetD8Async', address, bytes[0], count, this.handle);
    if (bytes.length === 2)
      return driver.callFunction('cuMemsetD16Async', address, bytes.readUInt16LE(), count, this.handle);
    const setWords = (word: number, wordCount: number): void =>
      driver.callFunction('cuMemsetD32Async', address, word, wordCount, this.handle);
    const [low, high] = [bytes.readUInt32LE(), bytes.readUInt32LE(bytes.length - 4)];
    if (low === high) return setWords(low, (count * bytes.length) / 4);
    // The driver has no 64-bit fill. A strided fill sets the high words of a prefix, which copies then double.
    const prefixLength = Math.min(count, MAX_STRIDED_WORDS);
    setWords(low, prefixLength * 2);
    driver.callFunction('cuMemsetD2D32Async', address + 4, 8, high, 1, prefixLength, this.handle);
    let commandCount = 2;
    for (let filledLength = prefixLength; filledLength < count; filledLength *= 2, commandCount++)
      this.copyMemory(address + filledLength * 8, address, Math.min(filledLength, count - filledLength) * 8);
    return commandCount;
  }

  launchKernel(kernel: LoadedKernel, config: BackendLaunchConfig): void {
    const { handle, parameterList, canLaunchEarly } = kernel as CudaKernel;
    const struct = this.#config.encodeConfig(config, canLaunchEarly && this.#allowsEarlyLaunch);
    if (this.#context.streamDriver.raw.cuLaunchKernelEx(struct, handle, parameterList, 0) === 0) return;
    // Other native code may have made its own context current.
    this.#context.driver.callFunction('cuLaunchKernelEx', struct, handle, parameterList, 0);
  }

  recordEvent(isTimed: boolean): BackendEvent {
    return this.#events.recordEvent(this.handle, isTimed);
  }

  waitForEvent(event: BackendEvent): void {
    this.#context.driver.callFunction('cuStreamWaitEvent', this.handle, (event as CudaEvent).handle, 0);
  }

  captureGraph(enqueue: () => void): Graph {
    const context = this.#context;
    const { driver } = context;
    const captured = new BigUint64Array(1);
    driver.callFunction('cuStreamBeginCapture_v2', this.handle, CAPTURE_MODE_RELAXED);
    let handle: Handle;
    try {
      try {
        this.#allowsEarlyLaunch = driver.cudaVersion >= MIN_EARLY_CAPTURE_VERSION;
        enqueue();
      } finally {
        this.#allowsEarlyLaunch = true;
        // A capture that has failed also fails here, without a graph. The first error is the one to report.
        driver.raw.cuStreamEndCapture(this.handle, captured);
      }
      handle = driver.callForResult('cuGraphInstantiateWithFlags', Number(captured[0]), 0);
    } finally {
      if (captured[0] !== 0n) driver.callToRelease('cuGraphDestroy', Number(captured[0]));
    }
    const graph: CudaGraph = {
      handle,
      dispose: () => context.releaseWhenIdle(() => driver.callToRelease('cuGraphExecDestroy', handle)),
    };
    return graph;
  }

  launchGraph(graph: Graph): void {
    this.#context.driver.callFunction('cuGraphLaunch', (graph as CudaGraph).handle, this.handle);
  }

  callWithHandles<T>(submit: (handles: NativeHandles) => T): T {
    const { handle, device, streamDriver } = this.#context;
    const handles = { stream: BigInt(this.handle), context: BigInt(handle), device };
    if (streamDriver.stickyError) throw streamDriver.stickyError;
    return streamDriver.callInContext(handle, () => submit(handles));
  }

  dispose(): void {
    this.#pool.releaseHandle(this.handle);
  }
}
