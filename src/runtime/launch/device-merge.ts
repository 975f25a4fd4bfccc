// Copies a run's changes to a pinned array with a kernel, since any pass over the array by the host is slower than
// the transfer itself.
import type { Address, BackendStream } from '../../abi/backend.js';
import { copyChangedElements } from '../../lang/prelude/copy-changed.js';
import { FlattenedArguments } from '../kernels/arguments.js';
import { bindToDevice } from '../kernels/loaded-specialization.js';
import { getSpecializationCache } from '../kernels/specialization-cache.js';
import type { DeviceState } from '../memory/device-state.js';
import { DeviceView } from '../memory/device-view.js';
import type { DeviceMerge } from '../memory/host-arrays.js';
import { waitForQueuedWork } from '../scheduling/deferred-event.js';
import { Allocation } from '../scheduling/operation.js';

const BIT_TYPES = { 1: 'Uint8Array', 2: 'Uint16Array', 4: 'Uint32Array', 8: 'BigUint64Array' } as const;
/** Without checks the kernel never accesses a control buffer or a result buffer, so it is given none. */
const SETTINGS = { checks: false };

/** Not the launch's own stream, whose later work may be waiting for the merge. */
const mergeStreams = new WeakMap<DeviceState, BackendStream>();

/** Returns undefined on the simulator, where the host is faster, and while loading the kernel would block. */
export function findDeviceMerge(device: DeviceState, elementBytes: number): DeviceMerge | undefined {
  const { backend } = device;
  if (backend.kind === 'sim') return undefined;
  const type = BIT_TYPES[elementBytes as keyof typeof BIT_TYPES];
  const createViews = (addresses: Address[], length: number): DeviceView[] =>
    addresses.map(
      (address) => new DeviceView(device, type, new Allocation(address, length * elementBytes).wholeRegion),
    );
  const cache = getSpecializationCache(copyChangedElements, SETTINGS);
  const example = new FlattenedArguments(cache.signature, createViews([0, 0, 0], 0), device);
  const loaded = bindToDevice(
    cache.getSpecialization(example, () => device.scheduler.stopwatch?.endInterval()),
    device,
  );
  if (!loaded.isLoaded && !backend.canLoadWithoutBlocking()) return undefined;
  const { kernel } = loaded;
  return (target, result, baseline, length) => {
    const views = createViews([target, result, baseline], length);
    const config = loaded.selectConfig(SETTINGS, views);
    loaded.setArguments(
      config,
      views,
      views.map(({ region }) => region),
    );
    const stream = mergeStreams.getOrInsertComputed(device, () => backend.createStream());
    stream.launchKernel(kernel, config, {});
    return waitForQueuedWork(stream);
  };
}
