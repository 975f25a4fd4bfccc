// The settings for which a kernel is compiled, besides the types of its arguments.
import type { Dim3 } from '../abi/backend.js';
import type { Prelude } from '../abi/primitives.js';
import type { TraceLevel } from '../abi/trace.js';

export interface StaticLaunchConfig {
  /** Undefined if the runtime chooses the block size, in which case blocks are one-dimensional. */
  readonly threadsPerBlock: Dim3 | undefined;
  /** The number of leading grid axes whose extent may exceed 1. */
  readonly gridAxes: number;
}

export interface CompileOptions {
  readonly checks: boolean;
  readonly asserts: boolean;
  /** A timeout or an `AbortSignal` may abort the launch, so loops and starting blocks must poll the abort flag. */
  readonly stoppable: boolean;
  readonly discovers: boolean;
  /** Attributes library code to its own source lines, instead of to the user's call. */
  readonly locatesLibraryCode?: boolean;
  /** Compiles the version for large launches, which is faster there but takes longer to compile. */
  readonly isForLargeLaunch?: boolean;
  /** Compiles `debugger` statements to hints for the simulator. Otherwise they emit nothing. */
  readonly hasBreakpoints?: boolean;
  readonly trace?: TraceLevel;
  readonly launchConfig: StaticLaunchConfig;
  readonly prelude: Prelude;
}
