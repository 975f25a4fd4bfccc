// Runs an example on the tests' default device, through the built command or in this process.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';
import { expect, vi } from 'vitest';

export const PROGRAM_TIMEOUT_MS = 60_000;
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs `program` through the built command, as a user does. */
export function spawnProgram(program: string, ...args: string[]) {
  const options = { cwd: ROOT, encoding: 'utf8', timeout: PROGRAM_TIMEOUT_MS } as const;
  return spawnSync(process.execPath, ['dist/cli/main.js', 'run', program, ...args], options);
}

let importCount = 0;

/** Like `spawnProgram`, but in this process, where V8 has already optimized the compiler and the simulator. */
async function importProgram(program: string, args: string[]) {
  const outcome = { status: 0, stdout: '', stderr: '' };
  const { argv, exitCode } = process;
  using _log = vi
    .spyOn(console, 'log')
    .mockImplementation((...values) => (outcome.stdout += `${format(...values)}\n`));
  using _error = vi
    .spyOn(console, 'error')
    .mockImplementation((...values) => (outcome.stderr += `${format(...values)}\n`));
  process.argv = [process.execPath, program, ...args];
  process.exitCode = 0;
  try {
    // A new query string evaluates the entry module again, but not the modules that it imports.
    await import(`${join(ROOT, program)}?run=${importCount++}`);
    return { ...outcome, status: process.exitCode };
  } finally {
    Object.assign(process, { argv, exitCode });
  }
}

function getSuccessOutput({ status, stdout, stderr }): string {
  expect(status, stderr).toBe(0);
  return stdout;
}

/** Returns the stdout of `program` under `warpstep run`. Each example has at least one such test. */
export function getCommandOutput(program: string, ...args: string[]) {
  return getSuccessOutput(spawnProgram(program, ...args));
}

/** Returns what `program` prints when it runs in this process. */
export async function getProgramOutput(program: string, ...args: string[]) {
  return getSuccessOutput(await importProgram(program, args));
}

/** Returns the one-line error with which `program` rejects `args`. */
export async function getInputErrorMessage(program: string, ...args: string[]) {
  const { status, stderr } = await importProgram(program, args);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(status).toBe(2);
  return stderr;
}
