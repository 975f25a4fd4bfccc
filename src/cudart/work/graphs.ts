// Graphs of work, which are built node by node or by stream capture.
import { CudaError } from '../errors.js';
import type { Executor, Operation, Work } from './executor.js';
import type { CudaEvent } from './streams.js';

/** What a node does. `type` is the name of its enumerator after `cudaGraphNodeType`. */
export type NodeAction =
  | {
      readonly type:
        | 'Kernel'
        | 'Memcpy'
        | 'Memset'
        | 'Host'
        | 'MemAlloc'
        | 'MemFree'
        | 'Conditional'
        | 'Empty';
      readonly work?: Work;
    }
  | { readonly type: 'EventRecord' | 'WaitEvent'; readonly event: CudaEvent }
  | { readonly type: 'Graph'; readonly child: Graph };

/** What a `cudaGraphConditionalHandle` refers to. */
export class Condition {
  value = 0;
}

export class GraphNode {
  isEnabled = true;

  /** `original` is the node that this one is a clone of. */
  constructor(
    readonly graph: Graph,
    public action: NodeAction,
    readonly dependencies: Set<GraphNode>,
    readonly original?: GraphNode,
  ) {}
}

export class Graph {
  /** In the order of their creation. */
  readonly nodes = new Set<GraphNode>();
  /** The work that assigns the default values of its conditions. */
  readonly initializers: Work[] = [];

  addNode(action: NodeAction, dependencies: Iterable<GraphNode>, original?: GraphNode): GraphNode {
    const node = new GraphNode(this, action, new Set(dependencies), original);
    this.nodes.add(node);
    return node;
  }

  removeNode(node: GraphNode): void {
    this.nodes.delete(node);
    for (const { dependencies } of this.nodes) dependencies.delete(node);
  }

  createClone(): Graph {
    const clone = new Graph();
    clone.initializers.push(...this.initializers);
    const clones = new Map(this.nodes.values().map((node) => [node, clone.addNode(node.action, [], node)]));
    for (const [node, { dependencies }] of clones)
      for (const each of node.dependencies) dependencies.add(clones.get(each)!);
    return clone;
  }

  findClone(original: GraphNode): GraphNode {
    const clone = this.nodes.values().find((node) => node.original === original);
    if (clone) return clone;
    throw new CudaError(
      'cudaErrorInvalidValue',
      'The node is not from the graph that was cloned or instantiated.',
    );
  }

  /** Returns the nodes, each after its dependencies. Throws if they form a cycle. */
  sortNodes(): GraphNode[] {
    const sorted = new Set<GraphNode>();
    while (sorted.size < this.nodes.size) {
      const previousSize = sorted.size;
      for (const node of this.nodes) if (node.dependencies.isSubsetOf(sorted)) sorted.add(node);
      if (sorted.size === previousSize)
        throw new CudaError('cudaErrorInvalidValue', 'The graph has a cycle.');
    }
    return [...sorted];
  }

  /** Returns the work of the enabled nodes and of child graphs, each after its dependencies. */
  listWork(): Work[] {
    const nodeWork = this.sortNodes().flatMap(({ action, isEnabled }) =>
      action.type === 'Graph'
        ? action.child.listWork()
        : (isEnabled && 'work' in action && action.work) || [],
    );
    return [...this.initializers, ...nodeWork];
  }

  /** Enqueues the nodes after `waitedOperations`, and returns the operation that follows all of them. */
  enqueueNodes(executor: Executor, waitedOperations: readonly Operation[]): Operation {
    const predecessors = this.initializers.reduce(
      (previous, work) => [executor.enqueueWork(work, previous)],
      waitedOperations,
    );
    const operations = new Map<GraphNode, Operation>();
    for (const node of this.sortNodes()) {
      const { action, dependencies, isEnabled } = node;
      const waits =
        dependencies.size > 0 ? [...dependencies].map((each) => operations.get(each)!) : [...predecessors];
      if (action.type === 'WaitEvent' && action.event.operation) waits.push(action.event.operation);
      const operation =
        action.type === 'Graph'
          ? action.child.enqueueNodes(executor, waits)
          : executor.enqueueWork(isEnabled && 'work' in action ? action.work : undefined, waits);
      if (action.type === 'EventRecord') action.event.operation = operation;
      operations.set(node, operation);
    }
    return executor.enqueueWork(undefined, [...predecessors, ...operations.values()]);
  }
}

/** An instantiated graph. Its launches run one after another, in whichever streams they are. */
export class ExecutableGraph {
  readonly graph: Graph;
  lastLaunch: Operation | undefined;

  constructor(original: Graph) {
    original.sortNodes();
    this.graph = original.createClone();
  }
}
