// Sends a suite's results and failures from its child process to the main process.
import { getErrorMessage } from '../examples/input-error.js';

/** A time and its ratio to a baseline time. The table's title names the baseline. */
export interface Comparison {
  readonly time: number;
  readonly ratio: number;
}

export type Cell = string | number | Comparison;

/** Maps column names to cells. A failed measurement is omitted. */
export type Row = Record<string, Cell | undefined>;

export type ReportLine = { readonly table: string; readonly row: Row } | { readonly failure: string };

function printReportLine(line: ReportLine): void {
  console.log(JSON.stringify(line));
}

export function reportRow(table: string, row: Row): void {
  printReportLine({ table, row });
}

/** Records `problem` under `label`. The benchmark continues, and exits with a non-zero status. */
export function reportFailure(label: string, problem: string): void {
  printReportLine({ failure: `${label}: ${problem}` });
}

/**
 * Resolves to the result of `work`. If it throws, reports the error under `label` and resolves to undefined.
 */
export async function tryMeasurement<Result>(
  label: string,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    reportFailure(label, getErrorMessage(error));
    return undefined;
  }
}

export function createComparison(time: number | undefined, base: number | undefined): Cell | undefined {
  return time === undefined || base === undefined ? time : { time, ratio: time / base };
}
