// What the machine needs to know about a loaded kernel, apart from its code.
import type { EntryPoint, ThreadLocation } from '../../abi/backend.js';
import type { SourcePosition } from '../../abi/device-function.js';
import type { Instruction } from '../../ptx/syntax.js';
import type { NamedVariable } from './array-names.js';

export interface KernelInfo {
  /** The size of one warp's register file, in 32-bit words. */
  readonly registerWords: number;
  readonly predicateCount: number;
  /** Also the offset at which dynamic shared memory starts. */
  readonly staticSharedBytes: number;
  readonly localBytes: number;
  readonly maxThreadsPerBlock: number;
  /** Keeps the module's `.global` and `.const` variables mapped for as long as the kernel is reachable. */
  readonly moduleData: object;
  readonly variables: readonly NamedVariable[];
  /** Set if checks are on. */
  readonly checked: EntryPoint['checked'];
  /** Whether the PTX comes from another compiler. */
  readonly isExternal: boolean;
  readonly pauseAtBreakpoint: EntryPoint['pauseAtBreakpoint'];
  /** Whether a thread could discard the result of `shuffle` without using it. */
  canDiscardShuffle(shuffle: Instruction): boolean;
  findSourcePosition(instruction: Instruction): SourcePosition | undefined;
}

export function locateInstruction(
  kernel: KernelInfo,
  instruction: Instruction,
): Pick<ThreadLocation, 'position' | 'ptxLine'> {
  return { position: kernel.findSourcePosition(instruction), ptxLine: instruction.line };
}
