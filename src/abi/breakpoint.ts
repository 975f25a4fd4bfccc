// What the compiler and the simulator exchange so that a `debugger` statement can show a thread's variables.
import type { SourcePosition } from './device-function.js';

export type RegisterValue = number | bigint | boolean;

/** A simulated thread that has reached a breakpoint. */
export interface PausedThread {
  /** The values that it moved into the `breakpointValue` hint register, in order. */
  readonly values: readonly RegisterValue[];
  /** Returns the bytes from `address` to the end of its allocation in `space`, without copying them. */
  viewMemory(space: 'global' | 'shared' | 'local', address: number): Uint8Array;
}

/** Returns the JavaScript value that a variable has in `thread`. */
export type VariableReader = (thread: PausedThread) => unknown;

/** One inlined copy of a `debugger` statement. */
export interface Breakpoint {
  readonly functionName: string;
  readonly position: SourcePosition;
  /** The text of the file that contains it. */
  readonly sourceText: string;
  /** By name, which may be `this`. */
  readonly variables: ReadonlyMap<string, VariableReader>;
}
