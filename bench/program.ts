// Runs child processes, always with a timeout.
import { execFile } from 'node:child_process';

export interface ProgramResult {
  /** The standard output, also of a process that failed. */
  readonly stdout: string;
  readonly failure?: string;
}

const MAX_STDERR_LENGTH = 4000;

export function runProgram(
  command: string,
  args: readonly string[],
  timeoutSeconds: number,
): Promise<ProgramResult> {
  const options = { timeout: timeoutSeconds * 1000, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 } as const;
  return new Promise((resolve) => {
    execFile(command, args, options, (error, stdout, stderr) => {
      if (!error) return resolve({ stdout });
      let reason = `exited with ${error.signal ?? error.code}`;
      if (error.code === 'ENOENT') reason = 'was not found';
      if (error.killed) reason = `timed out after ${timeoutSeconds} s`;
      resolve({ stdout, failure: `${command} ${reason}\n${stderr.slice(-MAX_STDERR_LENGTH)}`.trim() });
    });
  });
}

/** Resolves to the standard output of `command`. Rejects if it fails or exceeds `timeoutSeconds`. */
export async function getProgramOutput(
  command: string,
  args: readonly string[],
  timeoutSeconds: number,
): Promise<string> {
  const { stdout, failure } = await runProgram(command, args, timeoutSeconds);
  if (failure) throw new Error(failure);
  return stdout;
}

/**
 * Parses the JSON lines in `stdout`. With one result per line, a process that crashes keeps its earlier
 * results.
 */
export function parseJsonLines<Line>(stdout: string): Line[] {
  const lines = stdout.split('\n').filter((line) => /^\{.*\}$/.test(line.trim()));
  return lines.map((line) => JSON.parse(line) as Line);
}
