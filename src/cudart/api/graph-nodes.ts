// Adding nodes to a graph, and replacing their parameters.
import { CudaError, UnsupportedError } from '../errors.js';
import type { Struct } from '../host/header-constants.js';
import type { Operation } from '../work/executor.js';
import { Condition, ExecutableGraph, Graph, GraphNode, type NodeAction } from '../work/graphs.js';
import { CudaEvent } from '../work/streams.js';
import { createAllocationAction, createFreeAction } from './allocations.js';
import type { Arguments, Call, Handler, Handlers } from './call.js';
import {
  readCopyFromSymbol,
  readCopyParameters,
  readCopyToSymbol,
  readFillParameters,
  readLinearCopy,
  type ActionReader,
} from './copies.js';
import { readKernelParameters } from './kernels.js';
import { createCallbackAction } from './streams.js';

/** Reads `count` node handles at `address`. */
export async function readNodes(
  { context, thread }: Call,
  address: number,
  count: number,
): Promise<GraphNode[]> {
  return (await thread.readPointers(address, count)).map((handle) =>
    context.handles.getObject(handle, GraphNode),
  );
}

async function readHostParameters(address: number, call: Call): Promise<NodeAction> {
  const parameters = await call.readStruct('struct cudaHostNodeParams', address);
  return createCallbackAction(call, parameters.getMember('fn'), () => [
    parameters.viewMember('userData').readBigUint64LE(),
  ]);
}

async function readAllocationParameters(address: number, call: Call): Promise<NodeAction> {
  const parameters = await call.readStruct('struct cudaMemAllocNodeParams', address);
  const allocated = createAllocationAction(call, parameters.getMember('bytesize'), true);
  call.writeInt64(address + parameters.getOffset('dptr'), allocated.address);
  return allocated.action;
}

function createChildAction(handle: number, { context }: Call): NodeAction {
  return { type: 'Graph', child: context.handles.getObject(handle, Graph).createClone() };
}

function createEventAction(type: 'EventRecord' | 'WaitEvent', handle: number, { context }: Call): NodeAction {
  return { type, event: context.handles.getObject(handle, CudaEvent) };
}

/** A body runs as part of the node's one operation, so races among its own nodes are not found. */
async function createConditionalAction(parameters: Struct, address: number, call: Call): Promise<NodeAction> {
  const { context, site, thread } = call;
  const condition = context.handles.getObject(parameters.getMember('conditional.handle'), Condition);
  const type = context.constants.findEnumerator(
    'cudaGraphCondType',
    parameters.getMember('conditional.type'),
  );
  const bodies = Array.from({ length: parameters.getMember('conditional.size') }, () => new Graph());
  const selectBody = (): Graph | undefined =>
    bodies[type === 'Switch' ? condition.value : Number(condition.value === 0)];
  const run = async (operation: Operation): Promise<number> => {
    let duration = 0;
    for (
      let body = selectBody();
      body && !context.stickyStatus;
      body = type === 'While' ? selectBody() : undefined
    )
      for (const work of body.listWork()) duration += await context.runWork(work, operation);
    return duration;
  };
  const handles = BigUint64Array.from(bodies, (body) => BigInt(context.handles.getHandle(body)));
  call.writeInt64(
    address + parameters.getOffset('conditional.phGraph_out'),
    await thread.allocateCopy(handles),
  );
  return { type: 'Conditional', work: { site, run } };
}

/** Reads a `cudaGraphNodeParams`, each of whose union members starts like the struct of the call for that type. */
const readTaggedParameters: ActionReader = async ({ nodeParams }, call) => {
  const parameters = await call.readStruct('struct cudaGraphNodeParams', nodeParams);
  const getAddress = (member: string): number => nodeParams + parameters.getOffset(member);
  const type = call.context.constants.findEnumerator('cudaGraphNodeType', parameters.getMember('type'));
  switch (type) {
    case 'Kernel':
      return readKernelParameters(getAddress('kernel'), call);
    case 'Memcpy':
      return readCopyParameters(getAddress('memcpy.copyParams'), call);
    case 'Memset':
      return readFillParameters(getAddress('memset'), call);
    case 'Host':
      return readHostParameters(getAddress('host'), call);
    case 'MemAlloc':
      return readAllocationParameters(getAddress('alloc'), call);
    case 'MemFree':
      return createFreeAction(call, parameters.getMember('free.dptr'));
    case 'Graph':
      return createChildAction(parameters.getMember('graph.graph'), call);
    case 'EventRecord':
      return createEventAction(type, parameters.getMember('eventRecord.event'), call);
    case 'WaitEvent':
      return createEventAction(type, parameters.getMember('eventWait.event'), call);
    case 'Conditional':
      return createConditionalAction(parameters, nodeParams, call);
    case 'Empty':
      return { type };
    default:
      throw new UnsupportedError(`cudaGraphNodeType${type} is not supported.`);
  }
};

/** The functions for a type of node are named `cudaGraphAdd<node><suffix>` and `cudaGraph[Exec]<node><setter><suffix>`. */
const NODE_FORMS: readonly (readonly [
  node: string,
  readAction: ActionReader,
  suffix?: string,
  setter?: string,
])[] = [
  ['Node', readTaggedParameters],
  ['KernelNode', ({ pNodeParams }, call) => readKernelParameters(pNodeParams, call)],
  ['MemcpyNode', ({ pNodeParams, pCopyParams = pNodeParams }, call) => readCopyParameters(pCopyParams, call)],
  ['MemcpyNode', readLinearCopy, '1D'],
  ['MemcpyNode', readCopyToSymbol, 'ToSymbol'],
  ['MemcpyNode', readCopyFromSymbol, 'FromSymbol'],
  [
    'MemsetNode',
    ({ pNodeParams, pMemsetParams = pNodeParams }, call) => readFillParameters(pMemsetParams, call),
  ],
  ['HostNode', ({ pNodeParams }, call) => readHostParameters(pNodeParams, call)],
  ['MemAllocNode', ({ nodeParams }, call) => readAllocationParameters(nodeParams, call)],
  ['MemFreeNode', ({ dptr }, call) => createFreeAction(call, dptr)],
  ['ChildGraphNode', ({ childGraph }, call) => createChildAction(childGraph, call)],
  ['EmptyNode', () => ({ type: 'Empty' })],
  ['EventRecordNode', ({ event }, call) => createEventAction('EventRecord', event, call), '', 'SetEvent'],
  ['EventWaitNode', ({ event }, call) => createEventAction('WaitEvent', event, call), '', 'SetEvent'],
];

/** Returns the node that the arguments name, or its clone if they also name an executable graph. */
export function getTargetNode(
  { node, hNode = node, graphExec, hGraphExec = graphExec }: Arguments,
  { context }: Call,
): GraphNode {
  const original = context.handles.getObject(hNode, GraphNode);
  return hGraphExec === undefined
    ? original
    : context.handles.getObject(hGraphExec, ExecutableGraph).graph.findClone(original);
}

function createAdder(readAction: ActionReader): Handler {
  return async (args, call) => {
    const graph = call.context.handles.getObject(args.graph, Graph);
    const dependencies = await readNodes(call, args.pDependencies, args.numDependencies);
    if (!dependencies.every((node) => graph.nodes.has(node)))
      throw new CudaError('cudaErrorInvalidValue', 'A dependency is not in the graph.');
    call.writeHandle(args.pGraphNode, graph.addNode(await readAction(args, call), dependencies));
  };
}

function createSetter(readAction: ActionReader): Handler {
  return async (args, call) => {
    const node = getTargetNode(args, call);
    const action = await readAction(args, call);
    if (action.type !== node.action.type)
      throw new CudaError(
        'cudaErrorInvalidValue',
        `The node has the type ${node.action.type}, not ${action.type}.`,
      );
    node.action = action;
  };
}

export const GRAPH_NODE_HANDLERS: Handlers = Object.fromEntries(
  NODE_FORMS.flatMap(([node, readAction, suffix = '', setter = 'SetParams']) => [
    [`cudaGraphAdd${node}${suffix}`, createAdder(readAction)],
    [`cudaGraph${node}${setter}${suffix}`, createSetter(readAction)],
    [`cudaGraphExec${node}${setter}${suffix}`, createSetter(readAction)],
  ]),
);
