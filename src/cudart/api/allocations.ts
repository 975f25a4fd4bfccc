// Allocating and freeing memory of every kind, and queries about pointers.
import { alignUp } from '../../abi/scalars.js';
import { CudaError } from '../errors.js';
import { PITCH_ALIGNMENT } from '../glue/device-properties.js';
import type { Pointer } from '../memory/address-space.js';
import type { Allocation, AllocationKind } from '../memory/allocation.js';
import type { Operation, Work } from '../work/executor.js';
import type { NodeAction } from '../work/graphs.js';
import { acceptHint, type Call, type Handler, type Handlers } from './call.js';

/** Stream-ordered allocations are not pooled, so a pool has only an identity. */
class MemoryPool {}

const DEFAULT_POOL = new MemoryPool();
const MEMORY_TYPES: Partial<Record<AllocationKind, string>> = {
  managed: 'Managed',
  pinned: 'Host',
  registered: 'Host',
};

async function allocateMemory(call: Call, kind: AllocationKind, bytes: number, flags = 0): Promise<number> {
  const { context, site, thread } = call;
  context.assertNoStickyError();
  if (bytes === 0) return 0;
  call.assertAllocationIsAllowed();
  const allocation =
    kind === 'device'
      ? context.memory.allocatePrivate(kind, bytes, site)
      : await context.memory.allocateShared(kind, bytes, site, thread);
  allocation.flags = flags;
  return allocation.address;
}

function releaseAllocation(
  { context, site }: Call,
  allocation: Allocation,
  thread = context.host.serviceThread,
): void {
  allocation.assertNotFreed();
  if (allocation.kind === 'graph') context.memory.revokeAllocation(allocation, site);
  else context.memory.freeAllocation(allocation, site, thread);
}

async function freeMemory(call: Call, address: number, kinds: readonly AllocationKind[]): Promise<void> {
  call.context.assertNoStickyError();
  if (address === 0) return;
  call.assertAllocationIsAllowed();
  const allocation = call.context.memory.getFreeableAllocation(address, kinds);
  const { executor } = call.context;
  // A GPU frees stream-ordered memory at once, without waiting for the work that uses it.
  if (allocation.kind === 'pool')
    return call.waitForOperation(executor.enqueueWork(createFreeAction(call, address).work, []));
  await call.waitForOperation(executor.joinAllOperations());
  releaseAllocation(call, allocation, call.thread);
}

/** To the race detector, a stream-ordered allocation or free writes all of the memory. */
function createLifetimeAction(
  call: Call,
  type: 'MemAlloc' | 'MemFree',
  allocation: Allocation,
  changeState: () => void,
): NodeAction & { work: Work } {
  const { context, site } = call;
  const run = (operation: Operation): number => {
    context.races.recordAccesses(operation, [
      { allocation, isWrite: true, isAtomic: false, ranges: [{ start: 0, end: Infinity }] },
    ]);
    changeState();
    return 0;
  };
  return { type, work: { site, run } };
}

/** Reserves `bytes` bytes, and returns their address and the action that makes them usable. */
export function createAllocationAction(
  call: Call,
  bytes: number,
  isInGraph: boolean,
): { address: number; action: NodeAction } {
  const { memory } = call.context;
  const allocation = memory.allocatePrivate(isInGraph ? 'graph' : 'pool', bytes, call.site);
  if (isInGraph) memory.revokeAllocation(allocation, call.site);
  const action = createLifetimeAction(
    call,
    'MemAlloc',
    allocation,
    () => isInGraph && memory.restoreAllocation(allocation),
  );
  return { address: allocation.address, action };
}

export function createFreeAction(call: Call, address: number): NodeAction & { work: Work } {
  const allocation = call.context.memory.getFreeableAllocation(address, ['pool', 'graph', 'device']);
  return createLifetimeAction(call, 'MemFree', allocation, () => releaseAllocation(call, allocation));
}

function allocateInStream(call: Call, output: number, bytes: number, stream: number): void {
  if (bytes === 0) return call.writeInt64(output, 0);
  const { address, action } = createAllocationAction(
    call,
    bytes,
    call.getStream(stream).capture !== undefined,
  );
  call.submitAction(stream, action);
  call.writeInt64(output, address);
}

function getHostPointer({ context }: Call, address: number): Pointer {
  const pointer = context.memory.findPointer(address);
  if (pointer?.allocation.isHostAccessible && !pointer.allocation.freeSite) return pointer;
  throw new CudaError('cudaErrorInvalidValue', 'The pointer is not to pinned or registered memory.');
}

function countLiveBytes({ context }: Call, kind: AllocationKind): number {
  return context.memory.liveAllocations
    .values()
    .filter((allocation) => allocation.kind === kind)
    .reduce((total, { data }) => total + data.length, 0);
}

const writeDefaultPool: Handler = ({ memPool }, call) => call.writeHandle(memPool, DEFAULT_POOL);

export const ALLOCATION_HANDLERS: Handlers = {
  cudaMalloc: async ({ devPtr, size }, call) =>
    call.writeInt64(devPtr, await allocateMemory(call, 'device', size)),
  cudaMallocManaged: async ({ devPtr, size }, call) =>
    call.writeInt64(devPtr, await allocateMemory(call, 'managed', size)),
  cudaMallocHost: async ({ ptr, size }, call) =>
    call.writeInt64(ptr, await allocateMemory(call, 'pinned', size)),
  cudaHostAlloc: async ({ pHost, size, flags }, call) =>
    call.writeInt64(pHost, await allocateMemory(call, 'pinned', size, flags)),
  async cudaMallocPitch({ devPtr, pitch, width, height }, call) {
    const rowBytes = alignUp(width, PITCH_ALIGNMENT);
    call.writeInt64(devPtr, await allocateMemory(call, 'device', rowBytes * height));
    call.writeInt64(pitch, rowBytes);
  },
  async cudaMalloc3D({ pitchedDevPtr, extent }, call) {
    const size = await call.readStruct('struct cudaExtent', extent);
    const [xsize, ysize, depth] = ['width', 'height', 'depth'].map((member) => size.getMember(member));
    const pitch = alignUp(xsize, PITCH_ALIGNMENT);
    const ptr = await allocateMemory(call, 'device', pitch * ysize * depth);
    call.writeOutput(
      pitchedDevPtr,
      call.createStruct('struct cudaPitchedPtr', { ptr, pitch, xsize, ysize }).bytes,
    );
  },
  cudaFree: ({ devPtr }, call) => freeMemory(call, devPtr, ['device', 'pool', 'graph', 'managed']),
  cudaFreeHost: ({ ptr }, call) => freeMemory(call, ptr, ['pinned']),

  cudaHostRegister({ ptr, size, flags }, { context: { memory }, site }) {
    if (ptr === 0 || size === 0) throw new CudaError('cudaErrorInvalidValue', 'The range is null or empty.');
    const overlaps = ({ hostAddress, data }: Allocation): boolean =>
      hostAddress! < ptr + size && ptr < hostAddress! + data.length;
    if (memory.findPointer(ptr) || memory.registeredAllocations.values().some(overlaps))
      throw new CudaError(
        'cudaErrorHostMemoryAlreadyRegistered',
        'The range overlaps pinned or registered memory.',
      );
    memory.registeredAllocations.add(
      Object.assign(memory.allocatePrivate('registered', size, site), { hostAddress: ptr, flags }),
    );
  },
  cudaHostUnregister({ ptr }, call) {
    if (call.context.memory.findRegisteredPointer(ptr)) return freeMemory(call, ptr, ['registered']);
    throw new CudaError(
      'cudaErrorHostMemoryNotRegistered',
      'The pointer is not to registered memory.',
      'invalid-pointer',
    );
  },
  cudaHostGetDevicePointer({ pDevice, pHost }, call) {
    const { allocation, offset } = getHostPointer(call, pHost);
    allocation.isMapped = true;
    call.writeInt64(pDevice, allocation.address + offset);
  },
  cudaHostGetFlags: ({ pFlags, pHost }, call) =>
    call.writeInt32(pFlags, getHostPointer(call, pHost).allocation.flags),

  cudaMallocAsync: ({ devPtr, size, hStream }, call) => allocateInStream(call, devPtr, size, hStream),
  cudaMallocFromPoolAsync: ({ ptr, size, stream }, call) => allocateInStream(call, ptr, size, stream),
  cudaFreeAsync({ devPtr, hStream }, call) {
    if (devPtr !== 0) call.submitAction(hStream, createFreeAction(call, devPtr));
  },
  cudaDeviceGetDefaultMemPool: writeDefaultPool,
  cudaDeviceGetMemPool: writeDefaultPool,
  cudaMemPoolCreate: ({ memPool }, call) => call.writeHandle(memPool, new MemoryPool()),
  cudaMemPoolDestroy: ({ memPool }, { context }) => context.handles.destroyObject(memPool, MemoryPool),
  cudaMemPoolGetAttribute({ attr, value }, call) {
    const name = call.context.constants.findEnumerator('cudaMemPoolAttr', attr);
    if (name) call.writeInt64(value, name === 'ReleaseThreshold' ? 0 : countLiveBytes(call, 'pool'));
    else call.writeInt32(value, 0);
  },
  cudaDeviceGetGraphMemAttribute: ({ value }, call) => call.writeInt64(value, countLiveBytes(call, 'graph')),
  cudaDeviceSetMemPool: acceptHint,
  cudaMemPoolSetAttribute: acceptHint,
  cudaMemPoolSetAccess: acceptHint,
  cudaMemPoolTrimTo: acceptHint,
  cudaDeviceGraphMemTrim: acceptHint,
  cudaDeviceSetGraphMemAttribute: acceptHint,
  cudaMemAdvise: acceptHint,
  cudaMemPrefetchAsync: ({ stream }, call) => void call.submitAction(stream, { type: 'Empty' }),
  cudaStreamAttachMemAsync: ({ stream }, call) => void call.submitAction(stream, { type: 'Empty' }),

  cudaMemGetInfo({ free, total }, call) {
    if (free) call.writeInt64(free, call.context.memory.freeBytes);
    if (total) call.writeInt64(total, call.context.model.limits.memoryBytes);
  },
  cudaPointerGetAttributes({ attributes, ptr }, call) {
    const { memory, constants } = call.context;
    const { allocation, offset = 0 } = memory.findPointer(ptr) ?? {};
    const isLive = allocation !== undefined && !allocation.freeSite && offset < allocation.data.length;
    if (isLive) allocation.isMapped = true;
    const values = {
      type: constants.getValue(
        `cudaMemoryType${isLive ? (MEMORY_TYPES[allocation.kind] ?? 'Device') : 'Unregistered'}`,
      ),
      device: isLive ? 0 : -2,
      devicePointer: isLive ? allocation.address + offset : 0,
      hostPointer: isLive && !allocation.isHostAccessible ? 0 : ptr,
    };
    call.writeOutput(attributes, call.createStruct('struct cudaPointerAttributes', values).bytes);
  },
};
