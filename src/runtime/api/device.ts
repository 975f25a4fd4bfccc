// A GPU or the simulator, as programs see it.
import type { Backend, DeviceLimits } from '../../abi/backend.js';
import {
  ARRAY_TYPES,
  getArrayType,
  getElementBytes,
  isArrayType,
  MAX_LENGTH,
  type ArrayType,
  type TypedArray,
  type TypedArrayConstructor,
} from '../../abi/scalars.js';
import { describeValue } from '../describe-value.js';
import { GraphCapture } from '../launch/graph-capture.js';
import { viewBytes } from '../memory/bytes.js';
import { copyRegion, recordAllocation } from '../memory/device-copy.js';
import { DeviceState } from '../memory/device-state.js';
import { uploadSnapshot } from '../memory/upload.js';
import { Stopwatch } from '../scheduling/stopwatch.js';
import { DeviceArray } from './device-array.js';
import type { BuiltinArrayConstructor, TypedArraysByName } from './kernel-types.js';
import { Recording } from './recording.js';
import { Stream } from './stream.js';
import { wrapPointer, type WrapOptions } from './wrap-pointer.js';

/** Validates the `type` and `length` of a new array. `type` may be a constructor, its name or an array of it. */
export function parseArrayRequest(type: unknown, length: unknown): [ArrayType, number] {
  const name =
    typeof type === 'function'
      ? type.name
      : type instanceof DeviceArray
        ? type.type
        : (getArrayType(type) ?? type);
  if (!isArrayType(name)) {
    throw new TypeError(
      `Expected a typed array, or a constructor such as Float32Array and a length, not ${describeValue(type)}.`,
    );
  }
  if (typeof length !== 'number' || !Number.isInteger(length) || length < 0 || length > MAX_LENGTH)
    throw new RangeError(
      `An array's length must be an integer from 0 to ${MAX_LENGTH}, not ${describeValue(length)}.`,
    );
  return [name, length];
}

export function describeArrayRequest(type: ArrayType, length: number): string {
  return `${type.startsWith('I') ? 'an' : 'a'} ${type} of length ${length}`;
}

/**
 * A GPU or the simulator.
 * @example const device = openDevice();
 */
export class Device {
  readonly kind: 'cuda' | 'sim';
  /** The name of the GPU, or of the simulator. */
  readonly name: string;
  readonly limits: DeviceLimits;
  /** The stream on which kernels run unless they are given another. */
  readonly defaultStream: Stream;
  /** @internal */
  readonly backend: Backend;
  /** @internal */
  readonly state: DeviceState;

  /** @internal */
  constructor(backend: Backend) {
    this.backend = backend;
    ({ kind: this.kind, name: this.name, limits: this.limits } = backend);
    this.state = new DeviceState(backend);
    this.defaultStream = new Stream(this, this.state.defaultStream);
  }

  /**
   * Creates a device array with a copy of `source` as it is at the call, or with `length` zeros of `type`, which is a
   * constructor or its name.
   * @example const [x, y] = [device.array(Float32Array.of(1, 2, 3)), device.array(Float32Array, 3)];
   */
  array<T extends TypedArray>(source: T | DeviceArray<T>): DeviceArray<T>;
  array<Type extends BuiltinArrayConstructor>(
    type: Type,
    length: number,
  ): DeviceArray<TypedArraysByName[Type['prototype'][typeof Symbol.toStringTag]]>;
  array<Name extends ArrayType>(type: Name, length: number): DeviceArray<TypedArraysByName[Name]>;
  array<T extends TypedArray>(type: TypedArrayConstructor<T>, length: number): DeviceArray<T>;
  array(
    source: TypedArray | DeviceArray | TypedArrayConstructor | ArrayType,
    requestedLength?: number,
  ): DeviceArray {
    const { state } = this;
    state.assertNotCapturing('device.array');
    const isCopy = ArrayBuffer.isView(source) || source instanceof DeviceArray;
    if (source instanceof DeviceArray) source.assertCopyableTo(this);
    const [type, length] = parseArrayRequest(source, isCopy ? source.length : requestedLength);
    const stream = state.scheduler.transferStream;
    const describeUse = (): string => describeArrayRequest(type, length);
    const { wholeRegion } = state.allocator.allocateMemory(
      stream,
      length * getElementBytes(type),
      describeUse,
    );
    const array = new DeviceArray(this, type, wholeRegion);
    if (!isCopy) return array.fill(new ARRAY_TYPES[type].create(1)[0]);
    if (source instanceof DeviceArray) {
      recordAllocation(stream, wholeRegion.allocation);
      copyRegion(state, wholeRegion, source.region);
    } else uploadSnapshot(state, stream, wholeRegion, viewBytes(source));
    stream.addCheckpoint();
    return array;
  }

  /**
   * Creates a device array of `type` over `length` elements at `address`, in memory that another library has allocated
   * on this GPU. That library must keep the memory until `onDispose` is called.
   * @example using frame = device.wrapPointer(Uint8Array, surface.address, surface.bytes, { onDispose: surface.release });
   */
  wrapPointer<T extends TypedArray>(
    type: TypedArrayConstructor<T>,
    address: bigint | number,
    length: number,
    options: WrapOptions = {},
  ): DeviceArray<T> {
    return wrapPointer(this, parseArrayRequest(type, length), address, options) as DeviceArray<T>;
  }

  /**
   * Creates a typed array of `type` with `length` zeros in pinned host memory, which the device copies directly and
   * at full speed. After passing it to `write`, leave it unchanged until the next `sync`.
   * @example const frame = device.pinned(Uint8Array, 1920 * 1080);
   */
  pinned<T extends TypedArray>(type: TypedArrayConstructor<T>, length: number): T {
    const [name] = parseArrayRequest(type, length);
    const bytes = length * getElementBytes(name);
    const buffer = bytes === 0 ? new ArrayBuffer(0) : this.state.pinnedPool.allocateUserBuffer(bytes);
    return new ARRAY_TYPES[name].create(buffer) as T;
  }

  /**
   * Creates a stream. Once its work has completed, it is released if it is disposed or nothing refers to it.
   * @example step.with({ stream: device.stream() }).enqueue(data);
   */
  stream(): Stream {
    return new Stream(this, this.state.scheduler.createStream());
  }

  /**
   * Waits for all streams, and rejects with the first `enqueue` that failed since the last sync.
   * @example step.enqueue(data); await device.sync();
   */
  async sync(): Promise<void> {
    this.state.assertNotCapturing('sync');
    await this.state.scheduler.synchronizeStreams();
  }

  /**
   * Queues a wait of at least `milliseconds` on the default stream, and returns at once.
   * @example device.delay(1000); await device.sync();
   */
  delay(milliseconds: number): void {
    this.defaultStream.delay(milliseconds);
  }

  /**
   * Resolves to the device milliseconds of the work that `queueWork` queues, excluding compilation.
   * @example const milliseconds = await device.time(() => step.enqueue(data));
   */
  async time(queueWork: () => unknown): Promise<number> {
    const { scheduler } = this.state;
    this.state.assertNotCapturing('device.time');
    if (typeof queueWork !== 'function')
      throw new TypeError(`device.time takes a function that queues work, not ${describeValue(queueWork)}.`);
    if (scheduler.stopwatch) throw new Error('device.time is already measuring on this device.');
    const stopwatch = (scheduler.stopwatch = new Stopwatch());
    try {
      const queued = queueWork();
      if (queued instanceof Promise) await queued;
    } finally {
      scheduler.stopwatch = undefined;
      stopwatch.endInterval();
    }
    return stopwatch.readMilliseconds();
  }

  /**
   * Captures the `enqueue` and `fill` calls that `queueWork` makes, without running them, as one CUDA graph.
   * @example const step = device.record(() => { advect.enqueue(u); project.enqueue(u); }); step.replay();
   */
  record(queueWork: () => void): Recording {
    this.state.assertNotCapturing('device.record');
    const capture = new GraphCapture(this.state);
    capture.collectWork(() => {
      if ((queueWork() as unknown) instanceof Promise)
        throw new TypeError('device.record needs a function that is not async.');
    });
    return new Recording(this, capture);
  }
}
