// A fake libcuda for tests. Kernels run on the simulator. Like the real driver, it maps streams onto eight hardware
// queues of limited depth, and a call that would block behind a kernel throws instead.
import { createRequire } from 'node:module';
import { openDevice } from 'warpstep';
import { parseParameter, PtxOutline } from '../../dist/internal.js';

const koffi = createRequire(import.meta.url)('koffi');
const viewNativeMemory = koffi.view;
const [OUT_OF_MEMORY, INVALID_VALUE, NOT_READY, ILLEGAL_ADDRESS, NOT_SUPPORTED] = [2, 1, 600, 700, 801];
const [QUEUE_COUNT, QUEUE_DEPTH] = [8, 1021];
const SEGMENT_BYTES = 2 ** 32;

const COOPERATIVE_LAUNCH = 2;
const EARLY_LAUNCH = 6;

export interface FakeGpu {
  computeCapability?: number;
  memoryBytes?: number;
  hasMemoryPools?: boolean;
  hasWatchdog?: boolean;
}

function readAttribute(gpu: FakeGpu, attribute: number) {
  const { computeCapability = 90, hasMemoryPools = true, hasWatchdog = false } = gpu;
  const limits = {
    1: 1024,
    2: 1024,
    3: 1024,
    4: 64,
    5: 2 ** 31 - 1,
    6: 65_535,
    7: 65_535,
    10: 32,
    13: 1e6,
    16: 4,
  };
  const capability = { 75: Math.floor(computeCapability / 10), 76: computeCapability % 10 };
  return { ...limits, ...capability, 17: +hasWatchdog, 38: 2 ** 20, 95: 1, 97: 49_152, 115: +hasMemoryPools }[
    attribute
  ];
}

export class FakeDriver {
  /** Once set, every call returns it. */
  stickyStatus = 0;
  /** By function name, a status that its next call returns. */
  readonly injectedStatuses = new Map<string, number>();
  readonly callCounts = new Map<string, number>();
  readonly gpus: (FakeGpu & { usedBytes: number })[];
  /** By path, the functions of each library that koffi can load. Tests add fakes of other libraries. */
  readonly libraries = new Map<string, Record<string, Function>>();
  pinnedBytes = 0;
  earlyLaunchCount = 0;
  readonly #simulator = openDevice('sim', {}).backend;
  readonly #scratch = this.#simulator.allocatePinnedMemory(4);
  /** Contexts, streams, events, modules and so on, by handle. */
  readonly #objects = [undefined];
  readonly #memory = new Map();
  readonly #queues = new Set();
  #context;

  /** Makes `openDevice('cuda:N')` in this thread open `gpus[N]`. */
  constructor(gpus: FakeGpu[]) {
    this.gpus = gpus.map((gpu) => ({ memoryBytes: 2 ** 30, ...gpu, usedBytes: 0 }));
    const functions = this.#defineFunctions();
    this.libraries.set('libcuda.so.1', functions);
    koffi.load = (path) => {
      const library = this.libraries.get(path);
      if (!library) throw new Error(`Failed to load shared library: ${path}`);
      return {
        func: (declaration) => {
          const [name] = /\w+(?=\(|$)/.exec(declaration);
          if (!library[name]) throw new Error(`Cannot find function '${name}' in shared library`);
          const call = (...args) => this.#callFunction(name, library[name], args);
          return Object.assign(call, {
            async: (...args) => setImmediate(() => args.at(-1)(null, call(...args.slice(0, -1)))),
          });
        },
      };
    };
    koffi.view = (address) => ({ transfer: () => this.#memory.get(Number(address)).buffer.deref() });
    // The simulator suspends a kernel that only spins until it is told that memory has changed.
    setInterval(() => this.#simulator.pokeWord(this.#scratch.address, 0), 2).unref();
  }

  get currentContext() {
    return this.#objects.indexOf(this.#context);
  }

  #callFunction(name, implementation, args) {
    this.callCounts.set(name, (this.callCounts.get(name) ?? 0) + 1);
    const injected = this.injectedStatuses.get(name);
    this.injectedStatuses.delete(name);
    return (
      (!['cuGetErrorString', 'cuDriverGetVersion'].includes(name) && (injected ?? this.stickyStatus)) ||
      (implementation(...args) ?? 0)
    );
  }

  #createHandle(output, object) {
    output[0] = BigInt(this.#objects.push(object) - 1);
  }

  viewBytes(address, bytes) {
    const offset = address % SEGMENT_BYTES;
    const block = this.#memory.get(address - offset);
    if (!block) throw new Error(`A copy uses the freed address ${address}.`);
    return new Uint8Array(block.buffer.deref(), offset, bytes);
  }

  #allocateMemory(output, bytes, gpu?) {
    if (gpu && gpu.usedBytes + bytes > gpu.memoryBytes) return OUT_OF_MEMORY;
    const { buffer, address } = this.#simulator.allocatePinnedMemory(bytes);
    new Uint8Array(buffer).fill(0xcd);
    if (gpu) gpu.usedBytes += bytes;
    else this.pinnedBytes += bytes;
    // The caller owns pinned memory through its buffer.
    this.#memory.set(address, { buffer: new WeakRef(buffer), owned: gpu && buffer, bytes, gpu });
    output[0] = BigInt(address);
  }

  #releaseCapacity(address) {
    const { gpu, bytes } = this.#memory.get(address);
    if (gpu) gpu.usedBytes -= bytes;
    else this.pinnedBytes -= bytes;
  }

  assertIdle(name, streams = this.#context.streams) {
    if (streams.some(({ last }) => !last.isDone)) throw new Error(`${name} would block behind a kernel.`);
  }

  #freeMemory(name, address) {
    this.assertIdle(name);
    this.#releaseCapacity(address);
    this.#memory.delete(address);
  }

  /** `execute` returns a promise if the command is a kernel. Until it can start, it blocks its hardware queue. */
  queueCommand(handle, execute, awaited?) {
    const stream = this.#objects[handle];
    if (stream.isDestroyed) return INVALID_VALUE;
    if (stream.captured) return void stream.captured.push(execute);
    if (stream.queue.length >= QUEUE_DEPTH) throw new Error('The call would block on a full hardware queue.');
    stream.last = { execute, dependencies: [stream.last, awaited ?? stream.last], isDone: false };
    stream.queue.push(stream.last);
    this.#queues.add(stream.queue);
    this.#dispatchCommands();
  }

  #dispatchCommands() {
    for (let hasProgressed = true; hasProgressed;) {
      hasProgressed = false;
      for (const queue of this.#queues) {
        while (queue[0]?.dependencies.every(({ isDone }) => isDone)) {
          const command = queue.shift();
          const running = command.execute();
          [command.isDone, command.dependencies, command.execute, hasProgressed] = [
            !running,
            [],
            undefined,
            true,
          ];
          void running?.then(() => {
            command.isDone = true;
            this.#dispatchCommands();
          });
        }
      }
    }
  }

  #launchKernel(configAddress, kernelHandle, parameterList) {
    const config = new Uint32Array(viewNativeMemory(BigInt(configAddress), 68));
    const attribute = config[12] === 1 && config[16] === 1 ? config[14] : undefined;
    const { kernel, offsets, waitsFirst } = this.#objects[kernelHandle];
    if (attribute === EARLY_LAUNCH) {
      if (!waitsFirst)
        throw new Error('A kernel that does not wait for the previous one was launched early.');
      this.earlyLaunchCount++;
    }
    const { byteLength } = kernel.parameters;
    const [first] = offsets.length > 0 ? new BigUint64Array(viewNativeMemory(BigInt(parameterList), 8)) : [];
    const parameters = new Uint8Array(first ? viewNativeMemory(first, byteLength) : 0).slice();
    const launchConfig = {
      blocks: [...config.subarray(0, 3)],
      threadsPerBlock: [...config.subarray(3, 6)],
      dynamicSharedBytes: config[6],
      cooperative: attribute === COOPERATIVE_LAUNCH,
    };
    return this.queueCommand(config[8], async () => {
      const [stream, observer] = [this.#simulator.createStream(), { isStoppable: true, fault: undefined }];
      new Uint8Array(kernel.parameters.buffer).set(parameters);
      stream.launchKernel(kernel, launchConfig, observer);
      await stream.recordEvent(false).waitForCompletion();
      if (observer.fault) this.stickyStatus = ILLEGAL_ADDRESS;
    });
  }

  #loadFunction(output, ptx, name) {
    let parameterBytes = 0;
    const offsets = new PtxOutline(ptx, 'fake').getEntry(name).parameters.map((declaration) => {
      const { bytes, alignment } = parseParameter(declaration);
      parameterBytes = Math.ceil(parameterBytes / alignment) * alignment + bytes;
      return parameterBytes - bytes;
    });
    const kernel = this.#simulator.loadKernel(ptx, { name, parameterOffsets: offsets, parameterBytes });
    this.#createHandle(output, { kernel, offsets, waitsFirst: ptx.includes('{ griddepcontrol.wait;') });
  }

  #defineFunctions() {
    const objects = this.#objects;
    const contextStack = [];
    const ignoreCall = () => {};
    const setOutput = (output, value) => void (output[0] = BigInt(value));
    const createContext = (output, device) => {
      const queues = Array.from({ length: QUEUE_COUNT }, () => []);
      this.#createHandle(output, { gpu: this.gpus[device], streams: [], queues });
    };
    const copyBytes = (to, from, bytes, stream) => {
      const resolveBytes = (side) => (typeof side === 'number' ? this.viewBytes(side, bytes) : side);
      const status = this.queueCommand(stream, () => resolveBytes(to).set(resolveBytes(from)));
      if (typeof to !== 'number' || typeof from !== 'number')
        this.assertIdle('A pageable copy', [objects[stream]]);
      return status;
    };
    const fillElements = (Type, address, value, count, stream, stride = 1) =>
      this.queueCommand(stream, () => {
        const { buffer, byteOffset } = this.viewBytes(address, 0);
        const elements = new Type(buffer, byteOffset, (count - 1) * stride + 1);
        if (stride === 1) elements.fill(value);
        else for (let index = 0; index < elements.length; index += stride) elements[index] = value;
      });
    return {
      cuDriverGetVersion: (version) => void (version[0] = 13_000),
      cuGetErrorString: (status, text) => void (text[0] = `fake error ${status}`),
      cuInit: ignoreCall,
      cuDeviceGetCount: (output) => setOutput(output, this.gpus.length),
      cuDeviceGet: setOutput,
      cuDeviceGetName: (name, _, device) => void name.write(`Fake GPU ${device}`),
      cuDeviceGetAttribute: (output, attribute, device) =>
        setOutput(output, readAttribute(this.gpus[device], attribute)),
      cuDeviceTotalMem_v2: (output, device) => setOutput(output, this.gpus[device].memoryBytes),
      cuDevicePrimaryCtxRetain: createContext,
      cuCtxCreate_v2: (output, _, device) => {
        createContext(output, device);
        contextStack.push(this.#context);
        this.#context = objects.at(-1);
      },
      cuCtxPopCurrent_v2: (output) => {
        setOutput(output, this.currentContext);
        this.#context = contextStack.pop();
      },
      cuPointerGetAttributes: (_, attributes, outputs, address) => {
        const start = address - (address % SEGMENT_BYTES);
        const { gpu, bytes } = this.#memory.get(start) ?? {};
        const values = gpu ? { 2: 2, 9: this.gpus.indexOf(gpu), 11: start, 12: bytes } : {};
        for (const [index, attribute] of attributes.entries())
          setOutput(new BigUint64Array(viewNativeMemory(outputs[index], 8)), values[attribute] ?? 0);
      },
      // Like the real driver, it invalidates the pinned memory of the context.
      cuCtxDestroy_v2: () =>
        this.#memory.forEach(({ buffer, gpu }) => gpu || new Uint8Array(buffer.deref() ?? 0).fill(0xdd)),
      cuCtxGetLimit: (output) => setOutput(output, 1024),
      cuCtxSetLimit: ignoreCall,
      cuCtxGetCurrent: (output) => setOutput(output, this.currentContext),
      cuCtxSetCurrent: (handle) => void (this.#context = objects[handle]),
      cuModuleLoadDataEx: (output, ptx) => {
        this.assertIdle('cuModuleLoadDataEx');
        this.#createHandle(output, { ptx, context: this.#context });
      },
      cuModuleGetFunction: (output, module, name) =>
        objects[module].context === this.#context
          ? this.#loadFunction(output, objects[module].ptx, name)
          : INVALID_VALUE,
      cuModuleUnload: () => this.assertIdle('cuModuleUnload'),
      cuFuncGetAttribute: (output, attribute) => setOutput(output, attribute === 0 ? 1024 : 0),
      cuFuncSetAttribute: ignoreCall,
      cuOccupancyMaxActiveBlocksPerMultiprocessor: (output) => setOutput(output, 1),
      cuLaunchKernelEx: (config, kernel, parameters) => this.#launchKernel(config, kernel, parameters),
      cuMemPoolCreate: (output) =>
        this.#context.gpu.hasMemoryPools === false ? NOT_SUPPORTED : this.#createHandle(output, {}),
      cuMemPoolSetAttribute: ignoreCall,
      cuMemPoolTrimTo: ignoreCall,
      cuMemPoolDestroy: ignoreCall,
      cuMemAllocFromPoolAsync: (output, bytes) => this.#allocateMemory(output, bytes, this.#context.gpu),
      cuMemAlloc_v2: (output, bytes) => this.#allocateMemory(output, bytes, this.#context.gpu),
      cuMemHostAlloc: (output, bytes) => this.#allocateMemory(output, bytes),
      cuMemFree_v2: (address) => this.#freeMemory('cuMemFree', address),
      cuMemFreeHost: (address) => this.#freeMemory('cuMemFreeHost', address),
      cuMemFreeAsync: (address, stream) => {
        this.#releaseCapacity(address);
        const { last } = objects[stream];
        if (last.isDone) return void this.#memory.delete(address);
        const freeWhenDone = () =>
          last.isDone ? this.#memory.delete(address) : setTimeout(freeWhenDone, 1).unref();
        freeWhenDone();
      },
      cuMemcpyAsync: copyBytes,
      cuMemcpyHtoDAsync_v2: copyBytes,
      cuMemcpyDtoHAsync_v2: copyBytes,
      cuMemsetD8Async: (...args) => fillElements(Uint8Array, ...args),
      cuMemsetD16Async: (...args) => fillElements(Uint16Array, ...args),
      cuMemsetD32Async: (...args) => fillElements(Uint32Array, ...args),
      cuMemsetD2D32Async: (address, pitch, value, _, height, stream) =>
        fillElements(Uint32Array, address, value, height, stream, pitch / 4),
      cuStreamCreate: (output) => {
        this.assertIdle('cuStreamCreate');
        const { streams, queues } = this.#context;
        streams.push({ queue: queues[streams.length % QUEUE_COUNT], last: { isDone: true } });
        this.#createHandle(output, streams.at(-1));
      },
      cuStreamDestroy_v2: (stream) => void (objects[stream].isDestroyed = true),
      cuStreamQuery: (stream) => (objects[stream].last.isDone ? 0 : NOT_READY),
      cuStreamSynchronize: (stream) => this.assertIdle('cuStreamSynchronize', [objects[stream]]),
      cuStreamWaitEvent: (stream, event) => this.queueCommand(stream, ignoreCall, objects[event].last),
      cuStreamBeginCapture_v2: (stream) => void (objects[stream].captured = []),
      cuStreamEndCapture: (stream, output) => {
        this.#createHandle(output, objects[stream].captured);
        objects[stream].captured = undefined;
      },
      cuGraphInstantiateWithFlags: setOutput,
      cuGraphDestroy: ignoreCall,
      cuGraphExecDestroy: ignoreCall,
      cuGraphLaunch: (graph, stream) =>
        objects[graph].forEach((execute) => this.queueCommand(stream, execute)),
      cuEventCreate: (output) => this.#createHandle(output, {}),
      cuEventRecord: (event, stream) =>
        objects[stream].isDestroyed ? INVALID_VALUE : void (objects[event].last = objects[stream].last),
      cuEventQuery: (event) => (objects[event].last.isDone ? 0 : NOT_READY),
      cuEventSynchronize: (event) => this.assertIdle('cuEventSynchronize', [objects[event]]),
      cuEventElapsedTime: (milliseconds) => void (milliseconds[0] = 1),
    };
  }
}
