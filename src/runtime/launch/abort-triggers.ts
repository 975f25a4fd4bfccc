// Connects a launch's `timeoutMs` and `signal` to a callback.
import type { KernelSettings } from '../kernels/settings.js';
import type { AbortReason } from '../process/hooks.js';

export function createSignalReason(signal: AbortSignal): AbortReason {
  return { kind: 'aborted', message: 'The kernel was aborted.', cause: signal.reason };
}

const signalHandlers = new WeakMap<AbortSignal, Set<() => void>>();

/** Each signal gets one listener, since Node warns of a leak at the eleventh. */
function getSignalHandlers(signal: AbortSignal): Set<() => void> {
  return signalHandlers.getOrInsertComputed(signal, () => {
    const handlers = new Set<() => void>();
    signal.addEventListener('abort', () => handlers.forEach((handler) => handler()), { once: true });
    return handlers;
  });
}

/** Calls `onAbort` when the timeout expires or the signal aborts. Returns a function that disconnects both. */
export function connectAbortTriggers(
  { timeoutMs, signal }: KernelSettings,
  onAbort: (reason: AbortReason) => void,
): () => void {
  const handleTimeout = (): void =>
    onAbort({ kind: 'timeout', message: `The kernel was stopped after ${timeoutMs} ms.` });
  const handleSignal = (): void => onAbort(createSignalReason(signal!));
  const timer = timeoutMs === undefined ? undefined : setTimeout(handleTimeout, timeoutMs);
  const handlers = signal && getSignalHandlers(signal).add(handleSignal);
  return () => {
    clearTimeout(timer);
    handlers?.delete(handleSignal);
  };
}
