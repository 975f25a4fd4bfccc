// The two errors that point to a position in a user's code.
import { channel } from 'node:diagnostics_channel';
import { formatCodeFrame } from './code-frame.js';
import type { SourcePosition } from './device-function.js';
import type { CallFrame } from './manifest.js';

/** @internal Formats `calls`, after a code frame if there is the `text` of the innermost call's file. */
export function formatCallStack(calls: readonly CallFrame[], text: string | undefined): string {
  const stack = calls.map((call) => `  in ${call.function} (${call.file}:${call.line}:${call.column})`);
  if (text === undefined) return stack.join('\n');
  return `${formatCodeFrame(text, calls[0])}\n\n${stack.join('\n')}`;
}

/**
 * Part of a kernel cannot run on a device. The message has a code frame and the fix.
 * @example if (error instanceof CompileError) console.error(`${error.file}:${error.line}`);
 */
export class CompileError extends Error implements SourcePosition {
  override readonly name = 'CompileError';
  readonly file: string;
  readonly line: number;
  readonly column: number;

  constructor(problem: string, fix: string, calls: readonly CallFrame[], text: string | undefined) {
    super(`${problem}\n${fix}\n\n${formatCallStack(calls, text)}`);
    ({ file: this.file, line: this.line, column: this.column } = calls[0]);
    // The compiler's own frames would only obscure the user's.
    this.stack = `${this.name}: ${this.message}`;
  }
}

export type FailureKind =
  | 'assert'
  | 'bounds'
  | 'overflow'
  | 'barrier'
  | 'limit'
  | 'timeout'
  | 'aborted'
  | 'race'
  | 'deadlock'
  | 'uninitialized';

/** One of the two accesses of a race, or a location at which threads wait. */
export interface Access extends SourcePosition {
  readonly block: number;
  readonly thread: number;
  /** Such as `read`, `write` or `spin`. */
  readonly action: string;
}

export interface Failure {
  readonly kind: FailureKind;
  readonly kernel: string;
  readonly message: string;
  readonly block: number;
  readonly thread: number;
  readonly values: Readonly<Record<string, unknown>>;
  /** Zero if a copy failed rather than a thread. */
  readonly failedThreads: number;
  readonly calls: readonly CallFrame[];
  readonly accesses?: readonly Access[];
  /** The text of the innermost call's file. */
  readonly text: string | undefined;
  /** `values` as lines for the message. */
  readonly details: readonly string[];
}

/** @internal Returns the whole report of `failure`. */
export function formatFailure(failure: Failure): string {
  const others = failure.failedThreads > 1 ? `, the first of ${failure.failedThreads} that failed` : '';
  const origin = `kernel ${failure.kernel}, block ${failure.block}, thread ${failure.thread}${others}`;
  const details = [...failure.details, ...(failure.failedThreads > 0 ? [origin] : [])]
    .map((line) => `  ${line}`)
    .join('\n');
  return `${failure.message}\n${details}\n\n${formatCallStack(failure.calls, failure.text)}`;
}

/** @internal Carries every `KernelError` as it is created, so that `warpstep check` sees those that a program catches. */
export const kernelErrors = channel('warpstep:kernel-error');

/**
 * A kernel failed while it ran. The device stays usable.
 * @example if (error instanceof KernelError && error.kind === 'timeout') retryWithSmallerInput();
 */
export class KernelError extends Error implements SourcePosition {
  override readonly name = 'KernelError';
  readonly kind: FailureKind;
  readonly kernel: string;
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** Linear indices of the first thread that failed. */
  readonly block: number;
  readonly thread: number;
  /** Source text and its value in that thread. */
  readonly values: Readonly<Record<string, unknown>>;
  /** How many threads were seen to fail. */
  readonly failedThreads: number;
  /** The chain of inlined calls, innermost first. */
  readonly calls: readonly CallFrame[];
  /** From the simulator: the two accesses of a race, the earlier first, or the locations at which threads wait. */
  readonly accesses: readonly Access[];

  constructor(failure: Failure, options?: { cause?: unknown }) {
    super(formatFailure(failure), options);
    ({ kind: this.kind, kernel: this.kernel, block: this.block, thread: this.thread } = failure);
    ({ values: this.values, failedThreads: this.failedThreads, calls: this.calls } = failure);
    this.accesses = failure.accesses ?? [];
    ({ file: this.file, line: this.line, column: this.column } = failure.calls[0]);
    this.stack = `${this.name}: ${this.message}`;
    kernelErrors.publish(this);
  }
}
