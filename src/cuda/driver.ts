// Calls the NVIDIA driver through koffi, and turns its statuses into errors.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { OutOfMemoryError } from '../abi/backend.js';
import { locateDriver, SIGNATURES, STATUS, type CallName, type Handle } from './driver-api.js';
import { CudaError, describeStickyCause, isStickyStatus } from './errors.js';

/** CUDA 12.0, which came with driver 525. */
const MIN_CUDA_VERSION = 12_000;

type Argument = number | string | ArrayBufferView;
type RawCall = (...args: Argument[]) => number;

let loadedKoffi: typeof Koffi | undefined;

/** Loads koffi on first use, so that a program on the simulator does not pay for it at start-up. */
export function loadKoffi(): typeof Koffi {
  return (loadedKoffi ??= createRequire(import.meta.url)('koffi') as typeof Koffi);
}

/** Returns the address of `view`, whose bytes V8 must not move: it must have been created from a buffer. */
export function getHostAddress(view: ArrayBufferView): number {
  return Number(loadKoffi().address(view));
}

/** Returns a buffer over the `bytes` of native memory at `address`. */
export function wrapHostMemory(address: number, bytes: number): ArrayBuffer {
  // `transfer` gives a plain buffer over the same memory. Node aborts at exit if an addon's is marked untransferable.
  return loadKoffi().view(BigInt(address), bytes).transfer();
}

export class Driver {
  /** The unchecked functions, for callers that inspect a status before they pass it to `checkStatus`. */
  readonly raw: Record<CallName, RawCall>;
  /** The latest version of CUDA that it supports, such as 12,030 for 12.3. */
  readonly cudaVersion: number;
  /** Whether an open GPU limits the run time of kernels. */
  hasWatchdog = false;
  /** Every later call throws this same object, so the runtime can tell whether it has been reported. */
  stickyError: CudaError | undefined;
  readonly #getErrorString: (status: number, text: [string | null]) => number;
  readonly #output = new BigUint64Array(1);

  /** Returns undefined if no driver is installed. */
  static loadLibrary(): Driver | undefined {
    const koffi = loadKoffi();
    const { library, installedFiles } = locateDriver();
    let handle: Koffi.LibraryHandle;
    try {
      handle = koffi.load(library);
    } catch (cause) {
      if (!installedFiles.some((file) => existsSync(file))) return undefined;
      throw new Error(`An NVIDIA driver is installed, but ${library} does not load.`, { cause });
    }
    const version = new Int32Array(1);
    handle.func('cuDriverGetVersion', 'int', ['void *'])(version);
    // The toolkit's stub library, which is not a driver, reports no version.
    if (version[0] === 0) return undefined;
    if (version[0] < MIN_CUDA_VERSION) {
      throw new Error(
        'Warpstep needs NVIDIA driver 525 or later, and this one is older. WARPSTEP_DEVICE=sim runs on the simulator.',
      );
    }
    return new Driver(handle, version[0]);
  }

  constructor(library: Koffi.LibraryHandle, cudaVersion: number) {
    this.cudaVersion = cudaVersion;
    const calls = Object.entries(SIGNATURES).map(([name, types]) => [name, library.func(name, 'int', types)]);
    // The copy has fast properties, which an object created from entries loses at this size.
    // oxlint-disable-next-line unicorn/no-useless-spread
    this.raw = { ...(Object.fromEntries(calls) as Record<CallName, RawCall>) };
    this.#getErrorString = library.func('int cuGetErrorString(int, _Out_ const char **)');
  }

  /** Throws unless `status`, which the function `name` returned, is success. */
  checkStatus(name: CallName, status: number): void {
    if (status === 0) return;
    if (this.stickyError) throw this.stickyError;
    if (status === STATUS.outOfMemory)
      throw new OutOfMemoryError(`The NVIDIA driver is out of memory (${name}).`);
    const text: [string | null] = [null];
    const description = this.#getErrorString(status, text) === 0 ? text[0] : 'unknown error';
    const message = `The NVIDIA driver failed: ${description} (${name}, status ${status}).`;
    if (!isStickyStatus(status) || name === 'cuInit') throw new CudaError(message, status);
    const cause = describeStickyCause(status, this.hasWatchdog);
    this.stickyError = new CudaError(
      `${message} The CUDA context is corrupted, so this process can no longer use the GPU. ${cause}`,
      status,
    );
    // The driver does not repeat every such status, and work that seemed to succeed afterwards could not be trusted.
    for (const each of Object.keys(this.raw) as CallName[]) this.raw[each] = () => status;
    throw this.stickyError;
  }

  callFunction(name: CallName, ...args: Argument[]): void {
    this.checkStatus(name, this.raw[name](...args));
  }

  /** Makes a call that frees a resource. After a sticky error there is nothing left to free, so that does not throw. */
  callToRelease(name: CallName, ...args: Argument[]): void {
    try {
      this.callFunction(name, ...args);
    } catch (error) {
      if (error !== this.stickyError) throw error;
    }
  }

  /** Makes a call whose first parameter receives a handle, an address or a count, and returns that. */
  callForResult(name: CallName, ...args: Argument[]): number {
    this.#output[0] = 0n;
    this.callFunction(name, this.#output, ...args);
    return Number(this.#output[0]);
  }

  /** Creates a context on `device`, without making it current. */
  createContext(device: number): Handle {
    this.callForResult('cuCtxCreate_v2', 0, device);
    return this.callForResult('cuCtxPopCurrent_v2');
  }

  /**
   * Calls `action` with `context` current, and then restores the thread's context, which other native code may rely on.
   * A thread that had none keeps `context`, as it would after a call to the CUDA runtime.
   */
  callInContext<T>(context: Handle, action: () => T): T {
    const previous = this.#getCurrentContext();
    if (previous !== context) this.callToRelease('cuCtxSetCurrent', context);
    try {
      return action();
    } finally {
      const expected = previous || context;
      if (this.#getCurrentContext() !== expected) this.callToRelease('cuCtxSetCurrent', expected);
    }
  }

  #getCurrentContext(): Handle {
    this.#output[0] = 0n;
    this.raw.cuCtxGetCurrent(this.#output);
    return Number(this.#output[0]);
  }

  /** Whether the work before the stream or event `handle` has completed. */
  isComplete(name: 'cuStreamQuery' | 'cuEventQuery', handle: Handle): boolean {
    const status = this.raw[name](handle);
    if (status !== STATUS.notReady) this.checkStatus(name, status);
    return status === 0;
  }

  /** Whether none of `streams` has work left. A corrupted context counts as idle, so that the next call reports it. */
  areStreamsIdle(streams: Iterable<Handle>): boolean {
    return Iterator.from(streams).every((stream) => this.raw.cuStreamQuery(stream) !== STATUS.notReady);
  }
}
