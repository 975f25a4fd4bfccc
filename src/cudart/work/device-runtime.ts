// The functions that a kernel can call: dynamic parallelism, and setting the condition of a graph node.
// Child work runs after its parent grid has ended, in the order of the calls, which is a schedule that CUDA allows.
import type { Dim3 } from '../../abi/scalars.js';
import type { Context } from '../context.js';
import { CudaError, describeStatus, type Status } from '../errors.js';
import type { CallSite } from '../host/call-site.js';
import type { Allocation } from '../memory/allocation.js';
import type { DeviceFunction } from '../modules.js';
import { Copy, createFill, Region } from './copies.js';
import type { Operation, Work } from './executor.js';
import { Condition } from './graphs.js';

/** The value of `cudaStreamTailLaunch`, whose work follows all other children. */
const TAIL_STREAM = 3;
/** Every stream and event that a kernel creates has this handle, since their order is implied. */
const DEVICE_HANDLE = 0x10;

type Store = (address: number, bytes: Uint8Array) => void;
type DeviceHandler = (runtime: DeviceRuntime, args: readonly DataView[], store: Store) => number | void;

/** The launch that a `DeviceRuntime` serves. */
export interface ParentLaunch {
  readonly site: CallSite;
  readonly kernelFunction: DeviceFunction;
  /** Throws if the launch is invalid. It keeps `parameters` as a view, which the parent may still write. */
  createChild(
    kernelFunction: DeviceFunction,
    blocks: Dim3,
    threadsPerBlock: Dim3,
    sharedBytes: number,
    parameters: Buffer,
  ): Work;
}

function toNumber(argument: DataView): number {
  return argument.byteLength === 8 ? Number(argument.getBigUint64(0, true)) : argument.getUint32(0, true);
}

function toVector(argument: DataView): Dim3 {
  return [argument.getUint32(0, true), argument.getUint32(4, true), argument.getUint32(8, true)];
}

function storePointer(store: Store, output: DataView, value: number): void {
  store(toNumber(output), new Uint8Array(BigUint64Array.of(BigInt(value)).buffer));
}

const createHandle: DeviceHandler = (_, [output], store) => storePointer(store, output, DEVICE_HANDLE);
const returnSuccess: DeviceHandler = () => {};

const CDP_HANDLERS: Readonly<Record<string, DeviceHandler>> = {
  GetParameterBufferV2: (runtime, [entry, grid, block, shared]) =>
    runtime.prepareChild(toNumber(entry), toVector(grid), toVector(block), toNumber(shared)),
  LaunchDeviceV2: (runtime, [buffer, stream]) => runtime.launchChild(toNumber(buffer), toNumber(stream)),
  MemcpyAsync(runtime, args) {
    const [to, from, bytes, , stream] = args.map(toNumber);
    const [destination, source] = [
      runtime.createRegion('destination', to, bytes),
      runtime.createRegion('source', from, bytes),
    ];
    runtime.enqueueWork(new Copy(runtime.context, runtime.parent.site, destination, source), stream);
  },
  MemsetAsync(runtime, args) {
    const [to, value, bytes, stream] = args.map(toNumber);
    const destination = runtime.createRegion('destination', to, bytes);
    runtime.enqueueWork(
      createFill(runtime.context, runtime.parent.site, destination, Uint8Array.of(value)),
      stream,
    );
  },
  Malloc: (runtime, [output, bytes], store) =>
    storePointer(store, output, runtime.allocateMemory(toNumber(bytes)).address),
  Free: (runtime, [pointer]) => runtime.freeMemory(toNumber(pointer)),
  GetLastError: (runtime) => runtime.getStatus(true),
  PeekAtLastError: (runtime) => runtime.getStatus(false),
  GetErrorString: (runtime, [status]) => runtime.copyDescription(toNumber(status)),
  StreamCreateWithFlags: createHandle,
  EventCreateWithFlags: createHandle,
  StreamDestroy: returnSuccess,
  StreamWaitEvent: returnSuccess,
  EventRecord: returnSuccess,
  EventDestroy: returnSuccess,
};

const HANDLERS = new Map<string, DeviceHandler>([
  ...Object.entries(CDP_HANDLERS).flatMap(([name, handler]) =>
    ['', '_ptsz'].map((suffix) => [`__cudaCDP2${name}${suffix}`, handler] as const),
  ),
  [
    'cudaGraphSetConditional',
    ({ context }, [handle, value]) =>
      void (context.handles.getObject(toNumber(handle), Condition).value = toNumber(value)),
  ],
]);

/** The names in PTX of the functions that `DeviceRuntime` provides. */
export const DEVICE_FUNCTIONS: ReadonlySet<string> = new Set(HANDLERS.keys());

/** The calls of one launch. Its threads share one last error. */
export class DeviceRuntime {
  readonly #preparedChildren = new Map<number, Work>();
  readonly #children: Work[] = [];
  readonly #tailChildren: Work[] = [];
  /** They are freed after the children, so that no address is reused during the launch. */
  readonly #temporaryAllocations: Allocation[] = [];
  #lastStatus: Status = 'cudaSuccess';

  constructor(
    readonly context: Context,
    readonly parent: ParentLaunch,
  ) {}

  callFunction(name: string, args: readonly DataView[], store: Store): number {
    try {
      return HANDLERS.get(name)!(this, args, store) ?? 0;
    } catch (error) {
      this.#lastStatus = this.context.reporter.reportCallError(
        error,
        this.parent.site,
        `A call in kernel ${this.parent.kernelFunction.name}`,
      ).status;
      return name.includes('GetParameterBuffer') ? 0 : this.getStatus(false);
    }
  }

  /** Runs the work that the launch has enqueued as part of its `operation`, and returns the simulated duration. */
  async runChildren(operation: Operation): Promise<number> {
    const { context } = this;
    let duration = 0;
    for (const work of [...this.#children, ...this.#tailChildren])
      duration += await context.runWork(work, operation);
    for (const allocation of this.#temporaryAllocations)
      context.memory.freeAllocation(allocation, this.parent.site, context.host.serviceThread);
    return duration;
  }

  /** Returns the address to which the caller writes the arguments of the kernel at `entryAddress`. */
  prepareChild(entryAddress: number, blocks: Dim3, threadsPerBlock: Dim3, sharedBytes: number): number {
    const kernelFunction = this.parent.kernelFunction.module.getFunctionAt(entryAddress);
    const { address, data } = this.#allocateTemporary(kernelFunction.parameterBytes);
    this.#preparedChildren.set(
      address,
      this.parent.createChild(kernelFunction, blocks, threadsPerBlock, sharedBytes, data),
    );
    return address;
  }

  launchChild(bufferAddress: number, stream: number): void {
    const child = this.#preparedChildren.get(bufferAddress);
    if (!child)
      throw new CudaError(
        'cudaErrorInvalidValue',
        'The parameter buffer is not from cudaGetParameterBuffer.',
      );
    this.enqueueWork(child, stream);
  }

  enqueueWork(work: Work, stream: number): void {
    (stream === TAIL_STREAM ? this.#tailChildren : this.#children).push(work);
  }

  createRegion(role: string, address: number, bytes: number): Region {
    return new Region(this.context, role, { address, pitch: 0, slicePitch: 0 }, [bytes, 1, 1], true);
  }

  allocateMemory(bytes: number): Allocation {
    return this.context.memory.allocatePrivate('heap', bytes, this.parent.site);
  }

  freeMemory(address: number): void {
    if (address === 0) return;
    const allocation = this.context.memory.getFreeableAllocation(address, ['heap']);
    this.context.memory.revokeAllocation(allocation, this.parent.site);
    this.#temporaryAllocations.push(allocation);
  }

  getStatus(clearsStatus: boolean): number {
    const status = this.#lastStatus;
    if (clearsStatus) this.#lastStatus = 'cudaSuccess';
    return this.context.constants.getValue(status);
  }

  /** Returns the device address of the description of `status`. */
  copyDescription(status: number): number {
    const text = Buffer.from(`${describeStatus(this.context.constants, status).description}\0`);
    const { address, data } = this.#allocateTemporary(text.length);
    data.set(text);
    return address;
  }

  #allocateTemporary(bytes: number): Allocation {
    const allocation = this.allocateMemory(bytes);
    allocation.markInitialized();
    this.#temporaryAllocations.push(allocation);
    return allocation;
  }
}
