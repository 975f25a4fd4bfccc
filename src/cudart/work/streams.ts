// Streams and events: the dependencies that they give to operations, or during a capture, to graph nodes.
import { CudaError } from '../errors.js';
import type { Executor, Operation } from './executor.js';
import type { ExecutableGraph, Graph, GraphNode, NodeAction } from './graphs.js';

/** The values of `cudaStreamCaptureMode`. */
export const CAPTURE_MODES = { global: 0, threadLocal: 1, relaxed: 2 } as const;

/** A host thread, and the mode that it has or with which it has begun a capture. */
export interface CaptureScope {
  readonly thread: object;
  readonly mode: number;
}

export interface Capture extends CaptureScope {
  readonly id: number;
  readonly graph: Graph;
  readonly origin: Stream;
  /** For each stream in the capture, the nodes that its next node depends on. */
  readonly tails: Map<Stream, Set<GraphNode>>;
  isInvalidated: boolean;
}

export class Stream {
  lastOperation: Operation | undefined;
  capture: Capture | undefined;

  /** A stream with `isBlocking` is ordered with the legacy default stream. */
  constructor(
    readonly isBlocking: boolean,
    readonly priority = 0,
  ) {}
}

export class CudaEvent {
  /** The point of its last record outside a capture. */
  operation: Operation | undefined;
  /** The point of its last record, if that was in a capture. */
  capturedPoint: { readonly capture: Capture; readonly nodes: ReadonlySet<GraphNode> } | undefined;

  constructor(readonly isTimed: boolean) {}
}

export class StreamQueue {
  readonly legacyStream = new Stream(false);
  readonly captures = new Set<Capture>();
  readonly #executor: Executor;
  /** The blocking streams with an operation that the legacy stream's last one does not follow. */
  readonly #busyBlockingStreams = new Set<Stream>();
  #captureCount = 0;

  constructor(executor: Executor) {
    this.#executor = executor;
  }

  /** Appends `action` to `stream`. Returns its operation, or undefined if it was captured. */
  submitAction(stream: Stream, action: NodeAction): Operation | undefined {
    if (stream.capture) {
      this.#captureAction(stream, action);
      return undefined;
    }
    return this.#appendOperation(stream, (predecessors) =>
      this.#executor.enqueueWork('work' in action ? action.work : undefined, predecessors),
    );
  }

  /** Returns an operation that follows the work in `stream`, for the host to wait for. */
  markStreamEnd(stream: Stream): Operation {
    if (stream.capture)
      this.#invalidateCapture(
        stream.capture,
        'cudaErrorStreamCaptureUnsupported',
        'The host cannot wait for a stream that is capturing.',
      );
    return this.#executor.enqueueWork(undefined, this.#listPredecessors(stream));
  }

  /** Returns an operation that follows the work in all streams. */
  markDeviceEnd(): Operation {
    for (const capture of this.captures)
      this.#invalidateCapture(
        capture,
        'cudaErrorStreamCaptureUnsupported',
        'The host cannot wait for the device during a capture.',
      );
    return this.#executor.joinAllOperations();
  }

  /** Throws if a capture prohibits the caller from allocating or freeing memory, which a graph would not repeat. */
  assertAllocationIsAllowed({ thread, mode }: CaptureScope): void {
    if (mode === CAPTURE_MODES.relaxed) return;
    for (const capture of this.captures) {
      const isProhibited =
        capture.thread === thread
          ? capture.mode !== CAPTURE_MODES.relaxed
          : capture.mode === CAPTURE_MODES.global && mode === CAPTURE_MODES.global;
      if (isProhibited)
        this.#invalidateCapture(
          capture,
          'cudaErrorStreamCaptureUnsupported',
          'During a capture, memory can be allocated and freed only with cudaMallocAsync and cudaFreeAsync.',
        );
    }
  }

  launchGraph(stream: Stream, executable: ExecutableGraph): void {
    if (stream.capture)
      return this.#captureAction(stream, { type: 'Graph', child: executable.graph.createClone() });
    executable.lastLaunch = this.#appendOperation(stream, (predecessors) =>
      executable.graph.enqueueNodes(this.#executor, predecessors.concat(executable.lastLaunch ?? [])),
    );
  }

  /** With `isExternal`, a capture gets a node that records `event`. Otherwise the event only carries dependencies. */
  recordEvent(stream: Stream, event: CudaEvent, isExternal: boolean): void {
    const { capture } = stream;
    if (capture && isExternal) return this.#captureAction(stream, { type: 'EventRecord', event });
    event.capturedPoint = capture && { capture, nodes: capture.tails.get(stream)! };
    if (!capture) event.operation = this.submitAction(stream, { type: 'Empty' });
  }

  waitForEvent(stream: Stream, event: CudaEvent, isExternal: boolean): void {
    const { operation, capturedPoint } = event;
    if (stream.capture && isExternal) return this.#captureAction(stream, { type: 'WaitEvent', event });
    if (capturedPoint && this.captures.has(capturedPoint.capture)) {
      const { capture, nodes } = capturedPoint;
      if (stream === this.legacyStream)
        this.#invalidateCapture(
          capture,
          'cudaErrorStreamCaptureImplicit',
          'The legacy default stream cannot join a capture.',
        );
      if ((stream.capture ??= capture) !== capture)
        this.#invalidateCapture(
          capture,
          'cudaErrorStreamCaptureIsolation',
          'The event belongs to another capture.',
        );
      capture.tails.set(stream, new Set([...(capture.tails.get(stream) ?? []), ...nodes]));
    } else if (operation && stream.capture) {
      this.#invalidateCapture(
        stream.capture,
        'cudaErrorStreamCaptureIsolation',
        'The event was recorded outside the capture.',
      );
    } else if (operation) {
      this.#appendOperation(stream, (predecessors) =>
        this.#executor.enqueueWork(undefined, [...predecessors, operation]),
      );
    }
  }

  /** Starts to capture `stream` into `graph`, after its nodes `dependencies`. */
  beginCapture(stream: Stream, graph: Graph, dependencies: readonly GraphNode[], scope: CaptureScope): void {
    if (stream === this.legacyStream)
      throw new CudaError(
        'cudaErrorStreamCaptureUnsupported',
        'The legacy default stream cannot be captured.',
      );
    if (stream.capture) throw new CudaError('cudaErrorIllegalState', 'The stream is already capturing.');
    const tails = new Map([[stream, new Set(dependencies)]]);
    stream.capture = {
      ...scope,
      id: ++this.#captureCount,
      graph,
      origin: stream,
      tails,
      isInvalidated: false,
    };
    this.captures.add(stream.capture);
  }

  endCapture(stream: Stream): Graph {
    const { capture } = stream;
    if (!capture) throw new CudaError('cudaErrorIllegalState', 'The stream is not capturing.');
    if (capture.origin !== stream)
      this.#invalidateCapture(
        capture,
        'cudaErrorStreamCaptureUnmatched',
        'The capture began in another stream.',
      );
    this.captures.delete(capture);
    for (const member of capture.tails.keys()) member.capture = undefined;
    assertValidCapture(capture);
    const joinedNodes = new Set(capture.tails.get(stream));
    for (const node of joinedNodes) for (const dependency of node.dependencies) joinedNodes.add(dependency);
    if (capture.tails.values().every((tail) => tail.isSubsetOf(joinedNodes))) return capture.graph;
    throw new CudaError(
      'cudaErrorStreamCaptureUnjoined',
      'Another stream has captured work that this stream has not waited for.',
    );
  }

  #captureAction(stream: Stream, action: NodeAction): void {
    const capture = stream.capture!;
    assertValidCapture(capture);
    capture.tails.set(stream, new Set([capture.graph.addNode(action, capture.tails.get(stream)!)]));
  }

  #invalidateCapture(capture: Capture, ...error: ConstructorParameters<typeof CudaError>): never {
    capture.isInvalidated = true;
    throw new CudaError(...error);
  }

  #listPredecessors(stream: Stream): Operation[] {
    const streams = [stream];
    if (stream.isBlocking) streams.push(this.legacyStream);
    if (stream === this.legacyStream) {
      for (const capture of this.captures) {
        if (capture.tails.keys().some(({ isBlocking }) => isBlocking))
          this.#invalidateCapture(
            capture,
            'cudaErrorStreamCaptureImplicit',
            'The legacy default stream cannot be used while a blocking stream is capturing.',
          );
      }
      streams.push(...this.#busyBlockingStreams);
    }
    return streams.flatMap(({ lastOperation }) => lastOperation ?? []);
  }

  #appendOperation(stream: Stream, enqueue: (predecessors: Operation[]) => Operation): Operation {
    stream.lastOperation = enqueue(this.#listPredecessors(stream));
    if (stream.isBlocking) this.#busyBlockingStreams.add(stream);
    if (stream === this.legacyStream) this.#busyBlockingStreams.clear();
    return stream.lastOperation;
  }
}

function assertValidCapture({ isInvalidated }: Capture): void {
  if (isInvalidated)
    throw new CudaError('cudaErrorStreamCaptureInvalidated', 'An earlier error has invalidated the capture.');
}
