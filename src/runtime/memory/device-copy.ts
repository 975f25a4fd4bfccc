// Copies between two regions of one device.
import {
  getRegionAddress,
  Operation,
  type Allocation,
  type PoisonLookup,
  type Region,
} from '../scheduling/operation.js';
import { areOverlapping } from '../scheduling/span.js';
import type { StreamState } from '../scheduling/stream-state.js';
import type { DeviceState } from './device-state.js';

/** Replaces all of its target, which is then poisoned only if its source was. */
class DeviceCopy extends Operation {
  constructor(target: Region, source: Region) {
    super([target, source], [true, false]);
  }

  override propagateFailure(_ownError: Error | undefined, getPoison: PoisonLookup): Error | undefined {
    const [target, source] = this.regions;
    const error = getPoison(source.allocation).findError(source, this.sequence);
    if (error) getPoison(target.allocation).poisonSpan(target, error);
    else getPoison(target.allocation).clearSpan(target);
    return error;
  }

  override retireOperation(): undefined {
    super.retireOperation();
    this.regions[0].allocation.isInitialized = true;
  }
}

/** Orders work on other streams after the point of `stream` at which `allocation` came to exist. */
export function recordAllocation(stream: StreamState, allocation: Allocation): void {
  stream.beginOperation(new Operation([allocation.wholeRegion], [true]));
}

/** Queues a copy from `source` to `target`, which have the same length and may overlap. */
export function copyRegion(device: DeviceState, target: Region, source: Region): void {
  const { scheduler, allocator } = device;
  const bytes = source.end - source.start;
  if (bytes === 0) return;
  if (target.allocation === source.allocation && areOverlapping(target, source)) {
    const temporary = allocator.allocateMemory(
      scheduler.transferStream,
      bytes,
      () => 'a copy of an overlapping source',
    );
    recordAllocation(scheduler.transferStream, temporary);
    copyRegion(device, temporary.wholeRegion, source);
    copyRegion(device, target, temporary.wholeRegion);
    return allocator.freeAllocation(temporary);
  }
  const sourceStream = scheduler.selectStream(source);
  const stream = sourceStream === scheduler.transferStream ? scheduler.selectStream(target) : sourceStream;
  stream.beginOperation(new DeviceCopy(target, source));
  stream.commands.copyMemory(getRegionAddress(target), getRegionAddress(source), bytes);
  stream.addCheckpoint();
  stream.retireCompletedOperations();
}
