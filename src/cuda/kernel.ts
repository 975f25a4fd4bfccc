// An entry point of a module, with the buffer for its arguments.
import type { DeviceLimits, EntryPoint, LoadedKernel } from '../abi/backend.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';
import { getHostAddress } from './driver.js';
import type { CudaModule } from './module.js';

const FUNCTION_ATTRIBUTE = {
  maxThreadsPerBlock: 0,
  staticSharedBytes: 1,
  localBytes: 3,
  registers: 4,
  maxDynamicSharedBytes: 8,
};
const LIMIT_STACK_BYTES = 0;

export class CudaKernel implements LoadedKernel {
  readonly handle: Handle;
  readonly parameters: DataView;
  /** The address of a list of the parameters' addresses, which is how the driver takes them. */
  readonly parameterList: number;
  readonly maxThreadsPerBlock: number;
  readonly localBytesPerThread: number;
  readonly staticSharedBytes: number;
  readonly #context: Context;
  readonly #multiprocessors: number;
  readonly #occupancies = new Map<number, number>();

  constructor(
    context: Context,
    limits: DeviceLimits,
    /** Referenced because it is unloaded when it is collected. */
    readonly module: CudaModule,
    { name, parameterOffsets, parameterBytes }: EntryPoint,
    /** It waits for the previous kernel itself, as `early-launch.ts` describes. */
    readonly canLaunchEarly: boolean,
  ) {
    this.#context = context;
    this.#multiprocessors = limits.multiprocessors;
    const { driver } = context;
    this.handle = driver.callForResult('cuModuleGetFunction', module.handle, name);
    this.maxThreadsPerBlock = this.#getAttribute('maxThreadsPerBlock');
    this.staticSharedBytes = this.#getAttribute('staticSharedBytes');
    this.localBytesPerThread = this.#getAttribute('localBytes');
    driver.callFunction(
      'cuFuncSetAttribute',
      this.handle,
      FUNCTION_ATTRIBUTE.maxDynamicSharedBytes,
      limits.maxSharedBytes - this.staticSharedBytes,
    );
    // Left to the first launch, growing local memory would block until every running kernel had ended.
    if (this.localBytesPerThread > driver.callForResult('cuCtxGetLimit', LIMIT_STACK_BYTES))
      driver.callFunction('cuCtxSetLimit', LIMIT_STACK_BYTES, this.localBytesPerThread);

    const listBytes = parameterOffsets.length * BigUint64Array.BYTES_PER_ELEMENT;
    const list = new BigUint64Array(new ArrayBuffer(listBytes + parameterBytes), 0, parameterOffsets.length);
    this.parameters = new DataView(list.buffer, listBytes);
    this.parameterList = getHostAddress(list);
    list.set(parameterOffsets.map((offset) => BigInt(this.parameterList + listBytes + offset)));
  }

  get registersPerThread(): number {
    return this.#getAttribute('registers');
  }

  #getAttribute(name: keyof typeof FUNCTION_ATTRIBUTE): number {
    return this.#context.driver.callForResult('cuFuncGetAttribute', FUNCTION_ATTRIBUTE[name], this.handle);
  }

  getResidentBlockCount(threadsPerBlock: number, dynamicSharedBytes: number): number {
    const key = dynamicSharedBytes * 2048 + threadsPerBlock;
    let blocks = this.#occupancies.get(key);
    if (blocks === undefined) {
      const { driver } = this.#context;
      const perMultiprocessor = driver.callForResult(
        'cuOccupancyMaxActiveBlocksPerMultiprocessor',
        this.handle,
        threadsPerBlock,
        dynamicSharedBytes,
      );
      this.#occupancies.set(key, (blocks = perMultiprocessor * this.#multiprocessors));
    }
    return blocks;
  }
}
