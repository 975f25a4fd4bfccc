// The structure of graphs, their instantiation and launch, and stream capture.
import { CudaError } from '../errors.js';
import { Condition, ExecutableGraph, Graph, GraphNode } from '../work/graphs.js';
import { acceptHint, type Arguments, type Call, type Handler, type Handlers } from './call.js';
import { getTargetNode, readNodes } from './graph-nodes.js';

/** The value of `cudaStreamSetCaptureDependencies`. */
const REPLACE_DEPENDENCIES_FLAG = 1;

function getGraph({ context }: Call, handle: number): Graph {
  return context.handles.getObject(handle, Graph);
}

/** Writes the count of `nodes`, and unless `listAddress` is null, as many of their handles as that count had allowed. */
async function writeNodeList(
  call: Call,
  listAddress: number,
  countAddress: number,
  nodes: readonly GraphNode[],
): Promise<void> {
  if (listAddress === 0) return call.writeInt64(countAddress, nodes.length);
  const [capacity] = await call.thread.readPointers(countAddress, 1);
  call.writeOutput(listAddress, listHandles(call, nodes.slice(0, capacity)));
  call.writeInt64(countAddress, Math.min(capacity, nodes.length));
}

function listHandles({ context }: Call, nodes: Iterable<GraphNode>): BigUint64Array {
  return BigUint64Array.from(nodes, (node) => BigInt(context.handles.getHandle(node)));
}

async function readEdges(
  { from, to, numDependencies }: Arguments,
  call: Call,
): Promise<[GraphNode, GraphNode][]> {
  const [sources, targets] = await Promise.all(
    [from, to].map((address) => readNodes(call, address, numDependencies)),
  );
  if ([...sources, ...targets].every(({ graph }) => graph === getGraph(call, call.args.graph)))
    return sources.map((source, index) => [source, targets[index]]);
  throw new CudaError('cudaErrorInvalidValue', 'A node is not in the graph.');
}

/** Returns text that is equal for two graphs whose nodes, in the order of their creation, have equal dependencies. */
function describeTopology({ nodes }: Graph): string {
  const indices = new Map(nodes.values().map((node, index) => [node, index]));
  return JSON.stringify(
    [...nodes].map(({ dependencies }) => [...dependencies].map((node) => indices.get(node))),
  );
}

const instantiateGraph: Handler = ({ pGraphExec, graph }, call) =>
  call.writeHandle(pGraphExec, new ExecutableGraph(getGraph(call, graph)));

const beginCapture: Handler = async ({ stream, graph, dependencies = 0, numDependencies = 0, mode }, call) =>
  call.context.streams.beginCapture(
    call.getStream(stream),
    graph === undefined ? new Graph() : getGraph(call, graph),
    await readNodes(call, dependencies, numDependencies),
    { thread: call.thread, mode },
  );

const writeCaptureInfo: Handler = async (args, call) => {
  const stream = call.getStream(args.stream);
  const { capture } = stream;
  const status = capture ? (capture.isInvalidated ? 'Invalidated' : 'Active') : 'None';
  call.writeInt32(
    args.captureStatus_out ?? args.pCaptureStatus,
    call.context.constants.getValue(`cudaStreamCaptureStatus${status}`),
  );
  if (!capture) return;
  const tail = listHandles(call, capture.tails.get(stream)!);
  if (args.id_out) call.writeInt64(args.id_out, capture.id);
  if (args.graph_out) call.writeHandle(args.graph_out, capture.graph);
  if (args.dependencies_out) call.writeInt64(args.dependencies_out, await call.thread.allocateCopy(tail));
  if (args.edgeData_out)
    call.writeInt64(args.edgeData_out, await call.thread.allocateCopy(new BigUint64Array(tail.length)));
  if (args.numDependencies_out) call.writeInt64(args.numDependencies_out, tail.length);
};

export const GRAPH_HANDLERS: Handlers = {
  cudaGraphCreate: ({ pGraph }, call) => call.writeHandle(pGraph, new Graph()),
  cudaGraphClone: ({ pGraphClone, originalGraph }, call) =>
    call.writeHandle(pGraphClone, getGraph(call, originalGraph).createClone()),
  cudaGraphDestroy: ({ graph }, { context }) => context.handles.destroyObject(graph, Graph),
  cudaGraphConditionalHandleCreate({ pHandle_out: output, graph, defaultLaunchValue, flags }, call) {
    const condition = new Condition();
    const run = (): number => {
      condition.value = defaultLaunchValue;
      return 0;
    };
    if (flags === call.context.constants.getValue('cudaGraphCondAssignDefault'))
      getGraph(call, graph).initializers.push({ site: call.site, run });
    call.writeHandle(output, condition);
  },
  cudaGraphDestroyNode(args, call) {
    const node = getTargetNode(args, call);
    node.graph.removeNode(node);
    call.context.handles.destroyObject(args.node, GraphNode);
  },
  cudaGraphNodeFindInClone: ({ pNode, originalNode, clonedGraph }, call) =>
    call.writeHandle(
      pNode,
      getGraph(call, clonedGraph).findClone(call.context.handles.getObject(originalNode, GraphNode)),
    ),
  cudaGraphNodeGetType: (args, call) =>
    call.writeInt32(
      args.pType,
      call.context.constants.getValue(`cudaGraphNodeType${getTargetNode(args, call).action.type}`),
    ),
  cudaGraphGetNodes: ({ graph, nodes, numNodes }, call) =>
    writeNodeList(call, nodes, numNodes, [...getGraph(call, graph).nodes]),
  cudaGraphGetRootNodes: ({ graph, pRootNodes, pNumRootNodes }, call) =>
    writeNodeList(
      call,
      pRootNodes,
      pNumRootNodes,
      [...getGraph(call, graph).nodes].filter(({ dependencies }) => dependencies.size === 0),
    ),
  cudaGraphNodeGetDependencies: (args, call) =>
    writeNodeList(call, args.pDependencies, args.pNumDependencies, [
      ...getTargetNode(args, call).dependencies,
    ]),
  cudaGraphNodeGetDependentNodes(args, call) {
    const node = getTargetNode(args, call);
    return writeNodeList(
      call,
      args.pDependentNodes,
      args.pNumDependentNodes,
      [...node.graph.nodes].filter(({ dependencies }) => dependencies.has(node)),
    );
  },
  async cudaGraphGetEdges({ graph, from, to, numEdges }, call) {
    const nodes = [...getGraph(call, graph).nodes];
    await writeNodeList(
      call,
      from,
      numEdges,
      nodes.flatMap(({ dependencies }) => [...dependencies]),
    );
    await writeNodeList(
      call,
      to,
      numEdges,
      nodes.flatMap((node) => [...node.dependencies].fill(node)),
    );
  },
  async cudaGraphAddDependencies(args, call) {
    for (const [source, target] of await readEdges(args, call)) target.dependencies.add(source);
  },
  async cudaGraphRemoveDependencies(args, call) {
    for (const [source, target] of await readEdges(args, call)) target.dependencies.delete(source);
  },

  cudaGraphInstantiate: instantiateGraph,
  cudaGraphInstantiateWithFlags: instantiateGraph,
  cudaGraphUpload: acceptHint,
  cudaGraphExecDestroy: ({ graphExec }, { context }) =>
    context.handles.destroyObject(graphExec, ExecutableGraph),
  cudaGraphNodeSetEnabled: (args, call) => void (getTargetNode(args, call).isEnabled = args.isEnabled !== 0),
  cudaGraphNodeGetEnabled: (args, call) =>
    call.writeInt32(args.isEnabled, Number(getTargetNode(args, call).isEnabled)),
  cudaGraphLaunch({ graphExec, stream }, call) {
    const { context } = call;
    context.assertNoStickyError();
    context.streams.launchGraph(
      call.getStream(stream),
      context.handles.getObject(graphExec, ExecutableGraph),
    );
  },
  cudaGraphExecUpdate({ hGraphExec, hGraph, resultInfo }, call) {
    const { handles, constants } = call.context;
    const [target, source] = [handles.getObject(hGraphExec, ExecutableGraph).graph, getGraph(call, hGraph)];
    const [targetNodes, sourceNodes] = [[...target.nodes], [...source.nodes]];
    let outcome = describeTopology(target) === describeTopology(source) ? 'Success' : 'ErrorTopologyChanged';
    if (
      outcome === 'Success' &&
      targetNodes.some(({ action }, index) => action.type !== sourceNodes[index].action.type)
    )
      outcome = 'ErrorNodeTypeChanged';
    const result = constants.getValue(`cudaGraphExecUpdate${outcome}`);
    call.writeOutput(resultInfo, call.createStruct('cudaGraphExecUpdateResultInfo', { result }).bytes);
    // Programs try an update, and instantiate the graph if that fails.
    if (outcome !== 'Success') throw new CudaError('cudaErrorGraphExecUpdateFailure', outcome, null);
    targetNodes.forEach((node, index) => (node.action = sourceNodes[index].action));
  },

  cudaStreamBeginCapture: beginCapture,
  cudaStreamBeginCaptureToGraph: beginCapture,
  cudaStreamIsCapturing: writeCaptureInfo,
  cudaStreamGetCaptureInfo: writeCaptureInfo,
  async cudaThreadExchangeStreamCaptureMode({ mode }, call) {
    const previousMode = call.state.captureMode;
    call.state.captureMode = (await call.thread.readBytes(mode, Int32Array.BYTES_PER_ELEMENT)).readInt32LE();
    call.writeInt32(mode, previousMode);
  },
  cudaStreamEndCapture({ stream, pGraph }, call) {
    if (pGraph) call.writeInt64(pGraph, 0);
    const graph = call.context.streams.endCapture(call.getStream(stream));
    if (pGraph) call.writeHandle(pGraph, graph);
  },
  async cudaStreamUpdateCaptureDependencies({ stream: handle, dependencies, numDependencies, flags }, call) {
    const nodes = await readNodes(call, dependencies, numDependencies);
    const stream = call.getStream(handle);
    const tails = stream.capture?.tails;
    if (!tails) throw new CudaError('cudaErrorIllegalState', 'The stream is not capturing.');
    tails.set(
      stream,
      new Set([...(flags === REPLACE_DEPENDENCIES_FLAG ? [] : tails.get(stream)!), ...nodes]),
    );
  },
};
