// Compiles a kernel and records its IR after each stage.
import { printKernel, stageChannel } from '../../dist/internal.js';

export const LAUNCH_CONFIG = { blocks: 2, threadsPerBlock: 64 };

/** Compiles `testKernel` for the first time, for `args`, and calls `listener({ stage, kernel })` after each stage. */
export function observeStages(listener, testKernel, args) {
  stageChannel.subscribe(listener);
  try {
    testKernel.ptx(...args);
  } finally {
    stageChannel.unsubscribe(listener);
  }
}

/** Returns the text of the IR by stage name, in the order of the stages. */
export function printStages(testKernel, args): Map<string, string> {
  const texts = new Map();
  observeStages(({ stage, kernel }) => texts.set(stage, printKernel(kernel)), testKernel, args);
  return texts;
}
