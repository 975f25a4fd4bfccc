// A call that has been checked and compiled, and the hook through which a trace takes part in it.
import type { TraceLevel } from '../../abi/trace.js';
import type { FlatArgument } from '../kernels/arguments.js';
import type { LaunchConfig } from '../kernels/launch-config.js';
import type { LoadedSpecialization } from '../kernels/loaded-specialization.js';
import type { KernelSettings } from '../kernels/settings.js';
import type { DeviceState } from '../memory/device-state.js';
import type { StreamState } from '../scheduling/stream-state.js';
import type { BufferRing } from './launch-buffers.js';

export interface LaunchPlan {
  readonly loaded: LoadedSpecialization;
  readonly stream: StreamState;
  readonly bufferRing: BufferRing;
  readonly settings: KernelSettings;
  /** Undefined until the kernel is loaded. */
  readonly config: LaunchConfig | undefined;
  readonly args: readonly FlatArgument[];
  readonly hasHostArrays: boolean;
  /** Set if the kernel was compiled for a trace. */
  readonly tracer: Tracer | undefined;
}

/** What a tracer can learn of a launch's outcome. */
export interface TracedLaunch {
  /** Valid from the launch's completion until `onRetire` has returned. */
  readOwnFailure(): Error | undefined;
  onRetire?: () => void;
}

export interface Tracer {
  /** Returns how to compile the kernel named `kernelName` for `device`, or undefined to leave it untraced. */
  selectLevel(kernelName: string, device: DeviceState): TraceLevel | undefined;
  /** Gives a traced kernel its buffer, calls `submitLaunch`, and queues the copy of the buffer to the host. */
  wrapLaunch(plan: LaunchPlan, config: LaunchConfig, submitLaunch: () => void, launch: TracedLaunch): void;
}

/** The trace that this thread is capturing. */
export const tracing: { tracer: Tracer | undefined } = { tracer: undefined };

/** Runs `queueWork` without the tracer, for Warpstep's own launches, which are no part of the traced program. */
export function runWithoutTracer(queueWork: () => void): void {
  const { tracer } = tracing;
  tracing.tracer = undefined;
  try {
    queueWork();
  } finally {
    tracing.tracer = tracer;
  }
}
