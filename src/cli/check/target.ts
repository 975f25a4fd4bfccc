// What the search over seeds requires of the thing that it checks.
import { CHECK_LOG_VARIABLE } from '../../internal.js';
import type { SearchOptions } from './options.js';
import type { Job } from './workspace.js';

export type SeedProcess = Pick<Job, 'ended' | 'stopProcess'>;

export interface Target {
  /** Whether it is a whole CUDA program, which always runs to its end, and whose exit status the check passes on. */
  readonly isCudaProgram: boolean;
  /** The parameter names of the kernel, if the command line launches one. */
  readonly parameterNames: readonly string[];
  /** Returns a function that runs one seed at a time. The runs append their `CheckEntry`s to `logFile`. */
  createRunner(logFile: string): (seed: number) => SeedProcess;
}

/** Returns the environment that makes the library in a Node process report to `logFile`, and use `seed` if it is given. */
export function getCheckVariables(
  logFile: string,
  { residentBlocks, gpu }: SearchOptions,
  seed?: number,
): NodeJS.ProcessEnv {
  return {
    [CHECK_LOG_VARIABLE]: logFile,
    WARPSTEP_SIM_SEED: String(seed ?? ''),
    ...(residentBlocks && { WARPSTEP_SIM_RESIDENT_BLOCKS: String(residentBlocks) }),
    ...(gpu && { WARPSTEP_SIM_GPU: gpu }),
  };
}
