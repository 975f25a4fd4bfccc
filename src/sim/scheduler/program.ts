// A kernel as the code generator hands it to the scheduler.
import type { LoopFinder } from '../detectors/spin-loops.js';
import type { KernelInfo } from '../machine/kernel-info.js';
import type { KernelCode } from '../machine/warp.js';
import type { InstrumentedSites } from '../memory-model/access-site.js';

export interface Program extends KernelInfo, KernelCode {
  /** Set if the steps report their accesses and fences to an `Instrumentation`. */
  readonly sites: InstrumentedSites | undefined;
  readonly findLoop: LoopFinder;
  /** Whether it reads no clock and makes no system call other than for a failed assertion. */
  readonly isRepeatable: boolean;
}
