// A typed array in a device's memory.
import { getCallSites, inspect } from 'node:util';
import {
  ARRAY_TYPES,
  getArrayType,
  getElementBytes,
  isArrayType,
  MAX_LENGTH,
  type ArrayType,
  type SameKind,
  type TypedArray,
  type TypedArrayConstructor,
} from '../../abi/scalars.js';
import { describeValue } from '../describe-value.js';
import { findActiveCapture } from '../launch/graph-capture.js';
import { viewBytes } from '../memory/bytes.js';
import { copyRegion } from '../memory/device-copy.js';
import { DeviceView } from '../memory/device-view.js';
import { downloadRegion } from '../memory/download.js';
import { uploadPinnedWithRaceCheck } from '../memory/pinned-race.js';
import { uploadPinnedMemory, uploadSnapshot } from '../memory/upload.js';
import { getRegionAddress, Overwrite, type Region } from '../scheduling/operation.js';
import { areOverlapping } from '../scheduling/span.js';
import type { Device } from './device.js';

const MAX_PEEK_BYTES = 256;
const MAX_ALIGNMENT = 256;

/** `isReleased` is set once another library's memory has been returned to it. */
type MemoryOwner = object & { readonly isReleased?: boolean };

/**
 * An array in device memory. Every method but `peek` is ordered after the array's last use, on whatever stream.
 * @example using data = device.array(Float32Array.of(1, 2, 3));
 */
export class DeviceArray<T extends TypedArray = TypedArray> extends DeviceView {
  declare readonly type: T[typeof Symbol.toStringTag];
  readonly device: Device;
  /** The array or sequence that owns the memory, which its views keep alive. */
  readonly #owner: MemoryOwner | undefined;
  #isDisposed = false;

  /** @internal */
  constructor(device: Device, type: ArrayType, region: Region, owner?: MemoryOwner) {
    super(device.state, type, region);
    this.device = device;
    this.#owner = owner;
    if (!owner) device.state.allocator.freeWhenCollected(this, region.allocation);
  }

  override get isDisposed(): boolean {
    return this.#isDisposed || this.region.allocation.isFreed || this.#owner?.isReleased === true;
  }

  /** The largest power of two, up to 256, that divides the address of the first element. */
  get alignment(): number {
    const lowBits = (Number(getRegionAddress(this.region)) % MAX_ALIGNMENT) | MAX_ALIGNMENT;
    return lowBits & -lowBits;
  }

  get [Symbol.toStringTag](): 'DeviceArray' {
    return 'DeviceArray';
  }

  /**
   * Resolves to the elements as they are after the work queued so far, in `into` or else in a new typed array.
   * @example const values = await data.read();
   */
  read(): Promise<T>;
  read<Into extends SameKind<T>>(into?: Into): Promise<Into>;
  async read(into?: TypedArray): Promise<TypedArray> {
    this.#assertNotDisposed();
    this.deviceState.assertNotCapturing('read');
    const target = into ?? new ARRAY_TYPES[this.type].create(this.length);
    this.#assertSameType(target);
    if (target.length !== this.length)
      throw new RangeError(`read needs an array of exactly ${this.length} elements, not ${target.length}.`);
    if (this.length > 0) await downloadRegion(this.deviceState, this.region, viewBytes(target));
    return target;
  }

  /**
   * Returns the elements as they are now, ahead of all queued work, and so also while a kernel is writing them. The
   * array may have up to 256 bytes. It reads as zeros until the device has created it.
   * @example setInterval(() => console.log(`round ${progress.peek()[0]}`), 1000);
   */
  peek(): T {
    this.#assertNotDisposed();
    const { deviceState, region, byteLength } = this;
    if (byteLength > MAX_PEEK_BYTES)
      throw new RangeError(`peek reads at most ${MAX_PEEK_BYTES} bytes, not ${byteLength}. Take a subarray.`);
    deviceState.scheduler.retireCompletedOperations();
    const bytes =
      byteLength > 0 && region.allocation.isInitialized
        ? deviceState.backend.peekMemory(getRegionAddress(region), byteLength)
        : new ArrayBuffer(byteLength);
    return new ARRAY_TYPES[this.type].create(bytes) as T;
  }

  /**
   * Copies `source` in, starting at element `offset`. An ordinary typed array may be changed as soon as this returns,
   * and a pinned one after the next `sync`. A device array must be on the same device, and may overlap this one.
   * @example data.write(Float32Array.of(4, 5), 1);
   */
  write(source: SameKind<T> | DeviceArray<SameKind<T>>, offset = 0): this {
    this.#assertNotDisposed();
    const device = this.deviceState;
    device.assertNotCapturing('write');
    if (source instanceof DeviceArray) source.assertCopyableTo(this.device);
    if (!(source instanceof DeviceArray && source.type === this.type)) this.#assertSameType(source);
    if (!Number.isInteger(offset) || offset < 0 || offset + source.length > this.length)
      throw new RangeError(
        `${source.length} elements at offset ${offset} do not fit in an array of ${this.length}.`,
      );
    if (source.length === 0) return this;
    const region = this.#getSubregion(offset, offset + source.length);
    if (source instanceof DeviceArray) {
      copyRegion(device, region, source.region);
      return this;
    }
    const stream = device.scheduler.selectStream(region);
    const pinnedAddress = device.pinnedPool.findAddress(source);
    if (pinnedAddress === undefined) uploadSnapshot(device, stream, region, viewBytes(source));
    else if (device.backend.kind === 'cuda')
      uploadPinnedMemory(stream, region, viewBytes(source), pinnedAddress);
    else
      uploadPinnedWithRaceCheck(
        device,
        stream,
        region,
        source,
        pinnedAddress,
        getCallSites(2, { sourceMap: true }).at(-1)!,
      );
    stream.addCheckpoint();
    return this;
  }

  /**
   * Sets the elements from `start` up to `end` to `value`, as a typed array's `fill` does.
   * @example distances.fill(-1);
   */
  fill(value: T[number], start?: number, end?: number): this {
    const { region, length, deviceState } = this.subarray(start, end);
    const element = new ARRAY_TYPES[this.type].create(1);
    if (typeof value !== typeof element[0])
      throw new TypeError(`fill needs a ${typeof element[0]}, not ${inspect(value)}.`);
    element[0] = value;
    if (length === 0) return this;
    const [address, bytes] = [getRegionAddress(region), viewBytes(element)];
    const capture = findActiveCapture(deviceState);
    if (capture) capture.addFill(this, region, (stream) => stream.fillMemory(address, bytes, length));
    else {
      const stream = deviceState.scheduler.selectStream(region);
      stream.beginOperation(new Overwrite(region));
      stream.commands.fillMemory(address, bytes, length);
      stream.addCheckpoint();
      stream.retireCompletedOperations();
    }
    return this;
  }

  /**
   * Returns a view of the elements from `start` up to `end`, as a typed array's `subarray` does.
   * @example const firstRow = matrix.subarray(0, width);
   */
  subarray(start = 0, end: number = this.length): DeviceArray<T> {
    this.#assertNotDisposed();
    const [first, last] = [start, end].map((position) => {
      const index = Math.trunc(position) || 0;
      return index < 0 ? Math.max(index + this.length, 0) : Math.min(index, this.length);
    });
    return new DeviceArray(
      this.device,
      this.type,
      this.#getSubregion(first, Math.max(first, last)),
      this.#owner ?? this,
    );
  }

  /**
   * Returns a view of the same bytes as elements of `type`, whose size must divide their offset and their count.
   * @example const bits = floats.reinterpret(Uint32Array);
   */
  reinterpret<Other extends TypedArray>(type: TypedArrayConstructor<Other>): DeviceArray<Other> {
    this.#assertNotDisposed();
    const name: unknown = typeof type === 'function' ? (type as TypedArrayConstructor).name : undefined;
    if (!isArrayType(name))
      throw new TypeError(`reinterpret takes a constructor such as Uint32Array, not ${describeValue(type)}.`);
    const { region, byteLength } = this;
    const elementBytes = getElementBytes(name);
    if (
      region.start % elementBytes !== 0 ||
      byteLength % elementBytes !== 0 ||
      byteLength / elementBytes > MAX_LENGTH
    )
      throw new RangeError(`${byteLength} bytes at offset ${region.start} cannot be viewed as ${name}.`);
    return new DeviceArray(this.device, name, region, this.#owner ?? this);
  }

  /**
   * Returns whether this array and `other` have a byte in common.
   * @example if (input.overlaps(output)) throw new RangeError('input and output overlap.');
   */
  overlaps(other: DeviceArray): boolean {
    if (!(other instanceof DeviceArray))
      throw new TypeError(`overlaps takes a device array, not ${describeValue(other)}.`);
    const { region } = other;
    return (
      this.length > 0 &&
      other.length > 0 &&
      region.allocation === this.region.allocation &&
      areOverlapping(region, this.region)
    );
  }

  /**
   * Frees the memory once queued work has finished with it. On a subarray, it invalidates only that view.
   * @example data.dispose();
   */
  dispose(): void {
    this.#isDisposed = true;
    if (!this.#owner) this.deviceState.allocator.freeAllocation(this.region.allocation);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  assertCopyableTo(device: Device): void {
    this.#assertNotDisposed();
    if (this.device !== device)
      throw new TypeError(
        `The source is on another device (${this.device.name}). Copy it with read and write.`,
      );
  }

  /** @internal */
  [inspect.custom](): string {
    return `DeviceArray<${this.type}>(${this.length}) on ${this.device.name}${this.isDisposed ? ', disposed' : ''}`;
  }

  #getSubregion(first: number, last: number): Region {
    const { allocation, start } = this.region;
    const elementBytes = getElementBytes(this.type);
    return { allocation, start: start + first * elementBytes, end: start + last * elementBytes };
  }

  #assertSameType(array: unknown): void {
    if (getArrayType(array) === this.type) return;
    throw new TypeError(
      `This device array needs a typed array of type ${this.type}, not ${describeValue(array)}.`,
    );
  }

  #assertNotDisposed(): void {
    if (this.isDisposed) throw new Error('This device array has been disposed.');
  }
}
