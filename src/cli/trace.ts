// `warpstep trace`: runs a program as `warpstep run` does, and writes its trace when the process exits.
import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { formatCount, isTraceFile, TraceSession, getTraceWriter } from '../internal.js';
import { TransformError } from '../transform/errors.js';
import { assertReplaceable, reportFileErrors } from '../transform/output-files.js';
import { runProgram } from './run.js';

export interface TraceCommandOptions {
  readonly out: string;
  readonly kernel?: string[];
  readonly launches?: number;
  readonly records?: number;
}

function saveTrace(session: TraceSession, file: string): void {
  const result = session.finishTrace();
  for (const loss of result.losses) console.error(`warpstep: ${loss}`);
  if (result.launches.length === 0) {
    const excluded = [...session.excludedKernels].join(', ');
    console.error(
      `warpstep: no kernel was traced, so no trace was written.${excluded && ` --kernel excluded ${excluded}.`}`,
    );
    process.exitCode ||= 1;
    return;
  }
  try {
    // The program itself may have written that file.
    assertReplaceable(file, isTraceFile);
    reportFileErrors(`Cannot write ${file}`, () => result.save(file));
  } catch (error) {
    if (!(error instanceof TransformError)) throw error;
    console.error(`error: ${error.message}`);
    process.exitCode ||= 1;
    return;
  }
  const events = result.launches.reduce((sum, launch) => sum + launch.events.length, 0);
  const launches = formatCount(result.launches.length, 'launch', 'launches');
  console.error(`warpstep: wrote ${formatCount(events, 'event')} of ${launches} to ${file}`);
  if (events === 0)
    console.error(
      'warpstep: the trace shows only when each warp ran. Call trace.mark or trace.span to see more.',
    );
}

export async function traceProgram(
  file: string,
  args: readonly string[],
  { out, kernel, launches, records }: TraceCommandOptions,
  exitWithError: (problem: string) => never,
): Promise<void> {
  // The program may change the working directory.
  const target = resolve(out);
  let session: TraceSession;
  try {
    // The output is validated before the program runs, since the run may be long.
    getTraceWriter(out);
    assertReplaceable(target, isTraceFile);
    accessSync(existsSync(target) ? target : dirname(target), constants.W_OK);
    session = new TraceSession({ kernels: kernel, launches, records });
  } catch (error) {
    exitWithError((error as Error).message);
  }
  await runProgram(file, args);
  // This also runs after an uncaught error and `process.exit`, so a program that fails still has its trace.
  process.on('exit', () => saveTrace(session, target));
}
