// The benchmark: npm run bench -- [suite...] [--json file] [--simulate]
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { openDevice } from 'warpstep';
import { InputError, runMain } from '../examples/input-error.js';
import { buildBaseline } from './cuda-baselines.js';
import { runWithErrorHint } from './error-hint.js';
import { formatMarkdownTable } from './markdown.js';
import { parseJsonLines, runProgram } from './program.js';
import type { ReportLine } from './report.js';
import { DEFAULT_RESULTS_FILE, type Results, type SuiteResults } from './results.js';
import { SUITES } from './suite-list.js';

const SUITE_TIMEOUT_SECONDS = 90;
const SIMULATION_TIMEOUT_SECONDS = 900;
const USAGE = `usage: npm run bench -- [${Object.keys(SUITES).join(' | ')}]... [--json file] [--simulate]`;

interface Options {
  readonly suites: readonly string[];
  readonly json: string;
  readonly simulate: boolean;
}

function resolveSiblingPath(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}

function isGpuRequired(suites: readonly string[]): boolean {
  return suites.some((name) => !SUITES[name].isSimulated);
}

function parseOptions(args: string[]): Options {
  const options = { json: { type: 'string' }, simulate: { type: 'boolean' } } as const;
  const { values, positionals } = runWithErrorHint(USAGE, () =>
    parseArgs({ args, options, allowPositionals: true }),
  );
  const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name));
  if (unknown !== undefined) throw new InputError(`${USAGE} (no suite is named "${unknown}")`);
  const requested = positionals.length === 0 ? Object.keys(SUITES) : positionals;
  return {
    suites: [...new Set(isGpuRequired(requested) ? ['machine', ...requested] : requested)],
    json: values.json ?? DEFAULT_RESULTS_FILE,
    simulate: values.simulate ?? false,
  };
}

async function requireGpuAndNvcc(): Promise<void> {
  runWithErrorHint('the benchmark needs an NVIDIA GPU', () => openDevice('cuda'));
  const { failure } = await runProgram('nvcc', ['--version'], SUITE_TIMEOUT_SECONDS);
  if (failure)
    throw new InputError(`the benchmark needs nvcc, from CUDA 13 or later, on the PATH (${failure})`);
}

/**
 * Runs the suite `name` in a child process, so that a crash, hang or sticky CUDA error affects no other
 * suite.
 */
async function runSuite(name: string, simulate: boolean): Promise<SuiteResults> {
  const start = performance.now();
  const args = [
    '--import',
    import.meta.resolve('warpstep/register'),
    resolveSiblingPath('run-suite.ts'),
    name,
  ];
  const { stdout, failure } = await runProgram(
    process.execPath,
    simulate ? [...args, '--simulate'] : args,
    simulate ? SIMULATION_TIMEOUT_SECONDS : (SUITES[name].timeoutSeconds ?? SUITE_TIMEOUT_SECONDS),
  );
  const results: SuiteResults = { seconds: (performance.now() - start) / 1000, tables: {}, failures: [] };
  for (const line of parseJsonLines<ReportLine>(stdout)) {
    if ('failure' in line) results.failures.push(line.failure);
    else (results.tables[line.table] ??= []).push(line.row);
  }
  if (failure) results.failures.push(`the ${name} suite: ${failure}`);
  return results;
}

await runMain(async (args) => {
  const { suites, json, simulate } = parseOptions(args);
  if (isGpuRequired(suites)) await requireGpuAndNvcc();

  const results: Results = { date: new Date().toISOString(), suites: {} };
  const saveResults = (): void => {
    mkdirSync(dirname(json), { recursive: true });
    writeFileSync(json, `${JSON.stringify(results, undefined, 2)}\n`);
  };
  runWithErrorHint(`cannot write ${json}`, saveResults);

  // All builds finish before timing starts, because they would compete with it for the CPU.
  const buildFailures = await Promise.all(
    suites.map(async (name) =>
      (await Promise.all([SUITES[name].baseline ?? []].flat().map(buildBaseline))).find(Boolean),
    ),
  );
  for (const [i, name] of suites.entries()) {
    const suite = await runSuite(name, simulate);
    const buildFailure = buildFailures[i];
    if (buildFailure) suite.failures.unshift(buildFailure);
    results.suites[name] = suite;
    saveResults();
    for (const [title, rows] of Object.entries(suite.tables))
      console.log(`### ${title}\n\n${formatMarkdownTable(rows)}`);
    for (const failure of suite.failures) console.error(`FAILED ${failure}\n`);
  }

  const failed = suites.filter((name) => results.suites[name].failures.length > 0);
  const summary = failed.length === 0 ? 'All answers agree' : `There were failures in: ${failed.join(', ')}`;
  console.log(`${summary}. Wrote ${json} after ${process.uptime().toFixed(0)} s.`);
  if (failed.length > 0) process.exitCode = 1;
});
