// The part of a device array that launches need, apart from the methods that programs call.
import { getElementBytes, type ArrayType } from '../../abi/scalars.js';
import type { Region } from '../scheduling/operation.js';
import type { DeviceState } from './device-state.js';

export class DeviceView {
  /** The name of the corresponding typed array, such as `'Float32Array'`. */
  readonly type: ArrayType;
  readonly length: number;
  /** @internal */
  readonly deviceState: DeviceState;
  /** @internal */
  readonly region: Region;

  /** @internal */
  constructor(deviceState: DeviceState, type: ArrayType, region: Region) {
    this.type = type;
    this.length = (region.end - region.start) / getElementBytes(type);
    this.deviceState = deviceState;
    this.region = region;
  }

  get byteLength(): number {
    return this.region.end - this.region.start;
  }

  /** The offset of the first element in its allocation, which is aligned to at least 256 bytes. */
  get byteOffset(): number {
    return this.region.start;
  }

  get isDisposed(): boolean {
    return this.region.allocation.isFreed;
  }
}
