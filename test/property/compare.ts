// Runs a program on the devices, and compares its results and failures with those of JavaScript.
import { deepStrictEqual } from 'node:assert';
import { inspect } from 'node:util';
import { isTypedArray } from 'node:util/types';
import { CompileError, KernelError, openDevice, type Device, type Kernel } from 'warpstep';
import { INTEGER_LIMITS, type IntegerType, type TypedArray } from '../../src/abi/scalars.js';
import { loadModule } from '../language/load.js';
import { runInJavaScript, type Observations, type Reference } from './javascript.js';
import { REJECTION_MARKER } from './markers.js';
import { copyArguments, ROW_COUNT, type Arguments, type Program } from './program.js';

export type RowOutcome = 'finished' | 'bounds' | 'overflow' | 'rejected';

const TIMEOUT_MS = 30_000;

interface Run {
  /** The failure of each row that failed. */
  readonly failures: Map<number, KernelError>;
  /** The arguments after the last launch, in which only the rows without a failure were active. */
  readonly args: Arguments;
}

class Difference extends Error {
  constructor(
    readonly row: number,
    message: string,
  ) {
    super(`Row ${row}: ${message}`);
  }
}

/** A launch reports one failure, so `kernel` is run again without the failed row until it succeeds. */
async function runRows(kernel: Kernel<unknown[], unknown>, initialArguments: Arguments): Promise<Run> {
  const failures = new Map<number, KernelError>();
  const args = copyArguments(initialArguments);
  for (;;) {
    try {
      await kernel.run(...Object.values(args));
      return { failures, args };
    } catch (error) {
      if (!(error instanceof KernelError) || error.kind === 'timeout' || failures.has(error.thread))
        throw error;
      failures.set(error.thread, error);
      args.active[error.thread] = 0;
    }
  }
}

function getSourceOffset(source: string, { line, column }: KernelError): number {
  return source.split('\n', line - 1).reduce((offset, text) => offset + text.length + 1, column - 1);
}

function isJustified(failure: KernelError, observations: Observations, offset: number): boolean {
  const [first] = Object.values(failure.values);
  const { failure: stop } = observations;
  if (failure.kind === 'bounds') return stop?.offset === offset && String(stop.index) === String(first);
  if (failure.kind !== 'overflow') return false;
  const [problem] = failure.message.split('\n');
  if (problem === 'Integer division by zero.') return observations.hasZeroDivisor;
  const { min, max } = INTEGER_LIMITS[/([iu]\d\d)\./.exec(problem)![1] as IntegerType];
  const isOutside = (value: number | bigint): boolean => !(value >= min && value <= max);
  if (!problem.startsWith('A value') && !problem.startsWith('A quotient')) {
    return [...(observations.extremes.get(offset) ?? [])].some(isOutside);
  }
  // A conversion may be far from the expression that it converts, for example where two branches join.
  const outOfRangeValues = [...observations.extremes.values()]
    .flatMap((values) => [...values])
    .filter(isOutside);
  if (problem.startsWith('A quotient'))
    return outOfRangeValues.some((value) => String(value) === String(max + 1n));
  return outOfRangeValues.some(
    (value) => String(typeof value === 'number' ? Math.trunc(value) : value) === String(first),
  );
}

/** Throws at the first element of a finished row in which `expected` and `actual` differ. */
function compareArrays(
  expected: Arguments,
  actual: Run,
  names: readonly [string, string],
  isDifferenceAllowed: (name: string, row: number, a: unknown, b: unknown) => boolean = () => false,
): void {
  for (const [name, array] of Object.entries(actual.args)) {
    if (!isTypedArray(array) || name === 'active') continue;
    for (let index = 0; index < array.length; index++) {
      const [a, b] = [(expected[name] as TypedArray)[index], array[index]];
      const row = Math.floor((index * ROW_COUNT) / array.length);
      if (Object.is(a, b) || actual.failures.has(row) || isDifferenceAllowed(name, row, a, b)) continue;
      throw new Difference(
        row,
        `${name}[${index}] is ${inspect(a)} ${names[0]}, but ${inspect(b)} ${names[1]}.`,
      );
    }
  }
}

/**
 * Division by a zero is the only operation in these programs that turns its sign into a larger difference.
 */
function hasDiverged({ hasNegativeZero, hasZeroDivisor }: Observations): boolean {
  return hasNegativeZero && hasZeroDivisor;
}

function compareWithJavaScript(program: Program, { rows, args }: Reference, run: Run): void {
  rows.forEach((observations, row) => {
    const failure = run.failures.get(row);
    if (hasDiverged(observations)) return;
    if (!failure && observations.failure)
      throw new Difference(row, `the kernel missed ${inspect(observations.failure)}.`);
    if (failure && !isJustified(failure, observations, getSourceOffset(program.source, failure))) {
      throw new Difference(row, `JavaScript saw no reason for this failure.\n${failure.message}`);
    }
  });
  const isDifferenceAllowed = (name: string, row: number, a: unknown, b: unknown): boolean =>
    name === 'inexact' || hasDiverged(rows[row]) || (rows[row].hasNegativeZero && a === b);
  compareArrays(args, run, ['in JavaScript', 'in the kernel'], isDifferenceAllowed);
}

function compareWithSimulator(simulated: Run, run: Run): void {
  const summarizeFailures = ({ failures }: Run): object =>
    new Map(
      [...failures].map(([row, { kind, line, column, values }]) => [row, { kind, line, column, values }]),
    );
  deepStrictEqual(summarizeFailures(run), summarizeFailures(simulated));
  compareArrays(simulated.args, run, ['on the simulator', 'on the GPU']);
}

async function compareRuns(program: Program, device: Device): Promise<RowOutcome[]> {
  const kernel = loadModule(program.source).generated.with({ blocks: 1, threadsPerBlock: ROW_COUNT, device });
  const checked = kernel.with({ timeoutMs: TIMEOUT_MS });
  const run = await runRows(checked, program.args);
  compareWithJavaScript(program, runInJavaScript(program), run);
  const unchecked = await runRows(kernel.with({ checks: false }), {
    ...program.args,
    active: run.args.active,
  });
  deepStrictEqual(unchecked.failures, new Map());
  compareArrays(unchecked.args, run, ['without checks', 'with them']);
  if (device.kind !== 'sim')
    compareWithSimulator(await runRows(checked.with({ device: 'sim' }), program.args), run);
  return Array.from(
    { length: ROW_COUNT },
    (_, row) => (run.failures.get(row)?.kind as RowOutcome) ?? 'finished',
  );
}

function isRejectionAllowed({ source }: Program, error: unknown): boolean {
  if (!(error instanceof CompileError)) return false;
  // Constants are folded at compile time, so their overflow is a compile error.
  if (error.message.includes('does not fit in 64 bits')) return true;
  return source.split('\n')[error.line - 1]?.endsWith(REJECTION_MARKER);
}

function describeInputs({ args }: Program, row: number | undefined): string {
  const getRowSlice = (value: TypedArray): TypedArray => {
    const length = value.length / ROW_COUNT;
    return row === undefined || !Number.isInteger(length)
      ? value
      : value.subarray(row * length, (row + 1) * length);
  };
  const formatValue = (value: Arguments[string]): string =>
    isTypedArray(value) ? getRowSlice(value).join(' ') : inspect(value, { showHidden: true, getters: true });
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${formatValue(value)}`)
    .join('\n');
}

/**
 * Returns the outcome of each row of `program`. If anything differs, throws with the source and its inputs.
 */
export async function compareProgram(program: Program, device = openDevice()): Promise<RowOutcome[]> {
  try {
    return await compareRuns(program, device);
  } catch (error) {
    if (isRejectionAllowed(program, error)) return Array<RowOutcome>(ROW_COUNT).fill('rejected');
    const inputs = describeInputs(program, error instanceof Difference ? error.row : undefined);
    const reproduction = `WARPSTEP_SEED=${program.seed} WARPSTEP_PROGRAMS=1`;
    throw new Error(`${(error as Error).message}\n\n${reproduction}\n\n${program.source}\n\n${inputs}`, {
      cause: error,
    });
  }
}
