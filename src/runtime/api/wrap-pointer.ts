// `device.wrapPointer`: a device array over memory that another library owns.
import { getElementBytes, type ArrayType } from '../../abi/scalars.js';
import { describeValue } from '../describe-value.js';
import { WrappedMemory } from '../memory/wrapped-memory.js';
import { DeviceArray } from './device-array.js';
import type { Device } from './device.js';
import { checkOptions, FUNCTION_RULE } from './option-rules.js';

export interface WrapOptions {
  /** Called once the array has been disposed of or collected, and all work that was queued on it has completed. */
  readonly onDispose?: () => void;
}

const wrapperFinalizer = new FinalizationRegistry<WrappedMemory>((memory) => void memory.releaseMemory());

class WrappedArray extends DeviceArray {
  readonly #memory: WrappedMemory;

  constructor(device: Device, type: ArrayType, memory: WrappedMemory) {
    // The array and all of its views refer to this object.
    const owner = {
      get isReleased(): boolean {
        return memory.isReleased;
      },
    };
    super(device, type, memory.region, owner);
    this.#memory = memory;
    wrapperFinalizer.register(owner, memory);
  }

  override dispose(): void {
    void this.#memory.releaseMemory();
  }
}

export function wrapPointer(
  device: Device,
  [type, length]: readonly [ArrayType, number],
  pointer: unknown,
  options: WrapOptions,
): DeviceArray {
  if (device.kind !== 'cuda')
    throw new Error("wrapPointer needs a GPU, since the simulator cannot access another library's memory.");
  checkOptions('wrapPointer', options, { onDispose: FUNCTION_RULE });
  const address = typeof pointer === 'bigint' ? Number(pointer) : (pointer as number);
  const elementBytes = getElementBytes(type);
  if (!Number.isSafeInteger(address) || address <= 0 || address % elementBytes !== 0) {
    throw new RangeError(
      `wrapPointer needs an address that is a positive multiple of ${elementBytes}, not ${describeValue(pointer)}.`,
    );
  }
  if (length === 0) throw new RangeError('wrapPointer needs a length of at least 1.');
  return new WrappedArray(
    device,
    type,
    new WrappedMemory(device.state, address, length * elementBytes, options.onDispose),
  );
}
