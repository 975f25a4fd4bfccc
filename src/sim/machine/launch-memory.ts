// The memory that a driver provides to each launch. It is allocated when the kernel first reads its address.
import type { Launch } from './launch.js';
import { SEGMENT_SPAN } from './memory.js';

/** The workspace of cooperative groups holds a size and the counter of `grid.sync()`. */
const WORKSPACE_BYTES = 8;

/** Returns a function that gives the high word of the address of a launch's allocation. The low word is 0. */
function allocatePerLaunch(createContents: (launch: Launch) => Uint8Array): (launch: Launch) => number {
  const allocations = new WeakMap<Launch, { buffer: ArrayBuffer; address: number }>();
  return (launch) => {
    if (!allocations.has(launch)) {
      const contents = createContents(launch);
      const allocation = launch.device.memory.allocateWeakSegment(contents.length);
      new Uint8Array(allocation.buffer).set(contents);
      allocations.set(launch, allocation);
    }
    return allocations.get(launch)!.address / SEGMENT_SPAN;
  };
}

export const launchMemory = {
  parameters: allocatePerLaunch(({ parameters }) => new Uint8Array(parameters.buffer)),
  workspace: allocatePerLaunch(() => new Uint8Array(WORKSPACE_BYTES)),
};
