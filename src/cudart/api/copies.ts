// Copies and fills. Each form is read by one function, which serves the blocking call, the async one and graph nodes.
import type { Dim3 } from '../../abi/scalars.js';
import { CudaError } from '../errors.js';
import type { Struct } from '../host/header-constants.js';
import { Copy, createFill, Region, type PitchedAddress } from '../work/copies.js';
import type { NodeAction } from '../work/graphs.js';
import type { Arguments, Call, Handler, Handlers } from './call.js';

/** The queue holds at most one larger pageable source. */
const MAX_QUEUED_SOURCE_BYTES = 2 ** 16;

/** Returns the action that the arguments of a call describe. */
export type ActionReader = (args: Arguments, call: Call) => Promise<NodeAction> | NodeAction;

function createRows(address: number, pitch = 0, rowsPerSlice = 0): PitchedAddress {
  return { address, pitch, slicePitch: pitch * rowsPerSlice };
}

/** Reads the `cudaPitchedPtr` whose members in `struct` start with `prefix`, and offsets it by `position`. */
function readPitchedAddress(struct: Struct, prefix: string, [x, y, z]: Dim3 = [0, 0, 0]): PitchedAddress {
  const [address, pitch, rowCount] = ['ptr', 'pitch', 'ysize'].map((member) =>
    struct.getMember(prefix + member),
  );
  return createRows(address + x + pitch * (y + rowCount * z), pitch, rowCount);
}

function readExtent(struct: Struct, prefix: string): Dim3 {
  return [
    struct.getMember(`${prefix}width`),
    struct.getMember(`${prefix}height`),
    struct.getMember(`${prefix}depth`),
  ];
}

/** `kind` is a `cudaMemcpyKind`. As on a GPU, the pointers decide the direction, and `kind` only tells which must be on the device. */
function createCopyAction(
  { context, site }: Call,
  to: PitchedAddress,
  from: PitchedAddress,
  extent: Dim3,
  kind?: number,
): NodeAction {
  const direction =
    kind === undefined ? 'DeviceToDevice' : context.constants.findEnumerator('cudaMemcpy', kind);
  if (!direction)
    throw new CudaError('cudaErrorInvalidMemcpyDirection', `There is no cudaMemcpyKind ${kind}.`);
  if (extent.includes(0)) return { type: 'Memcpy' };
  const destination = new Region(context, 'destination', to, extent, direction.endsWith('Device'));
  const source = new Region(context, 'source', from, extent, direction.startsWith('Device'));
  return { type: 'Memcpy', work: new Copy(context, site, destination, source) };
}

/** Repeats the low `elementBytes` bytes of `value`. The width of `extent` is in bytes. */
function createFillAction(
  { context, site }: Call,
  to: PitchedAddress,
  extent: Dim3,
  value: number,
  elementBytes = 1,
): NodeAction {
  if (extent.includes(0)) return { type: 'Memset' };
  const element = new Uint8Array(Int32Array.of(value).buffer, 0, elementBytes);
  return {
    type: 'Memset',
    work: createFill(context, site, new Region(context, 'destination', to, extent, true), element),
  };
}

export const readLinearCopy: ActionReader = ({ dst, src, count, kind }, call) =>
  createCopyAction(call, createRows(dst), createRows(src), [count, 1, 1], kind);

export const readCopyToSymbol: ActionReader = async (args, call) =>
  readLinearCopy(
    { ...args, dst: (await call.context.modules.getVariable(args.symbol)).address + args.offset },
    call,
  );

export const readCopyFromSymbol: ActionReader = async (args, call) =>
  readLinearCopy(
    { ...args, src: (await call.context.modules.getVariable(args.symbol)).address + args.offset },
    call,
  );

export async function readCopyParameters(address: number, call: Call): Promise<NodeAction> {
  const parameters = await call.readStruct('struct cudaMemcpy3DParms', address);
  const [to, from] = ['dst', 'src'].map((side) =>
    readPitchedAddress(parameters, `${side}Ptr.`, parameters.getVector(`${side}Pos.`)),
  );
  return createCopyAction(call, to, from, readExtent(parameters, 'extent.'), parameters.getMember('kind'));
}

export async function readFillParameters(address: number, call: Call): Promise<NodeAction> {
  const parameters = await call.readStruct('struct cudaMemsetParams', address);
  const [dst, pitch, value, elementSize, width, height] = [
    'dst',
    'pitch',
    'value',
    'elementSize',
    'width',
    'height',
  ].map((member) => parameters.getMember(member));
  if (![1, 2, 4].includes(elementSize))
    throw new CudaError('cudaErrorInvalidValue', `elementSize must be 1, 2 or 4, not ${elementSize}.`);
  return createFillAction(call, createRows(dst, pitch), [width * elementSize, height, 1], value, elementSize);
}

const READERS: Readonly<Record<string, ActionReader>> = {
  cudaMemcpy: readLinearCopy,
  cudaMemcpyPeer: readLinearCopy,
  cudaMemcpyToSymbol: readCopyToSymbol,
  cudaMemcpyFromSymbol: readCopyFromSymbol,
  cudaMemcpy2D: ({ dst, dpitch, src, spitch, width, height, kind }, call) =>
    createCopyAction(call, createRows(dst, dpitch), createRows(src, spitch), [width, height, 1], kind),
  cudaMemcpy3D: ({ p: parameters }, call) => readCopyParameters(parameters, call),
  cudaMemset: ({ devPtr, value, count }, call) =>
    createFillAction(call, createRows(devPtr), [count, 1, 1], value),
  cudaMemset2D: ({ devPtr, pitch, value, width, height }, call) =>
    createFillAction(call, createRows(devPtr, pitch), [width, height, 1], value),
  async cudaMemset3D({ pitchedDevPtr, value, extent }, call) {
    const destination = readPitchedAddress(await call.readStruct('struct cudaPitchedPtr', pitchedDevPtr), '');
    return createFillAction(
      call,
      destination,
      readExtent(await call.readStruct('struct cudaExtent', extent), ''),
      value,
    );
  },
};

/** Whether the host waits for `action`, by the "API synchronization behavior" of CUDA's manual. */
function isSynchronous({ context, args }: Call, action: NodeAction, isAsyncCall: boolean): boolean {
  const work = 'work' in action ? action.work : undefined;
  // The manual names only pinned memory, but a GPU also waits for a fill of managed memory.
  if (!(work instanceof Copy))
    return !isAsyncCall && context.memory.findPointer(args.devPtr)?.allocation.isHostAccessible === true;
  const { source, destination } = work;
  if (!destination.allocation) return true;
  if (isAsyncCall) return source.isHostMemory && destination.isHostMemory;
  return [source, destination].some(({ allocation }) => allocation?.isHostAccessible);
}

/** Reads the pageable source of `copy`, which the program may reuse as soon as `call` returns. */
async function stageSource(call: Call, copy: Copy, isAsyncCall: boolean): Promise<void> {
  const { executor, streams } = call.context;
  const stream = call.getStream(call.args.stream);
  if (stream.capture) return;
  // A blocking call waits for its stream, but not for the transfer from the staging buffer to the device.
  if (!isAsyncCall) await call.waitForOperation(streams.markStreamEnd(stream));
  else if (copy.source.span > MAX_QUEUED_SOURCE_BYTES) await executor.drainQueue();
  copy.stagedSource = await call.thread.readBytes(copy.source.hostAddress!, copy.source.span);
}

function createHandler(readAction: ActionReader, isAsyncCall: boolean): Handler {
  return async (args, call) => {
    call.context.assertNoStickyError();
    const action = await readAction(args, call);
    const copy = 'work' in action && action.work instanceof Copy ? action.work : undefined;
    const waitsForAction = isSynchronous(call, action, isAsyncCall);
    if (copy && !copy.source.allocation && !waitsForAction) await stageSource(call, copy, isAsyncCall);
    const operation = call.submitAction(args.stream, action);
    if (operation && waitsForAction) await call.waitForOperation(operation);
  };
}

export const COPY_HANDLERS: Handlers = {
  ...Object.fromEntries(
    Object.entries(READERS).flatMap(([name, readAction]) => [
      [name, createHandler(readAction, false)],
      [`${name}Async`, createHandler(readAction, true)],
    ]),
  ),
  cudaGetSymbolAddress: async ({ devPtr, symbol }, call) =>
    call.writeInt64(devPtr, (await call.context.modules.getVariable(symbol)).address),
  cudaGetSymbolSize: async ({ size, symbol }, call) =>
    call.writeInt64(size, (await call.context.modules.getVariable(symbol)).data.length),
};
