// Decides what a request checks: a Node program, one kernel, or a whole CUDA program. Each is imported only when used.
import type { StdioOptions } from 'node:child_process';
import { extname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isFile } from '../../transform/files.js';
import { assertRunnableExtension } from '../run.js';
import {
  LAUNCH_OPTIONS,
  NVCC_OPTIONS,
  parseSearchOptions,
  PROGRAM_OPTIONS,
  rejectOptions,
  UsageError,
  type Request,
  type SearchOptions,
} from './options.js';
import { getCheckVariables, type Target } from './target.js';
import type { Workspace } from './workspace.js';

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

/** The stdin of a CUDA program: nothing, a descriptor, or under only one seed the terminal, with stdout and stderr too. */
export type ProgramInput = 'ignore' | number | 'terminal';

interface Selection {
  readonly target: Target;
  readonly search: SearchOptions;
  /** Whether the program has the command's stdin, stdout and stderr. */
  readonly usesTerminal: boolean;
}

/** Returns the extension of the request's file in lower case, or `command`. */
export function getFileType({ file, options }: Pick<Request, 'file' | 'options'>): string {
  return options.exec ? 'command' : extname(file).toLowerCase();
}

function createNodeTarget(
  { file, args, options }: Request,
  search: SearchOptions,
  workspace: Workspace,
): Target {
  if (!/^(\.[cm]?[jt]sx?)?$/i.test(extname(file)))
    throw new UsageError(`Cannot check ${file}: it is not TypeScript, JavaScript, .cu or .ptx.`);
  assertRunnableExtension(resolve(file));
  rejectOptions(options, LAUNCH_OPTIONS, "a .cu or .ptx file. Put -- before the program's own flags");
  const nodeArgs = [...process.execArgv, MAIN, 'run', resolve(file), ...args];
  return {
    isCudaProgram: false,
    parameterNames: [],
    createRunner: (logFile) => (seed) =>
      workspace.startProcess(process.execPath, nodeArgs, {
        variables: getCheckVariables(logFile, search, seed),
      }),
  };
}

export async function selectTarget(
  request: Request,
  workspace: Workspace,
  input: ProgramInput,
): Promise<Selection> {
  const { file, moreSources, options } = request;
  const search = parseSearchOptions(options);
  const type = getFileType(request);
  for (const name of type === 'command' ? [] : [file, ...moreSources])
    if (!isFile(resolve(name)))
      throw new UsageError(`Cannot check ${name}: there is no file ${resolve(name)}.`);
  if (type !== '.cu') rejectOptions(options, NVCC_OPTIONS, 'a .cu file');
  if (type === 'command')
    rejectOptions(
      options,
      LAUNCH_OPTIONS,
      "one kernel of a .cu or .ptx file. Select kernels with --kernel-filter, and put -- before the command's own flags",
    );

  if (type === 'command' || (type === '.cu' && LAUNCH_OPTIONS.every((name) => options[name] === undefined))) {
    const { createProgramTarget } = await import('./program/program-target.js');
    const programSearch = parseSearchOptions(options, 1);
    const usesTerminal = input === 'terminal' && programSearch.seeds === 1;
    const stdio: StdioOptions = usesTerminal
      ? 'inherit'
      : [input === 'terminal' ? 'ignore' : input, 'pipe', 'pipe'];
    const target = await createProgramTarget(request, programSearch, workspace, stdio);
    if (target) return { target, search: programSearch, usesTerminal };
  }
  rejectOptions(options, PROGRAM_OPTIONS, 'a whole CUDA program');
  if (type !== '.cu' && type !== '.ptx')
    return { target: createNodeTarget(request, search, workspace), search, usesTerminal: false };
  if (moreSources.length > 0)
    throw new UsageError(`One kernel is checked from one file, so ${moreSources[0]} cannot be used.`);
  const { createKernelTarget } = await import('./kernel/kernel-target.js');
  return { target: await createKernelTarget(request, search, workspace), search, usesTerminal: false };
}
