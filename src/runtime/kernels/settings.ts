// A kernel's options, validated and in internal form.
import type { Dim3 } from '../../abi/backend.js';
import type { TraceLevel } from '../../abi/trace.js';
import type { DeviceState } from '../memory/device-state.js';
import type { StreamState } from '../scheduling/stream-state.js';

export interface KernelSettings {
  readonly blocks?: Dim3;
  readonly threadsPerBlock?: Dim3;
  /** The device that was given, or else that of `stream`. */
  readonly device?: DeviceState;
  readonly stream?: StreamState;
  readonly residency?: 'cooperative' | 'discover';
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  readonly checks?: boolean;
  readonly asserts?: boolean;
  readonly trace?: TraceLevel;
  readonly hasBreakpoints?: boolean;
}

export function isStoppable({ timeoutMs, signal }: KernelSettings): boolean {
  return timeoutMs !== undefined || signal !== undefined;
}

function isSameExtent(a: Dim3 | undefined, b: Dim3 | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && a[0] === b[0] && a[1] === b[1] && a[2] === b[2]);
}

export function isSameConfigRequest(a: KernelSettings, b: KernelSettings): boolean {
  return (
    a.residency === b.residency &&
    isSameExtent(a.blocks, b.blocks) &&
    isSameExtent(a.threadsPerBlock, b.threadsPerBlock)
  );
}
