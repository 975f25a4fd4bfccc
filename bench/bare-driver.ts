// The lower bound on the cost of a launch or copy from Node: direct driver calls through koffi.
import koffi from 'koffi';

const [POINTER, HANDLE, UNSIGNED, SIZE] = ['void *', 'uint64', 'uint32', 'size_t'];
const NON_BLOCKING_STREAM = 1;
// The maximum size of a kernel's parameters that every GPU supports.
const PARAMETER_BYTES = 4096;

type DriverCall = (...args: unknown[]) => number;

/** Returns the PTX of an empty kernel that has the parameters of the entry point in `ptx`. */
function createEmptyKernel(ptx: string): { text: string; parameters: number } {
  const parameterList = /\.entry\s+[\w$]+\s*\(([^)]*)\)/.exec(ptx)?.[1];
  if (parameterList === undefined) throw new Error('the PTX has no entry point');
  return {
    text: `.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry empty(${parameterList})\n{\nret;\n}\n`,
    parameters: parameterList.split(',').length,
  };
}

function checkStatus(name: string, status: number): void {
  if (status !== 0) throw new Error(`${name} returned ${status}`);
}

/** Calls the driver on one stream of the first GPU. */
export class BareDriver {
  readonly #library = koffi.load(process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
  readonly #upload = this.#bindFunction('cuMemcpyHtoDAsync_v2', [HANDLE, POINTER, SIZE, HANDLE]);
  readonly #download = this.#bindFunction('cuMemcpyDtoHAsync_v2', [POINTER, HANDLE, SIZE, HANDLE]);
  readonly #wait = this.#bindFunction('cuStreamSynchronize', [HANDLE]);
  readonly #stream: number;
  /** Launches hold only the addresses of these tables, so this list prevents their garbage collection. */
  readonly #parameterTables: BigUint64Array[] = [];

  constructor() {
    this.#callFunction('cuInit', [UNSIGNED], 0);
    this.#callFunction(
      'cuCtxSetCurrent',
      [HANDLE],
      this.#callWithOutput('cuDevicePrimaryCtxRetain', ['int'], 0),
    );
    this.#stream = this.#callWithOutput('cuStreamCreate', [UNSIGNED], NON_BLOCKING_STREAM);
  }

  /** Returns a function that enqueues one thread of an empty kernel with the parameters of `ptx`. */
  createLauncher(ptx: string): () => void {
    const emptyKernel = createEmptyKernel(ptx);
    const module = this.#callWithOutput('cuModuleLoadData', ['str'], emptyKernel.text);
    const entry = this.#callWithOutput('cuModuleGetFunction', [HANDLE, 'str'], module, 'empty');
    // One pointer per parameter, followed by the zeroed bytes that all of them point to.
    const table = new BigUint64Array(new ArrayBuffer(8 * emptyKernel.parameters + PARAMETER_BYTES));
    table.fill(koffi.address(table) + BigInt(8 * emptyKernel.parameters), 0, emptyKernel.parameters);
    this.#parameterTables.push(table);
    const [parameters, stream] = [Number(koffi.address(table)), this.#stream];
    const types = [HANDLE, ...Array<string>(7).fill(UNSIGNED), HANDLE, HANDLE, HANDLE];
    const launch = this.#bindFunction('cuLaunchKernel', types);
    return () => checkStatus('cuLaunchKernel', launch(entry, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0));
  }

  /** Returns the address of `bytes` of device memory, which is freed only when the process exits. */
  allocateMemory(bytes: number): number {
    return this.#callWithOutput('cuMemAlloc_v2', [SIZE], bytes);
  }

  copyToDevice(address: number, source: ArrayBufferView): void {
    checkStatus('cuMemcpyHtoDAsync', this.#upload(address, source, source.byteLength, this.#stream));
  }

  copyToHost(target: ArrayBufferView, address: number): void {
    checkStatus('cuMemcpyDtoHAsync', this.#download(target, address, target.byteLength, this.#stream));
  }

  synchronizeStream(): void {
    checkStatus('cuStreamSynchronize', this.#wait(this.#stream));
  }

  /** Returns the device memory that all processes have allocated. */
  getUsedDeviceBytes(): number {
    const total = new BigUint64Array(1);
    const free = this.#callWithOutput('cuMemGetInfo_v2', [POINTER], total);
    return Number(total[0]) - free;
  }

  #bindFunction(name: string, types: string[]): DriverCall {
    return this.#library.func(name, 'int', types) as DriverCall;
  }

  #callFunction(name: string, types: string[], ...args: unknown[]): void {
    checkStatus(name, this.#bindFunction(name, types)(...args));
  }

  #callWithOutput(name: string, types: string[], ...args: unknown[]): number {
    const slot = new BigUint64Array(1);
    this.#callFunction(name, [POINTER, ...types], slot, ...args);
    return Number(slot[0]);
  }
}
