// `runSequence`, on which a library builds a function that takes typed or device arrays and makes several launches.
import {
  getArrayType,
  getElementBytes,
  MAX_LENGTH,
  type ArrayType,
  type TypedArray,
  type TypedArrayConstructor,
} from '../../abi/scalars.js';
import { LaunchSequence } from '../launch/launch-sequence.js';
import type { Launch } from '../launch/launch.js';
import { SequencePromise } from '../launch/sequence-promise.js';
import { DeviceArray } from './device-array.js';
import { describeArrayRequest, parseArrayRequest, type Device } from './device.js';
import { enqueueExternalCall, type ExternalAccess, type ExternalCallback } from './external-access.js';
import type { DeviceArguments, TypedArraysByName } from './kernel-types.js';
import type { Kernel } from './kernel.js';
import { openDevice } from './open-device.js';
import { parseCallOptions, type CallOptions, type KernelOptions } from './options.js';
import type { Stream } from './stream.js';

/** A typed array of type `T`, or a device array with its elements. */
export type AnyArray<T extends TypedArray = TypedArray> = T | DeviceArray<T>;

/** `T` with a device array for each typed array in it. */
export type OnDevice<T> = [T] extends [TypedArray]
  ? DeviceArray<T>
  : T extends TypedArray
    ? DeviceArray<T>
    : T extends DeviceArray | Function
      ? T
      : { [K in keyof T]: OnDevice<T[K]> };

export interface SequenceCall<Reads, Writes> {
  /** The name of the library function, for error messages. */
  readonly name: string;
  /** The arrays that the launches only read, by name. They may be nested in plain objects and tuples. */
  readonly reads?: Reads;
  /** The arrays that the launches may write. */
  readonly writes?: Writes;
  readonly options?: CallOptions;
  /** The keys of `options` that the library function handles itself. */
  readonly ownOptions?: readonly string[];
}

/** The same as for a kernel's arguments. */
const MAX_DEPTH = 8;

/** Returns `value` with `replace(array, path)` for each array in it. `path` names `value`. */
function replaceArrays(
  value: unknown,
  path: string,
  replace: (array: AnyArray, path: string) => unknown,
  depth = 0,
): unknown {
  if (value instanceof DeviceArray || getArrayType(value)) return replace(value as AnyArray, path);
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;
  const replaceField = (field: unknown, key: string | number): unknown =>
    replaceArrays(field, path ? `${path}.${key}` : String(key), replace, depth + 1);
  if (Array.isArray(value))
    return value.some((each) => typeof each === 'object') ? value.map(replaceField) : value;
  let copy: Record<string, unknown> | undefined;
  for (const key of Object.keys(value)) {
    const field: unknown = Reflect.get(value, key);
    const replaced = replaceField(field, key);
    if (!Object.is(replaced, field)) (copy ??= { ...value })[key] = replaced;
  }
  return copy ?? value;
}

/**
 * Queues the work of one `runSequence`. Its methods can be called only until the function that received it returns.
 * @example sequence.enqueue(countDigits, keys, sequence.allocate(Int32Array, 256).fill(0));
 */
export class Sequence {
  readonly device: Device;
  readonly stream: Stream;
  readonly #name: string;
  readonly #options: KernelOptions;
  readonly #work: LaunchSequence;
  readonly #results: [Launch, PromiseWithResolvers<unknown>][] = [];
  #isQueueing = true;

  /** @internal */
  constructor(name: string, stream: Stream, { timeoutMs, signal }: CallOptions, work: LaunchSequence) {
    this.device = stream.device;
    this.stream = stream;
    this.#name = name;
    // A kernel keeps its own timeout and signal unless the call has one.
    this.#options = {
      device: stream.device,
      stream,
      ...(timeoutMs !== undefined && { timeoutMs }),
      ...(signal && { signal }),
    };
    this.#work = work;
  }

  /**
   * Queues a launch of `kernel` with `args` and the options of the call.
   * @example sequence.enqueue(saxpy, 2, x, y);
   */
  enqueue<A extends unknown[]>(kernel: Kernel<A, unknown>, ...args: DeviceArguments<A>): void {
    this.#assertQueueing();
    if (this.device.state.isCapturing) kernel.with(this.#options).enqueue(...args);
    else this.#work.steps.push(kernel.queueLaunch(this.#options, args));
  }

  /**
   * Like `enqueue`, and resolves to the result of `kernel` once the whole sequence has completed.
   * @example return sequence.run(sum, values);
   */
  run<A extends unknown[], R>(kernel: Kernel<A, R>, ...args: DeviceArguments<A>): Promise<R> {
    this.device.state.assertNotCapturing(`${this.#name} with a result on the host`);
    // Such a launch may iterate for long, and earlier sequences must not wait for it.
    this.device.state.scheduler.sharedWait.recordEvent();
    this.enqueue(kernel, ...args);
    const result = Promise.withResolvers<unknown>();
    // The sequence's own promise reports the failure.
    result.promise.catch(() => {});
    this.#results.push([this.#work.steps.at(-1) as Launch, result]);
    return result.promise as Promise<R>;
  }

  /**
   * Like `stream.enqueueExternal`, but the sequence's promise reports its failure.
   * @example sequence.enqueueExternal({ writes: [data] }, ({ stream, writes }) => transform(writes[0], stream));
   */
  enqueueExternal(access: ExternalAccess, callback: ExternalCallback): void {
    this.#assertQueueing();
    this.#work.steps.push(enqueueExternalCall(this.device.state, this.stream.state, access, callback, true));
  }

  /**
   * Returns an uninitialized array of `type` and `length` from the device's pool, which is freed after the queued work.
   * @example const alternateKeys = sequence.allocate(keys.type, keys.length);
   */
  allocate<Name extends ArrayType>(type: Name, length: number): DeviceArray<TypedArraysByName[Name]>;
  allocate<T extends TypedArray>(type: TypedArrayConstructor<T>, length: number): DeviceArray<T>;
  allocate(requestedType: ArrayType | TypedArrayConstructor, requestedLength: number): DeviceArray {
    this.#assertQueueing();
    const [type, length] = parseArrayRequest(requestedType, requestedLength);
    const describeUse = (): string => `in ${this.#name}, ${describeArrayRequest(type, length)}`;
    const region = this.#work.allocateTemporary(length * getElementBytes(type), describeUse);
    return new DeviceArray(this.device, type, region, this);
  }

  /** @internal */
  endQueueing(): void {
    this.#isQueueing = false;
  }

  /** @internal Settles the promises of `run`, with `error` if the sequence failed. */
  settleResults(error: Error | undefined): void {
    for (const [launch, { resolve, reject }] of this.#results) {
      if (error) reject(error);
      else resolve(launch.result);
    }
  }

  #assertQueueing(): void {
    if (this.#isQueueing) return;
    throw new Error(
      `${this.#name} queued work after its function had returned. Queue all of it before any await.`,
    );
  }
}

/** The arrays of a call, in the order in which `replaceArrays` visits them. */
interface ArrayList {
  readonly arrays: AnyArray[];
  readonly paths: string[];
  readonly writes: boolean[];
}

function listArrays({ reads, writes }: SequenceCall<unknown, unknown>): ArrayList {
  const list: ArrayList = { arrays: [], paths: [], writes: [] };
  for (const isWritten of [false, true]) {
    replaceArrays(isWritten ? writes : reads, '', (array, path) => {
      list.arrays.push(array);
      list.paths.push(path);
      list.writes.push(isWritten);
      return array;
    });
  }
  return list;
}

/** Checks the arrays in `list`, and returns the stream that `options` or the device arrays determine. */
function selectStream(name: string, { arrays, paths }: ArrayList, options: KernelOptions): Stream {
  let device = (options.device as Device | undefined) ?? options.stream?.device;
  for (const [index, array] of arrays.entries()) {
    const describeArgument = (): string => `Argument ${paths[index]} of ${name}`;
    if (array.length > MAX_LENGTH)
      throw new RangeError(
        `${describeArgument()} has ${array.length} elements, and the limit is ${MAX_LENGTH}.`,
      );
    if (!(array instanceof DeviceArray)) continue;
    if (array.isDisposed) throw new Error(`${describeArgument()} has been disposed.`);
    if (array.device !== (device ??= array.device))
      throw new TypeError(
        `${describeArgument()} is on another device (${array.device.name}) than the call (${device.name}).`,
      );
  }
  return options.stream ?? (device ?? openDevice()).defaultStream;
}

/**
 * Calls `queueWork` at once with the arrays of `call` as device arrays, and resolves to what it returns once the
 * launches that it queued have completed. Typed arrays are ordered, copied in and copied back as by `kernel.run`.
 * @example
 * const normalize = (values: AnyArray<Float32Array>, options?: CallOptions) =>
 *   runSequence({ name: 'normalize', writes: { values }, options }, (sequence, { values }) => {
 *     const total = sequence.allocate(Float32Array, 1);
 *     sequence.enqueue(storeSum, values, total);
 *     sequence.enqueue(divideAll, values, total);
 *   });
 */
export function runSequence<Result, Reads extends object = object, Writes extends object = object>(
  call: SequenceCall<Reads, Writes>,
  queueWork: (sequence: Sequence, arrays: OnDevice<Reads> & OnDevice<Writes>) => Result,
): Promise<Awaited<Result>> {
  const { name, reads, writes } = call;
  let list: ArrayList, options: KernelOptions, stream: Stream;
  try {
    options = parseCallOptions(name, call.options, call.ownOptions);
    list = listArrays(call);
    stream = selectStream(name, list, options);
  } catch (error) {
    return Promise.reject(error);
  }
  const { device } = stream;
  const work = new LaunchSequence({
    device: device.state,
    stream: stream.state,
    arrays: list.arrays,
    writes: list.writes,
    describeArray: (index) => `argument ${list.paths[index]} of ${name}`,
  });
  const sequence = new Sequence(name, stream, options, work);
  const { sharedWait } = device.state.scheduler;
  let result!: Awaited<Result>;
  let queueingError: Error | undefined;
  try {
    const regions = work.mapArrays();
    let index = -1;
    const toDeviceArray = (array: AnyArray): DeviceArray => {
      const region = regions[++index];
      return array instanceof DeviceArray
        ? array
        : new DeviceArray(device, getArrayType(array)!, region, sequence);
    };
    const hasHostArray = list.arrays.some((array) => !(array instanceof DeviceArray));
    const inputs = hasHostArray ? replaceArrays(reads, '', toDeviceArray) : reads;
    const outputs = hasHostArray ? replaceArrays(writes, '', toDeviceArray) : writes;
    const arrays = Object.assign({}, inputs, outputs) as never;
    result = sharedWait.queueSequenceWork(stream.state, () => queueWork(sequence, arrays)) as Awaited<Result>;
  } catch (error) {
    // `device.record` must not return a graph that lacks this call.
    if (device.state.isCapturing) throw error;
    queueingError = error as Error;
  } finally {
    sequence.endQueueing();
  }
  if (device.state.isCapturing) return Promise.resolve(result);
  if (result instanceof Promise) result.catch(() => {});
  // Only poison on device arrays carries a failure to later calls, so no other failure may go unhandled in silence.
  const writesHostArray = list.arrays.some(
    (array, index) => list.writes[index] && !(array instanceof DeviceArray),
  );
  if (queueingError || writesHostArray) {
    return work.finishSequence(queueingError).then((error) => {
      sequence.settleResults(error);
      if (error) throw work.reportFailure(error);
      return result;
    });
  }
  const promise = new SequencePromise<Awaited<Result>>(stream.state);
  work.onFailure = (error) => promise.queueFailure(error);
  const settlePromise = (error: Error | undefined): void => {
    sequence.settleResults(error);
    if (error) promise.rejectWithFailure(error, () => work.reportFailure(error));
    else promise.resolve(result);
  };
  work.finishSequence(undefined, result === undefined).then(settlePromise, settlePromise);
  return promise;
}
