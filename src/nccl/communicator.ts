// The operations of a communicator.
import { inspect } from 'node:util';
import { runSequence } from 'warpstep';
import type { AnyArray, Device, DeviceArray, ExternalHandles, Stream, TypedArray } from 'warpstep';
import { DATA_TYPES, OPERATORS, type Nccl } from './binding.js';
import type { Connection } from './connection.js';
import { SIGNATURE_BYTES, SignatureBuffer, type Expectation } from './signatures.js';

export type ReduceOperator = keyof typeof OPERATORS;

export interface Message {
  readonly array: AnyArray;
  /** The rank that it goes to or comes from. */
  readonly peer: number;
}

type Submit = (nccl: Nccl, communicator: bigint, handles: ExternalHandles) => void;

interface PreparedOperation {
  readonly expectations: readonly Expectation[];
  /** Passes the operation and its signatures to NCCL, within a group. */
  readonly submit: Submit;
}

/** Validates an operation's arrays. */
type Prepare = (reads: DeviceArray[], writes: DeviceArray[]) => PreparedOperation;

const BYTE = DATA_TYPES.Uint8Array;

function formatSignature(name: string, { type, length }: DeviceArray): string {
  return `${name} of ${length} elements of ${type}`;
}

/**
 * This process's part in a group of ranks. Operations are queued at the call, run in call order, and are ordered with
 * other work by their arrays. After any failure, all pending and later operations reject.
 * @example await using communicator = await createCommunicator();
 */
export class Communicator {
  readonly rank: number;
  readonly size: number;
  readonly device: Device;
  readonly #connection: Connection;
  readonly #stream: Stream;
  /** The kinds of operation so far. NCCL loads code and allocates buffers at the first of each, which can block. */
  readonly #operationKinds = new Set<string>();
  readonly #signatures: SignatureBuffer;
  #queuedCount = 0;
  #submittedCount = 0;
  /** Settles after the last operation that was queued, with the first failure. */
  #completion: Promise<unknown> = Promise.resolve();
  #disposal: Promise<void> | undefined;

  /** @internal */
  constructor(connection: Connection, stream: Stream, rank: number, size: number) {
    this.rank = rank;
    this.size = size;
    this.device = stream.device;
    this.#connection = connection;
    this.#stream = stream;
    this.#signatures = new SignatureBuffer(stream.device);
  }

  /**
   * Replaces each element of `array`, on every rank, with its reduction by `operator` over all ranks.
   * @example await communicator.allReduce(gradients, 'sum');
   */
  allReduce(array: AnyArray, operator: ReduceOperator = 'sum'): Promise<void> {
    return this.#queueOperation('allReduce', [], [array], (_, [values]) => {
      const { type, length } = values;
      if (!Object.hasOwn(OPERATORS, operator))
        throw new TypeError(
          `The operator of allReduce must be one of ${Object.keys(OPERATORS).join(', ')}, not ${inspect(operator)}.`,
        );
      if (DATA_TYPES[type] === undefined)
        throw new TypeError(`allReduce does not support ${type}, since NCCL has no such type.`);
      const signature = `${formatSignature('allReduce', values)} by ${operator}`;
      return this.#prepareCollective(signature, (nccl, communicator, { writes: [data], stream }) =>
        nccl.callFunction(
          'ncclAllReduce',
          data,
          data,
          length,
          DATA_TYPES[type],
          OPERATORS[operator],
          communicator,
          stream,
        ),
      );
    });
  }

  /**
   * Copies `array` from the rank `root` to all others.
   * @example await communicator.broadcast(weights, 0);
   */
  broadcast(array: AnyArray, root = 0): Promise<void> {
    const [inputs, outputs] = root === this.rank ? [[array], []] : [[], [array]];
    return this.#queueOperation('broadcast', inputs, outputs, (reads, writes) => {
      this.#assertRank('The root of broadcast', root);
      const values = reads[0] ?? writes[0];
      const { byteLength } = values;
      const signature = `${formatSignature('broadcast', values)} from rank ${root}`;
      return this.#prepareCollective(signature, (nccl, communicator, handles) => {
        const data = handles.reads[0] ?? handles.writes[0];
        nccl.callFunction('ncclBroadcast', data, data, byteLength, BYTE, root, communicator, handles.stream);
      });
    });
  }

  /**
   * Stores every rank's `input` in `output`, in rank order. `input` may be this rank's own part of `output`.
   * @example await communicator.allGather(slab, field);
   */
  allGather<T extends TypedArray>(input: AnyArray<T>, output: AnyArray<T>): Promise<void> {
    return this.#queueOperation('allGather', [input], [output], ([part], [whole]) => {
      if (whole.type !== part.type || whole.length !== this.size * part.length) {
        throw new RangeError(
          `allGather needs an output of ${this.size * part.length} elements of ${part.type}, not ${whole.length} of ${whole.type}.`,
        );
      }
      if (whole.overlaps(part) && part.byteOffset !== whole.byteOffset + this.rank * part.byteLength)
        throw new RangeError(
          "The input of allGather may overlap the output only as this rank's own part of it.",
        );
      return this.#prepareCollective(
        formatSignature('allGather', part),
        (nccl, communicator, { reads, writes, stream }) =>
          nccl.callFunction(
            'ncclAllGather',
            reads[0],
            writes[0],
            part.byteLength,
            BYTE,
            communicator,
            stream,
          ),
      );
    });
  }

  /**
   * Sends `array` to the rank `peer`. It may not complete until that rank calls `receive`.
   * @example await communicator.send(result, 0);
   */
  send(array: AnyArray, peer: number): Promise<void> {
    return this.#exchangeMessages('send', [{ array, peer }], []);
  }

  /**
   * Fills `array` with what the rank `peer` sends.
   * @example await communicator.receive(result, 1);
   */
  receive(array: AnyArray, peer: number): Promise<void> {
    return this.#exchangeMessages('receive', [], [{ array, peer }]);
  }

  /**
   * Makes all of `sends` and `receives` at once, so that ranks that send to each other do not deadlock. Messages between
   * two ranks are matched in order.
   * @example await communicator.exchange({ sends: [{ array: edge, peer }], receives: [{ array: halo, peer }] });
   */
  exchange(messages: { sends?: readonly Message[]; receives?: readonly Message[] }): Promise<void> {
    const { sends = [], receives = [], ...unknown } = messages;
    if (Object.keys(unknown).length > 0 || !Array.isArray(sends) || !Array.isArray(receives)) {
      // Like any other invalid argument, this aborts the communicator, since the peers wait for the call.
      return this.#queueOperation('exchange', [], [], () => {
        throw new TypeError(
          `exchange takes { sends, receives }, each a list of { array, peer }, not ${inspect(messages, { depth: 0 })}.`,
        );
      });
    }
    return this.#exchangeMessages('exchange', sends, receives);
  }

  /**
   * Waits for the queued operations, and closes the connections. Every rank should call it.
   * @example await communicator.dispose();
   */
  dispose(): Promise<void> {
    return (this.#disposal ??= this.#completion
      .then(() => this.#connection.closeConnection())
      .finally(() => this.#stream.dispose()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #exchangeMessages(name: string, sends: readonly Message[], receives: readonly Message[]): Promise<void> {
    const [sources, targets] = [sends, receives].map((messages) => messages.map(({ array }) => array));
    const [sendPeers, receivePeers] = [sends, receives].map((messages) => messages.map(({ peer }) => peer));
    return this.#queueOperation(name, sources, targets, (reads, writes) => {
      for (const peer of [...sendPeers, ...receivePeers]) this.#assertRank(`The peer of ${name}`, peer);
      if (
        writes.some((target, index) =>
          [...reads, ...writes.slice(0, index)].some((other) => other.overlaps(target)),
        )
      )
        throw new RangeError(
          `An array that ${name} receives into must not overlap any other array of the call.`,
        );
      const [arrays, peers] = [
        [...reads, ...writes],
        [...sendPeers, ...receivePeers],
      ];
      return {
        expectations: peers.map((peer, index) => ({
          peer,
          signature: formatSignature('message', arrays[index]),
        })),
        submit: (nccl, communicator, { stream, ...addresses }) => {
          for (const [index, address] of [...addresses.reads, ...addresses.writes].entries()) {
            const transfer = index < reads.length ? 'ncclSend' : 'ncclRecv';
            const channel = [BYTE, peers[index], communicator, stream];
            nccl.callFunction(transfer, this.#signatures.getSlot(index), SIGNATURE_BYTES, ...channel);
            nccl.callFunction(transfer, address, arrays[index].byteLength, ...channel);
          }
        },
      };
    });
  }

  #prepareCollective(signature: string, submitData: Submit): PreparedOperation {
    return {
      expectations: Array.from({ length: this.size }, (_, peer) => ({ peer, signature })),
      submit: (nccl, communicator, handles) => {
        const slots = [this.rank, 0].map((index) => this.#signatures.getSlot(index));
        nccl.callFunction('ncclAllGather', ...slots, SIGNATURE_BYTES, BYTE, communicator, handles.stream);
        submitData(nccl, communicator, handles);
      },
    };
  }

  #assertRank(subject: string, rank: number): void {
    if (Number.isInteger(rank) && rank >= 0 && rank < this.size) return;
    throw new RangeError(`${subject} must be a rank from 0 to ${this.size - 1}, not ${inspect(rank)}.`);
  }

  /** Aborts the connection if a peer has made a different call, before the next operation can be submitted. */
  #checkSignatures(): void {
    const mismatch = this.#signatures.findMismatch();
    if (mismatch) this.#connection.abortConnection(mismatch);
  }

  #queueOperation(name: string, inputs: AnyArray[], outputs: AnyArray[], prepare: Prepare): Promise<void> {
    if (this.#disposal)
      return Promise.reject(new Error(`${name} was called on a communicator that has been disposed.`));
    const connection = this.#connection;
    const [position, previous] = [this.#queuedCount++, this.#completion];
    let watchdog: Disposable | undefined;
    const call = { name, reads: { inputs }, writes: { outputs }, options: { stream: this.#stream } };
    const operation = runSequence(call, (sequence, { inputs: reads, outputs: writes }) => {
      const invalid = [...reads, ...writes].findIndex((array) => array?.device !== this.device);
      if (invalid >= 0)
        throw new TypeError(
          `${name} needs typed or device arrays, not ${inspect([...reads, ...writes][invalid])}.`,
        );
      const { expectations, submit } = prepare(reads, writes);
      const kind = [name, writes[0]?.type, reads.length, writes.length].join();
      const mayBlock = this.#operationKinds.size < this.#operationKinds.add(kind).size;
      const onComplete = (): void => this.#checkSignatures();
      // Poisoned data must never reach another rank, which could not tell.
      const access = { reads, writes, mayBlock, waitsForInputs: true, signal: connection.signal, onComplete };
      sequence.enqueueExternal(access, async (handles) => {
        // An earlier operation failed before it reached NCCL, so the other ranks would take this one for it.
        if (position !== this.#submittedCount) await previous;
        // Because of `waitsForInputs`, the previous operation has completed and its signatures have been checked.
        this.#signatures.storeSignatures(expectations);
        watchdog = connection.startWatchdog(name, onComplete);
        const queued = connection.submitWork((nccl, communicator) => {
          nccl.callFunction('ncclGroupStart');
          try {
            submit(nccl, communicator, handles);
          } finally {
            nccl.callFunction('ncclGroupEnd');
          }
        });
        this.#submittedCount++;
        await queued;
      });
    });
    // `operation.catch` would count as the program's handling of a failure, which then would go unreported.
    const outcome = Promise.prototype.then.call(operation, undefined, (error: Error) =>
      connection.abortConnection(error),
    );
    this.#completion = Promise.all([previous, outcome.finally(() => watchdog?.[Symbol.dispose]())]).then(
      () => {},
    );
    return operation.constructor === Promise ? operation.then() : operation;
  }
}
