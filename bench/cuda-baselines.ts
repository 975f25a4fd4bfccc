// Builds and runs the CUDA C++ programs in baselines/. harness.cuh implements their side of the protocol.
import { mkdir, mkdtempDisposable, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseJsonLines, runProgram } from './program.js';
import { reportFailure } from './report.js';
import { SAMPLE_COUNT } from './timing.js';

export const BASELINES_DIRECTORY = fileURLToPath(new URL('baselines', import.meta.url));
export const BUILD_DIRECTORY = fileURLToPath(new URL('build', import.meta.url));

const BUILD_TIMEOUT_SECONDS = 120;
const RUN_TIMEOUT_SECONDS = 30;

export type HostArray = Float32Array | Float64Array | Int32Array | Uint8Array;

export interface BaselineResult {
  readonly name: string;
  /** The total over all rounds. */
  readonly microseconds: number;
  readonly rounds: number;
  /** The fastest launch configuration and kernel variant. */
  readonly tuning: string;
  readonly output: Uint8Array;
}

/** Compiles baselines/`program`.cu. Resolves to the error message, or to undefined on success. */
export async function buildBaseline(program: string): Promise<string | undefined> {
  const executable = join(BUILD_DIRECTORY, program);
  await mkdir(dirname(executable), { recursive: true });
  // A failed build must not leave a stale executable to be timed.
  await rm(executable, { force: true });
  const source = join(BASELINES_DIRECTORY, `${program}.cu`);
  const flags = ['-O3', '-std=c++17', '-arch=native', '-o', executable];
  return (await runProgram('nvcc', [...flags, source], BUILD_TIMEOUT_SECONDS)).failure;
}

/**
 * Runs `program` with `args`. If it fails, reports that under `label` and resolves to its earlier results.
 */
export async function runBaseline(
  program: string,
  label: string,
  args: readonly (string | number | HostArray)[],
): Promise<BaselineResult[]> {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'warpstep-bench-'));
  const commandArguments = await Promise.all(
    [directory.path, SAMPLE_COUNT, ...args].map(async (argument, i) => {
      if (typeof argument !== 'object') return String(argument);
      const path = join(directory.path, `${i}.in`);
      await writeFile(path, argument);
      return path;
    }),
  );
  const { stdout, failure } = await runProgram(
    join(BUILD_DIRECTORY, program),
    commandArguments,
    RUN_TIMEOUT_SECONDS,
  );
  if (failure) reportFailure(`${label}, CUDA C++`, failure);
  return await Promise.all(
    parseJsonLines<Omit<BaselineResult, 'output'>>(stdout).map(async (result) => ({
      ...result,
      output: await readFile(join(directory.path, `${result.name}.out`)),
    })),
  );
}
