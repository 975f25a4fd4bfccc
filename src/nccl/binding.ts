// The part of nccl.h that Warpstep uses.
import { promisify } from 'node:util';
import { createOldLibraryError, loadSharedLibrary, type NativeFunction } from '../native/shared-library.js';

/** Older versions keep a pending call in thread-local state, where an abort from another thread cannot end it. */
const MIN_VERSION = 22_000;
export const UNIQUE_ID_BYTES = 128;

const DESCRIPTION = {
  name: 'NCCL',
  pathVariable: 'WARPSTEP_NCCL_LIBRARY',
  fileNames: ['libnccl.so.2'],
  installation: 'Install NCCL 2.20 or later, on Linux, from https://developer.nvidia.com/nccl.',
};

/** `ncclDataType_t`. */
export const DATA_TYPES: Readonly<Record<string, number | undefined>> = {
  Int8Array: 0,
  Uint8Array: 1,
  Int32Array: 2,
  Uint32Array: 3,
  BigInt64Array: 4,
  BigUint64Array: 5,
  Float16Array: 6,
  Float32Array: 7,
  Float64Array: 8,
};
/** `ncclRedOp_t`. */
export const OPERATORS = { sum: 0, product: 1, max: 2, min: 3 } as const;
const IN_PROGRESS = 7;

/**
 * `ncclConfig_t` as of 2.14: its 64-bit size, magic number, version, and `blocking`, which is 0. NCCL uses defaults for
 * the fields beyond that size, or that a later version added.
 */
export const NON_BLOCKING_CONFIG = Uint32Array.of(20, 0, 0xcafebeef, 21_400, 0);

const HANDLE = 'uintptr_t';
/** A buffer is a device address or a pinned array. */
const [BUFFER, DATA] = ['void *', 'void *, size_t, int'];
const DECLARATIONS = {
  ncclGetUniqueId: 'void *',
  ncclCommInitRankConfig: 'void *, int, ncclUniqueId, int, void *',
  ncclCommGetAsyncError: `${HANDLE}, void *`,
  ncclCommFinalize: HANDLE,
  ncclCommDestroy: HANDLE,
  ncclCommAbort: HANDLE,
  ncclGroupStart: 'void',
  ncclGroupEnd: 'void',
  ncclAllReduce: `${BUFFER}, ${DATA}, int, ${HANDLE}, ${HANDLE}`,
  ncclBroadcast: `${BUFFER}, ${DATA}, int, ${HANDLE}, ${HANDLE}`,
  ncclAllGather: `${BUFFER}, ${DATA}, ${HANDLE}, ${HANDLE}`,
  ncclSend: `${DATA}, int, ${HANDLE}, ${HANDLE}`,
  ncclRecv: `${DATA}, int, ${HANDLE}, ${HANDLE}`,
};
type FunctionName = keyof typeof DECLARATIONS;

export class Nccl {
  readonly #functions: Record<FunctionName, NativeFunction & { async: Function }>;
  readonly #getErrorString: (status: number) => string;

  constructor() {
    const library = loadSharedLibrary(DESCRIPTION);
    const version = new Int32Array(1);
    library.bindFunction('int ncclGetVersion(void *)')(version);
    if (version[0] < MIN_VERSION)
      throw createOldLibraryError(
        DESCRIPTION,
        library.path,
        `its version code is ${version[0]}, below ${MIN_VERSION}`,
      );
    library.defineByteStruct('ncclUniqueId', UNIQUE_ID_BYTES);
    this.#getErrorString = library.bindFunction('const char *ncclGetErrorString(int)');
    this.#functions = Object.fromEntries(
      Object.entries(DECLARATIONS).map(([name, types]) => [
        name,
        library.bindFunction(`int ${name}(${types})`),
      ]),
    ) as never;
  }

  /** Throws unless the function `name` succeeds or is in progress. */
  callFunction(name: FunctionName, ...args: unknown[]): void {
    this.#checkStatus(name, this.#functions[name](...args));
  }

  /** Frees `communicator` on another thread, since that waits for running kernels. */
  async releaseCommunicator(name: 'ncclCommDestroy' | 'ncclCommAbort', communicator: bigint): Promise<void> {
    this.#checkStatus(name, (await promisify(this.#functions[name].async)(communicator)) as number);
  }

  /** Returns whether a call on `communicator` is still in progress on the host. Throws if the communicator has failed. */
  isInProgress(communicator: bigint): boolean {
    const status = new Int32Array(1);
    this.callFunction('ncclCommGetAsyncError', communicator, status);
    this.#checkStatus('ncclCommGetAsyncError', status[0]);
    return status[0] === IN_PROGRESS;
  }

  #checkStatus(name: FunctionName, status: number): void {
    if (status === 0 || status === IN_PROGRESS) return;
    throw new Error(
      `NCCL failed: ${this.#getErrorString(status)} (${name}, status ${status}). NCCL_DEBUG=WARN shows details.`,
    );
  }
}
