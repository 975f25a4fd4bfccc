// `warpstep check`: runs a program, or a kernel from CUDA C++ or PTX, on the simulator under one or many seeds.
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { EXTERNAL_PTX_FILE, replaceStatusLine } from '../../internal.js';
import { TransformError } from '../../transform/errors.js';
import { NVCC_INPUT } from './command-line.js';
import { confirmInDebugBuild, openInputProbe } from './confirmation.js';
import { UsageError, type CheckOptions, type Request } from './options.js';
import { Progress } from './progress.js';
import { FindingPolicy } from './report/finding-policy.js';
import { createSarifLog } from './report/sarif.js';
import { TextReport } from './report/text-report.js';
import { createVerdict, type Verdict } from './report/verdict.js';
import { SeedSearch } from './seeds.js';
import { getFileType, selectTarget, type ProgramInput } from './target-selection.js';
import { Workspace } from './workspace.js';

const EXIT_CODES = { passed: 0, failed: 1, error: 2 };

interface Session {
  readonly workspace: Workspace;
  readonly progress: Progress;
  readonly report: TextReport;
}

/** For a .ptx file, replaces the runtime's placeholder for its name with its path, throughout `value`. */
function substitutePtxPath<Value>(value: Value, request: Request): Value {
  if (getFileType(request) !== '.ptx') return value;
  const replacePlaceholder = (_: string, each: unknown): unknown =>
    typeof each === 'string' ? each.split(EXTERNAL_PTX_FILE).join(resolve(request.file)) : each;
  return JSON.parse(JSON.stringify(value), replacePlaceholder) as Value;
}

/** If a CUDA program gets the terminal as its `input`, its findings are printed at once. */
async function runCheck(request: Request, session: Session, input: ProgramInput): Promise<Verdict> {
  const { workspace, progress, report } = session;
  try {
    const policy = new FindingPolicy(request.options, (finding) => substitutePtxPath(finding, request));
    progress.showStage(`compiling ${request.file}`);
    const { target, search, usesTerminal } = await selectTarget(request, workspace, input);
    const runs = await new SeedSearch(target, search, policy, {
      reportPassedSeeds: (count) =>
        progress.showStage(
          search.seeds > 1 ? `${count} of ${search.seeds} seeds have passed` : `running ${request.file}`,
        ),
      reportEntry({ progress: stage, finding }) {
        if (stage !== undefined) progress.showStage(stage);
        const text =
          usesTerminal &&
          finding &&
          !policy.isSuppressed(finding) &&
          report.formatNewFinding(policy.applySeverity(finding));
        if (!text) return;
        replaceStatusLine('');
        console.error(`${text}\n`);
      },
    }).trySeeds(workspace);
    const verdict = createVerdict(request, runs, policy, target.isCudaProgram);
    if (getFileType(request) !== '.cu') return verdict;
    return await confirmInDebugBuild(verdict, request, target.parameterNames, async (debugRequest) => {
      if (!usesTerminal) return runCheck(debugRequest, session, 'ignore');
      const probe = openInputProbe(workspace);
      const debugVerdict = await runCheck(debugRequest, session, probe);
      // The first run has consumed stdin, so a program that reads it has not run on the same input again.
      if (readFileSync(probe).length === 0) return undefined;
      // The terminal already shows the output of the first run.
      return debugVerdict.status === 'error' ? debugVerdict : { ...debugVerdict, output: '' };
    });
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof TransformError)) throw error;
    return { status: 'error', message: error.message };
  }
}

/** Returns `verdict`, or an error with its findings if `file` cannot be written. */
function writeSarifFile(file: string, verdict: Verdict): Verdict {
  try {
    writeFileSync(file, `${JSON.stringify(createSarifLog(verdict), undefined, 2)}\n`);
    return verdict;
  } catch (error) {
    return {
      status: 'error',
      message: `Cannot write the --sarif file: ${(error as Error).message}`,
      findings: verdict.findings,
    };
  }
}

function getExitCode(verdict: Verdict): number {
  const isProgramStatus = verdict.status === 'failed' && verdict.failure.kind === 'exit';
  return (isProgramStatus && verdict.exitCode) || EXIT_CODES[verdict.status];
}

/** The last `passedThroughCount` of `words` followed `--` on the command line. */
export async function checkFile(
  file: string,
  words: readonly string[],
  options: CheckOptions,
  passedThroughCount: number,
): Promise<void> {
  const isSource = (word: string, index: number): boolean =>
    getFileType({ file, options }) === '.cu' &&
    index < words.length - passedThroughCount &&
    NVCC_INPUT.test(word);
  const request = {
    file,
    moreSources: words.filter(isSource),
    args: words.filter((word, index) => !isSource(word, index)),
    options,
  };
  const { json = false, exec = false, sarif } = options;
  const session = { workspace: new Workspace(), progress: new Progress(json), report: new TextReport(exec) };
  let verdict = substitutePtxPath(await runCheck(request, session, json ? 'ignore' : 'terminal'), request);
  session.progress.clearLine();
  session.workspace.releaseResources();
  if (sarif !== undefined) verdict = writeSarifFile(sarif, verdict);
  if (json) console.log(JSON.stringify(verdict, undefined, 2));
  else if (verdict.status === 'passed') console.log(session.report.formatVerdict(verdict));
  else console.error(session.report.formatVerdict(verdict));
  process.exitCode = getExitCode(verdict);
}
