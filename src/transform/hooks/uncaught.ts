// Exits on an uncaught kernel error and prints only its stack, whose message already includes all of its fields.
import { isMainThread } from 'node:worker_threads';

/** Compares names, since a bundle or a dependency may have its own copy of the error classes. */
function isKernelError(error: unknown): error is Error {
  return (
    error instanceof Error &&
    (error.name === 'KernelError' || error.name === 'CompileError') &&
    'line' in error
  );
}

export function installKernelErrorHandler(): void {
  // A worker's error goes to the thread that started it.
  if (!isMainThread) return;
  // A permanent `uncaughtException` handler would suppress Node's handling of other errors, and change the listener
  // count that programs inspect.
  process.on('uncaughtExceptionMonitor', (error) => {
    if (!isKernelError(error) || process.listenerCount('uncaughtException') > 0) return;
    process.once('uncaughtException', () => {
      process.stderr.write(`${error.stack}\n`);
      process.exit(1);
    });
  });
}
