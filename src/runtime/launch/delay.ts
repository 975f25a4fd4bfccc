// A delay in a stream: a kernel of one thread that sleeps.
import { delay } from '../../lang/prelude/delay.js';
import { describeValue } from '../describe-value.js';
import { getSpecializationCache } from '../kernels/specialization-cache.js';
import type { DeviceState } from '../memory/device-state.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { runWithoutTracer } from './launch-plan.js';
import { Launcher } from './launcher.js';

export function queueDelay(device: DeviceState, stream: StreamState, milliseconds: number): void {
  if (!Number.isFinite(milliseconds) || milliseconds < 0)
    throw new RangeError(
      `delay needs a finite, non-negative number of milliseconds, not ${describeValue(milliseconds)}.`,
    );
  const launcher = new Launcher(
    { getCache: (settings) => getSpecializationCache(delay, settings), getDefaultDevice: () => device },
    { stream, blocks: [1, 1, 1], threadsPerBlock: [1, 1, 1] },
  );
  runWithoutTracer(() => launcher.enqueueKernel([milliseconds]));
}
