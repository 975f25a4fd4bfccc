// The device, its attributes and limits, and the error status.
import { CudaError, describeStatus } from '../errors.js';
import { DEVICE_PROPERTIES } from '../glue/device-properties.js';
import type { Allocation } from '../memory/allocation.js';
import { acceptHint, type Call, type Handler, type Handlers } from './call.js';

/** The default values of `cudaLimit`, by the name after that prefix. */
const DEFAULT_LIMITS: Readonly<Record<string, number>> = {
  StackSize: 1024,
  PrintfFifoSize: 2 ** 20,
  MallocHeapSize: 2 ** 23,
};
/** The priorities of streams are from this, the highest, to 0. */
export const HIGHEST_PRIORITY = -5;

/** The addresses of the strings that have been copied to the program. */
const stringAddresses = new Map<string, Promise<number>>();

export function copyString({ thread }: Call, text: string): Promise<number> {
  return stringAddresses.getOrInsertComputed(text, () => thread.allocateCopy(Buffer.from(`${text}\0`)));
}

function assertDevice(...ordinals: number[]): void {
  const invalid = ordinals.find((ordinal) => ordinal !== 0);
  if (invalid !== undefined)
    throw new CudaError(
      'cudaErrorInvalidDevice',
      `There is no device ${invalid}: the simulator is device 0.`,
    );
}

function getProperty({ context }: Call, value: (typeof DEVICE_PROPERTIES)[number][2]): number {
  return typeof value === 'number' ? value : value(context.model);
}

function getLastStatus({ context, state }: Call): number {
  return context.constants.getValue(state.lastStatus);
}

function reportLeaks({ context }: Call): void {
  const leaked = [...context.memory.liveAllocations].filter(({ kind }) => kind !== 'registered');
  const groups = Map.groupBy(leaked, ({ origin }) => typeof origin === 'object' && origin.formatFrames());
  for (const allocations of groups.values()) {
    const [{ origin, name }]: Allocation[] = allocations;
    if (typeof origin === 'string') continue;
    const bytes = allocations.reduce((total, { data }) => total + data.length, 0);
    const count = allocations.length > 1 ? ` in ${allocations.length} allocations` : '';
    const summary = `${name} is never freed: ${bytes} bytes${count} from ${origin.functionName}.`;
    context.reporter.reportProgramFinding({
      rule: 'leak',
      summary,
      site: origin,
      allocation: allocations[0],
    });
  }
}

async function drainDevice(call: Call): Promise<void> {
  const { executor } = call.context;
  await executor.waitForOperation(executor.joinAllOperations());
  call.flushOutput();
}

const writeVersion: Handler = (args, call) =>
  call.writeInt32(Object.values(args)[0], call.context.constants.getValue('warpstepRuntimeVersion'));

export const DEVICE_HANDLERS: Handlers = {
  cudaGetDeviceCount: ({ count }, call) => call.writeInt32(count, 1),
  cudaGetDevice: ({ device }, call) => call.writeInt32(device, 0),
  cudaChooseDevice: ({ device }, call) => call.writeInt32(device, 0),
  cudaSetDevice: ({ device }) => assertDevice(device),
  cudaInitDevice: ({ device }) => assertDevice(device),
  cudaDriverGetVersion: writeVersion,
  cudaRuntimeGetVersion: writeVersion,
  cudaSetDeviceFlags: ({ flags }, { context }) => void context.options.set('device flags', flags),
  cudaGetDeviceFlags: ({ flags }, call) =>
    call.writeInt32(flags, call.context.options.get('device flags') ?? 0),
  cudaDeviceSetLimit({ limit, value }, { context }) {
    context.options.set(`limit ${limit}`, value);
    if (limit === context.constants.getValue('cudaLimitMallocHeapSize'))
      context.simulator.heap.capacityBytes = value;
  },
  cudaDeviceGetLimit({ pValue, limit }, call) {
    const { options, constants } = call.context;
    call.writeInt64(
      pValue,
      options.get(`limit ${limit}`) ?? DEFAULT_LIMITS[constants.findEnumerator('cudaLimit', limit)!] ?? 0,
    );
  },
  cudaDeviceSetCacheConfig: ({ cacheConfig }, { context }) => void context.options.set('cache', cacheConfig),
  cudaDeviceGetCacheConfig: ({ pCacheConfig }, call) =>
    call.writeInt32(pCacheConfig, call.context.options.get('cache') ?? 0),
  cudaDeviceSetSharedMemConfig: acceptHint,
  cudaCtxResetPersistingL2Cache: acceptHint,
  cudaProfilerStart: acceptHint,
  cudaProfilerStop: acceptHint,
  cudaDeviceGetStreamPriorityRange({ leastPriority, greatestPriority }, call) {
    if (leastPriority) call.writeInt32(leastPriority, 0);
    if (greatestPriority) call.writeInt32(greatestPriority, HIGHEST_PRIORITY);
  },
  cudaDeviceGetPCIBusId: ({ pciBusId, len }, call) =>
    call.writeOutput(pciBusId, Buffer.from(`${'0000:00:00.0'.slice(0, len - 1)}\0`)),
  cudaDeviceCanAccessPeer({ canAccessPeer, device, peerDevice }, call) {
    assertDevice(device, peerDevice);
    call.writeInt32(canAccessPeer, 0);
  },
  cudaDeviceGetAttribute({ value, attr, device }, call) {
    assertDevice(device);
    const name = call.context.constants.findEnumerator('cudaDevAttr', attr);
    if (!name) throw new CudaError('cudaErrorInvalidValue', `There is no device attribute ${attr}.`);
    call.writeInt32(
      value,
      getProperty(call, DEVICE_PROPERTIES.find(([attribute]) => attribute === name)?.[2] ?? 0),
    );
  },
  cudaGetDeviceProperties({ prop, device }, call) {
    assertDevice(device);
    const members = DEVICE_PROPERTIES.flatMap(([, member, value]) =>
      member ? [[member, getProperty(call, value)] as const] : [],
    );
    const properties = call.createStruct('struct cudaDeviceProp', Object.fromEntries(members));
    properties.viewMember('name').write(call.context.simulator.name);
    call.writeOutput(prop, properties.bytes);
  },
  cudaDeviceSynchronize: (_, call) => call.waitForOperation(call.context.streams.markDeviceEnd()),
  async cudaDeviceReset(_, call) {
    const { context } = call;
    await drainDevice(call);
    for (const allocation of context.memory.liveAllocations) {
      // The host keeps its pointer to a managed variable.
      if (allocation.kind !== 'managed' || typeof allocation.origin === 'object')
        context.memory.freeAllocation(allocation, call.site, call.thread);
    }
    context.modules.resetModules();
    context.stickyStatus = undefined;
    call.state.lastStatus = 'cudaSuccess';
  },
  async warpstepExit(_, call) {
    await drainDevice(call);
    if (!call.context.stickyStatus) reportLeaks(call);
  },

  cudaPeekAtLastError: (_, call) => getLastStatus(call),
  cudaGetLastError(_, call) {
    const status = getLastStatus(call);
    call.state.lastStatus = 'cudaSuccess';
    return status;
  },
  cudaGetErrorName: ({ error }, call) => copyString(call, describeStatus(call.context.constants, error).name),
  cudaGetErrorString: ({ error }, call) =>
    copyString(call, describeStatus(call.context.constants, error).description),
};
