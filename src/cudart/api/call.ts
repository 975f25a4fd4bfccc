// One call of the runtime API, with the operations that most handlers need.
import type { Dim3 } from '../../abi/scalars.js';
import type { Context } from '../context.js';
import { CudaError, type Status } from '../errors.js';
import type { ForwardedFunction } from '../glue/protocol.js';
import { formatSizeExpression, type StructType } from '../glue/struct-table.js';
import type { CallSite } from '../host/call-site.js';
import { Struct } from '../host/header-constants.js';
import type { HostThread } from '../host/host-thread.js';
import type { Operation } from '../work/executor.js';
import type { NodeAction } from '../work/graphs.js';
import { CAPTURE_MODES, Stream } from '../work/streams.js';

/** The values of `cudaStreamLegacy` and `cudaStreamPerThread`. */
const [LEGACY_STREAM, PER_THREAD_STREAM] = [1, 2];

/** By the names of the parameters in NVIDIA's header. A struct that is passed by value arrives as its address. */
export type Arguments = Readonly<Record<string, number>>;

/** The call returns what its handler does, or else `cudaSuccess`. */
export type Handler = (args: Arguments, call: Call) => Promise<number | void> | number | void;
export type Handlers = Readonly<Record<string, Handler>>;

/** Handles a hint that has no effect on what the program computes. */
export const acceptHint: Handler = () => {};

/** The contents of a `<<<...>>>`. */
export interface CallConfiguration {
  readonly blocks: Dim3;
  readonly threadsPerBlock: Dim3;
  readonly sharedBytes: number;
  readonly stream: number;
  readonly site: CallSite;
}

/** What the runtime API keeps for each host thread. */
export class ThreadState {
  lastStatus: Status = 'cudaSuccess';
  captureMode: number = CAPTURE_MODES.global;
  readonly defaultStream = new Stream(true);
  readonly callConfigurations: CallConfiguration[] = [];
  /** The `<<<...>>>` whose kernel is about to be launched. */
  launchSite: CallSite | undefined;

  constructor(readonly connection: HostThread) {}
}

export class Call {
  readonly args: Arguments;
  readonly thread: HostThread;
  readonly #forwarded: ForwardedFunction;
  readonly #argumentBits: BigUint64Array;

  constructor(
    readonly context: Context,
    readonly state: ThreadState,
    public site: CallSite,
    forwarded: ForwardedFunction,
    argumentBits: BigUint64Array,
  ) {
    this.thread = state.connection;
    this.#forwarded = forwarded;
    this.#argumentBits = argumentBits;
    this.args = Object.fromEntries(
      forwarded.parameters.map(({ name, isUnsigned }, index) => [
        name,
        Number(isUnsigned ? argumentBits[index] : BigInt.asIntN(64, argumentBits[index])),
      ]),
    );
  }

  /** Returns all 64 bits of the argument `name`, for one that the program may use as an integer. */
  getArgumentBits(name: string): bigint {
    return this.#argumentBits[this.#forwarded.parameters.findIndex((parameter) => parameter.name === name)];
  }

  getStream(handle = 0): Stream {
    const { streams, handles } = this.context;
    if (handle === PER_THREAD_STREAM || (handle === 0 && this.#forwarded.isPerThread))
      return this.state.defaultStream;
    return handle === 0 || handle === LEGACY_STREAM
      ? streams.legacyStream
      : handles.getObject(handle, Stream);
  }

  /** Throws if a capture prohibits a blocking allocation or free. */
  assertAllocationIsAllowed(): void {
    this.context.streams.assertAllocationIsAllowed({ thread: this.thread, mode: this.state.captureMode });
  }

  /** Appends `action` to the stream `handle`. Returns its operation, or undefined if it was captured. */
  submitAction(handle: number | undefined, action: NodeAction): Operation | undefined {
    this.context.assertNoStickyError();
    return this.context.streams.submitAction(this.getStream(handle), action);
  }

  /** Blocks the thread until `operation` is complete. Throws the sticky error, if there is one. */
  async waitForOperation(operation: Operation): Promise<void> {
    await this.context.executor.waitForOperation(operation);
    this.flushOutput();
    this.context.assertNoStickyError();
  }

  /** Returns `cudaSuccess` if `operation` is complete, else `cudaErrorNotReady`, which is not recorded as an error. */
  async queryOperation(operation: Operation): Promise<number> {
    const isComplete = await this.context.executor.queryOperation(operation);
    this.context.assertNoStickyError();
    return this.context.constants.getValue(isComplete ? 'cudaSuccess' : 'cudaErrorNotReady');
  }

  flushOutput(): void {
    const { pendingOutput } = this.context;
    if (pendingOutput.length > 0) this.thread.printBytes(Buffer.concat(pendingOutput.splice(0)));
  }

  async readStruct(type: StructType, address: number): Promise<Struct> {
    const { constants } = this.context;
    assertNonNull(address);
    return new Struct(
      constants,
      type,
      await this.thread.readBytes(address, constants.getValue(formatSizeExpression(type))),
    );
  }

  /** Returns a struct of `type` whose members are zero, apart from `values`. */
  createStruct(type: StructType, values: Arguments): Struct {
    return new Struct(this.context.constants, type).setMembers(values);
  }

  writeOutput(address: number, data: ArrayBufferView): void {
    assertNonNull(address);
    this.thread.writeBytes(address, data);
  }

  writeInt32(address: number, value: number): void {
    this.writeOutput(address, Int32Array.of(value));
  }

  /** Writes pointers, sizes or handles. */
  writeInt64(address: number, ...values: number[]): void {
    this.writeOutput(address, BigInt64Array.from(values, BigInt));
  }

  writeHandle(address: number, object: object): void {
    this.writeInt64(address, this.context.handles.getHandle(object));
  }
}

function assertNonNull(address: number): void {
  if (address === 0) throw new CudaError('cudaErrorInvalidValue', 'A pointer argument is null.');
}
