// The device interface: everything that the runtime requires of a GPU or of the simulator.
import type { PausedThread } from './breakpoint.js';
import type { SourcePosition } from './device-function.js';
import type { FindingRule, RuleDefinition } from './findings.js';
import type { Manifest } from './manifest.js';
import type { Dim3 } from './scalars.js';

export type { Dim3 };

/** A byte address below 2^53. Device memory and pinned host memory share one address space. */
export type Address = number;

export interface DeviceLimits {
  readonly multiprocessors: number;
  readonly maxThreadsPerBlock: number;
  readonly maxBlockDim: Dim3;
  readonly maxGridDim: Dim3;
  /** The static plus dynamic shared memory that one block can have. */
  readonly maxSharedBytes: number;
  readonly memoryBytes: number;
  /** 90 for sm_90. */
  readonly computeCapability: number;
  readonly cooperativeLaunch: boolean;
  readonly warpSize: number;
  /** The peak clock rate of the multiprocessors. */
  readonly clockMHz: number;
  readonly l2CacheBytes: number;
}

export interface Backend {
  readonly kind: 'cuda' | 'sim';
  readonly name: string;
  readonly limits: DeviceLimits;
  /** How many incomplete launches, copies and fills may be queued before queueing another can block the thread. */
  readonly maxQueuedCommands?: number;
  /** Set once the context is corrupted. Every later call throws this error. */
  readonly stickyError?: Error | undefined;
  /** Loads `entry` from `ptx`. Throws a `PtxError` if the device rejects the text. */
  loadKernel(ptx: string, entry: EntryPoint): LoadedKernel;
  /** False while `load` would block until running work had completed. */
  canLoadWithoutBlocking(): boolean;
  /** Streams may share a queue when many are in use. With `isExclusive`, no later stream shares this one's. */
  createStream(isExclusive?: boolean): BackendStream;
  /** Allocates zeroed host memory that copies and kernels can access. It is freed when its buffer is collected. */
  allocatePinnedMemory(bytes: number): PinnedMemory;
  /** Reads a few hundred `bytes` of device memory at `address` immediately, ahead of all queued work. */
  peekMemory(address: Address, bytes: number): ArrayBuffer;
  /** Writes the 32-bit `word` to `address` immediately, ahead of all queued work, so that a running kernel sees it. */
  pokeWord(address: Address, word: number): void;
  /** Returns the allocation, made by any library, that contains `address` and that this GPU can access. */
  findMemoryRange?(address: Address): { readonly address: Address; readonly bytes: number } | undefined;
}

/** The driver's handles, for another library. */
export interface NativeHandles {
  /** A `CUstream`, which is also a `cudaStream_t`. */
  readonly stream: bigint;
  /** The `CUcontext`, which is current. */
  readonly context: bigint;
  /** The ordinal of the GPU. */
  readonly device: number;
}

export interface EntryPoint {
  readonly name: string;
  /** The offset of each `.param`, naturally aligned and in order. Any beyond the entry's last are not passed. */
  readonly parameterOffsets: readonly number[];
  readonly parameterBytes: number;
  /** Entries that are loaded from one text with the same object here share the module's variables. */
  readonly module?: object;
  /** The PTX comes from another compiler, so the simulator ignores the hints of `simulator-hints.ts` in it. */
  readonly isExternal?: boolean;
  /** The simulator gives the kernel no stale values even if it has a seed, which is faster without checks. */
  readonly ignoresSeed?: boolean;
  /** The undefined functions whose calls the simulator passes to `FaultObserver.callFunction`. */
  readonly hostFunctions?: ReadonlySet<string>;
  /** The simulator calls this for each `thread` that moves `index` into the `breakpoint` hint register. */
  readonly pauseAtBreakpoint?: (index: number, thread: PausedThread) => void;
  /** Enables the simulator's race detector, and gives it the names of the arrays. */
  readonly checked?: Pick<Manifest, 'parameters' | 'dynamicShared'>;
}

export interface LoadedKernel {
  /** The arguments of the next launch, little-endian. `BackendStream.launchKernel` copies them. */
  readonly parameters: DataView;
  /** The largest block that the kernel's register count allows. */
  readonly maxThreadsPerBlock: number;
  /** Zero on a device that does not allocate hardware registers. */
  readonly registersPerThread: number;
  /** Local arrays, stack frames and spilled registers. */
  readonly localBytesPerThread: number;
  readonly staticSharedBytes: number;
  /** How many blocks of `threadsPerBlock` threads and `dynamicSharedBytes` can be co-resident on the whole device. */
  getResidentBlockCount(threadsPerBlock: number, dynamicSharedBytes: number): number;
}

export interface BackendLaunchConfig {
  readonly blocks: Dim3;
  readonly threadsPerBlock: Dim3;
  readonly dynamicSharedBytes: number;
  /** All blocks are co-resident. The runtime has checked that they fit. */
  readonly cooperative: boolean;
}

export interface PinnedMemory {
  readonly buffer: ArrayBuffer;
  readonly address: Address;
}

/** Work runs in the order queued, and no method waits for a kernel. Separate streams run concurrently. */
export interface BackendStream {
  /** Allocates `bytes` with unspecified contents, aligned to 256 bytes. Throws an `OutOfMemoryError`. */
  allocateMemory(bytes: number): Address;
  freeMemory(address: Address): void;
  /** Copies `bytes` between two ranges that do not overlap. Either may be pinned host memory. */
  copyMemory(to: Address, from: Address, bytes: number): void;
  /** Copies pageable `source` to `to` synchronously. Returns false, with nothing done, if that could wait for a kernel. */
  tryUpload?(to: Address, source: Uint8Array): boolean;
  /** Copies from `from` to pageable `target` synchronously, on the same condition as `tryUpload`. */
  tryDownload?(target: Uint8Array, from: Address): boolean;
  /** Writes `count` copies of an `element` of 1, 2, 4 or 8 bytes to `address`. Returns the command count if above 1. */
  fillMemory(address: Address, element: Uint8Array, count: number): number | void;
  launchKernel(kernel: LoadedKernel, config: BackendLaunchConfig, observer: FaultObserver): void;
  /** Records the point after all work queued so far. Only an event with `isTimed` can measure time. */
  recordEvent(isTimed: boolean): BackendEvent;
  /** Makes this stream's later work wait until `event`, which may belong to another stream, is complete. */
  waitForEvent(event: BackendEvent): void;
  /** Captures, without running them, the launches, fills and copies that `enqueue` makes on this stream. */
  captureGraph(enqueue: () => void): Graph;
  launchGraph(graph: Graph): void;
  /** Calls `submit`, which queues another library's work on this stream of a GPU. */
  callWithHandles?<T>(submit: (handles: NativeHandles) => T): T;
  /** Work that is already queued still runs. */
  dispose(): void;
}

export interface BackendEvent {
  /** Throws the sticky error, if there is one. */
  isComplete(): boolean;
  /** Does not block the event loop. Rejects with the sticky error, if there is one. */
  waitForCompletion(): Promise<void>;
  /** The device time from `start` to this event. Both are timed and complete. */
  getMillisecondsSince(start: BackendEvent): number;
  /** The event is not used again. A stream that already waits for it still does. */
  dispose(): void;
}

export interface Graph {
  /** Graph launches that are already queued still run. */
  dispose(): void;
}

export interface ArrayElement {
  readonly array: string;
  readonly index: number;
}

/** A thread at an instruction. */
export interface ThreadLocation {
  /** From the `.file` and `.loc` directives, with the file name as written there. */
  readonly position?: SourcePosition;
  readonly ptxLine: number;
  readonly block: number;
  readonly thread: number;
}

export interface ThreadAction extends ThreadLocation {
  /** Such as `read`, `write` or `spin`. */
  readonly action: string;
}

/** An error that the simulator detected in a launch. A GPU reports none. */
export interface DeviceFault extends ThreadLocation {
  readonly kind: 'bounds' | 'barrier' | 'deadlock' | 'race' | 'uninitialized' | 'assert';
  readonly message: string;
  readonly element?: ArrayElement;
  /** The two accesses of a race, the earlier first, or the locations at which threads wait. */
  readonly accesses?: readonly ThreadAction[];
  /** For a failed assertion or a deadlock: the loads that returned the stale values that may have caused it. */
  readonly staleLoads?: readonly ThreadAction[];
}

export interface Finding extends DeviceFault {
  readonly rule: FindingRule;
  readonly severity: RuleDefinition['severity'];
  /** The rule and the source positions. It does not depend on the seed, the threads or the launch. */
  readonly id: string;
  /** Whether the launch ended with it. */
  readonly isFatal: boolean;
}

/** Consecutive bytes of global memory that one source line accessed. The location is that of the first of them. */
export interface AccessedRange extends ThreadLocation {
  readonly address: Address;
  readonly bytes: number;
  readonly isWrite: boolean;
  /** Whether all of the launch's reads, or all of its writes, of these bytes were atomic or volatile. */
  readonly isAtomic: boolean;
}

/** What the host knows about an allocation when a launch starts. */
export interface AllocationInfo {
  /** Replaces the parameter's name in reports. */
  readonly name?: string;
  /** One element for each byte, which is 0 if nothing has written it. Undefined if all bytes count as written. */
  readonly initializedBytes?: Uint8Array | undefined;
}

export interface FaultObserver {
  /** Set before any event behind the launch completes. */
  fault?: DeviceFault | undefined;
  /** Set instead of `fault` once `hasFailed`: returns `DeviceFault.staleLoads` for the `block` and `thread` that failed. */
  listStaleLoads?: ((block: number, thread: number) => ThreadAction[]) | undefined;
  /** A thread has reported a failure of its own, so a later fault is only a consequence. */
  readonly hasFailed?: boolean;
  /** The launch has a timeout or a signal, so an endless wait may be intended. */
  readonly isStoppable?: boolean;
  /** The host has set the abort flag in the launch's result buffer. */
  readonly isAbortRequested?: boolean;
  /**
   * Receives each distinct finding of the launch once. If it is set, the launch continues after a `finding` that is not
   * fatal, and only a fatal one also sets `fault`. Otherwise the first error ends the launch, and warnings are dropped.
   */
  reportFinding?(finding: Finding): void;
  /** Receives the global memory that a launch with checks has accessed, before any event behind it completes. */
  recordFootprint?(ranges: AccessedRange[]): void;
  /** Describes the allocation that starts at `address`, for a launch with checks. */
  findAllocation?(address: Address): AllocationInfo | undefined;
  /** Polled while the launch is in a proved deadlock, which is not reported while the host could still end it. */
  isHostRunning?(): boolean;
  /**
   * Executes the call of `name`, one of `EntryPoint.hostFunctions`, and returns its integer result. `args` has the bytes of
   * each argument. `storeBytes` writes to a generic address of the calling thread, and is not checked for races.
   */
  callFunction?(
    name: string,
    args: DataView[],
    storeBytes: (address: Address, bytes: Uint8Array) => void,
  ): number;
  /** Receives the `bytes` that the kernel's `printf` writes, which otherwise go to standard output. */
  writeOutput?(bytes: Uint8Array): void;
}

export class OutOfMemoryError extends Error {
  override readonly name = 'OutOfMemoryError';
}

export class PtxError extends Error {
  override readonly name = 'PtxError';

  constructor(
    message: string,
    /** The one-based line of the PTX text, if the device names one. */
    readonly ptxLine?: number,
    /** The source position of that line, from the PTX's line table. */
    readonly position?: SourcePosition,
  ) {
    super(message);
  }
}
