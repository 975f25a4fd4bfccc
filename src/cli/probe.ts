// `warpstep probe`: prints the measurements of a device, as a table or as JSON.
import { openDevice } from '../index.js';
import { measureDevice, type Measurements } from './probe-measurements.js';

export interface ProbeOptions {
  readonly json?: boolean;
}

type Row = [what: string, measured: string, claimed?: string];

/** The PTX ISA allows `nanosleep` to take up to twice the requested duration, but no longer than this. */
const MAX_NANOSLEEP_NS = 1e6;

function formatInteger(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

function createRows(results: Measurements): Row[] {
  const { warpSize, residentBlocks, clockMHz, branchCycles, barrier } = results;
  const formatTime = (value: string, unit: string): string =>
    `${value} ${unit}${results.simulated ? ' (simulated)' : ''}`;
  return [
    [results.device, 'measured', 'claimed'],
    ['threads that share a clock reading', formatInteger(warpSize.measured), formatInteger(warpSize.claimed)],
    [
      `resident blocks of ${residentBlocks.threadsPerBlock} threads`,
      formatInteger(residentBlocks.measured),
      formatInteger(residentBlocks.claimed),
    ],
    [
      'SM clock',
      formatTime(formatInteger(clockMHz.measured), 'MHz'),
      `at most ${formatInteger(clockMHz.claimed)} MHz`,
    ],
    ['timer step', formatTime(formatInteger(results.timerStepNs), 'ns')],
    ...results.nanosleep.map(({ askedNs, shortestNs, longestNs }): Row => [
      `nanosleep of ${formatInteger(askedNs)} ns`,
      formatTime(`${formatInteger(shortestNs)} to ${formatInteger(longestNs)}`, 'ns'),
      `0 to ${formatInteger(Math.min(2 * askedNs, MAX_NANOSLEEP_NS))} ns`,
    ]),
    ['a branch that all lanes take alike', formatTime(formatInteger(branchCycles.uniform), 'cycles')],
    ['the same branch, splitting the warp', formatTime(formatInteger(branchCycles.divergent), 'cycles')],
    [`block barrier, ${barrier.threadsPerBlock} threads`, formatTime(formatInteger(barrier.blockNs), 'ns')],
    [`grid barrier, ${barrier.blocks} such blocks`, formatTime(formatInteger(barrier.gridNs), 'ns')],
  ];
}

function formatTable(rows: readonly Row[]): string {
  const [first, second] = [0, 1].map((column) => Math.max(...rows.map((row) => row[column]!.length)));
  return rows
    .map(([label, measured, claimed = '']) =>
      `${label.padEnd(first)}  ${measured.padEnd(second)}  ${claimed}`.trimEnd(),
    )
    .join('\n');
}

export async function probeDevice({ json }: ProbeOptions): Promise<void> {
  const results = await measureDevice(openDevice());
  console.log(json ? JSON.stringify(results, undefined, 2) : formatTable(createRows(results)));
}
