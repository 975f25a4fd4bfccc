// `warpstep run`: makes a program this process's entry point, with the transform installed.
import Module from 'node:module';
import { dirname, extname, resolve } from 'node:path';
import workerThreads, { type WorkerOptions } from 'node:worker_threads';
import { TransformError } from '../transform/errors.js';
import { isFile, SCRIPT_FILE } from '../transform/files.js';
import { findPackageScope } from '../transform/modules/package-scope.js';

const REGISTER = new URL('../transform/register.js', import.meta.url).href;

/** Throws if Node would reject the extension of `file`, or would take TypeScript such as `K.TS` for JavaScript. */
export function assertRunnableExtension(file: string): void {
  const extension = extname(file);
  if (extension === '' || SCRIPT_FILE.test(extension)) return;
  if (SCRIPT_FILE.test(extension.toLowerCase())) {
    throw new TransformError(
      `Cannot run ${file}: extensions are case-sensitive. Rename it to end in ${extension.toLowerCase()}.`,
    );
  }
  if (findPackageScope(dirname(file)).type === 'module') {
    throw new TransformError(
      `Cannot run ${file}: ${extension} is not an extension of TypeScript or JavaScript.`,
    );
  }
}

/** Installs the transform, and returns the absolute path of the program `file`. */
export async function prepareProgram(file: string): Promise<string> {
  const entry = resolve(file);
  if (!isFile(entry)) throw new TransformError(`Cannot run ${file}: there is no file ${entry}.`);
  if (/\.(cu|ptx)$/i.test(entry))
    throw new TransformError(
      `${file} is not TypeScript or JavaScript. Give it to warpstep check, or to loadPtx in a program.`,
    );
  assertRunnableExtension(entry);
  // The library is loaded first, so that it reads a check's log path from the environment before the program can change
  // it.
  await import('../index.js');
  await import(REGISTER);
  return entry;
}

export async function runProgram(file: string, args: readonly string[]): Promise<void> {
  const entry = await prepareProgram(file);
  forwardFlagsToChildren(['--import', REGISTER]);
  process.argv = [process.argv[0], entry, ...args];
  // The program starts on a new stack, so that its errors are uncaught exceptions and not errors of the command.
  setImmediate(() => Module.runMain(entry));
}

/** Passes `flags` to forked processes and worker threads, as if Node had been started with them. */
function forwardFlagsToChildren(flags: string[]): void {
  process.execArgv.push(...flags);
  // A worker inherits the real command line, not `process.execArgv`.
  workerThreads.Worker = class Worker extends workerThreads.Worker {
    constructor(script: string | URL, options?: WorkerOptions) {
      super(script, { ...options, execArgv: options?.execArgv ?? flags });
    }
  };
  Module.syncBuiltinESMExports();
}
