// Compiles CUDA C++ with the nvcc on the PATH.
import { resolve } from 'node:path';
import { isFile } from '../../transform/files.js';
import { UsageError, type CheckOptions } from './options.js';
import type { Workspace } from './workspace.js';

/** nvcc passes paths and macros to a shell in double quotes, where these characters are special. */
const SHELL_SYNTAX = /["$`\n]/;

/** nvcc alters these in an include directory however they are quoted. A UNC path may start with two backslashes. */
const MANGLED_IN_INCLUDE = /'|.\\\\|\\$/;

/** nvcc splits a macro at commas and removes one level of backslashes. The shell then removes another. */
function escapeMacro(macro: string): string {
  return macro.replaceAll('\\', '\\'.repeat(4)).replaceAll(',', '\\,');
}

/** An input that nvcc has rejected. */
export class CompilationError extends UsageError {}

/** Returns the flags that compile the user's `sources` for the GPU, with the include directories and macros of `options`. */
export function listCompilerFlags(
  sources: readonly string[],
  { include = [], define = [], nvcc = [], gpu = 'sm_90' }: CheckOptions,
): string[] {
  const directories = include.map((directory) => resolve(directory));
  const unsafe = [...sources, ...directories, ...define].find((each) => SHELL_SYNTAX.test(each));
  if (unsafe)
    throw new UsageError(`nvcc cannot take a path or macro with ", $, \` or a line break in it: ${unsafe}`);
  const mangled = directories.find((directory) => MANGLED_IN_INCLUDE.test(directory));
  if (mangled)
    throw new UsageError(`nvcc cannot take an include directory with ' or \\\\ in its path: ${mangled}`);
  return [
    '-lineinfo',
    `-arch=${gpu.replace('sm', 'compute')}`,
    // The quotes are for nvcc, which otherwise splits the path at commas.
    ...directories.map((directory) => `-I"${directory}"`),
    ...define.map((macro) => `-D${escapeMacro(macro)}`),
    ...nvcc,
  ];
}

/** Runs nvcc with `args` to create `outputFile`. `subject` names the input in errors. */
export async function runNvcc(
  workspace: Workspace,
  args: readonly string[],
  outputFile: string,
  subject: string,
): Promise<void> {
  // nvcc's temporary files go in the workspace, which is removed even after Ctrl-C.
  const variables = { TMPDIR: workspace.createDirectory(), LANGUAGE: 'en' };
  const { exitCode, output } = await workspace
    .startProcess('nvcc', [...args, '-o', outputFile], { variables })
    .ended.catch((error: NodeJS.ErrnoException) => {
      throw new UsageError(
        error.code === 'ENOENT'
          ? 'There is no nvcc on the PATH. Install the CUDA toolkit, or check a .ptx file made by nvcc -ptx -lineinfo.'
          : `nvcc could not be started: ${error.message}`,
      );
    });
  if (exitCode !== 0 || !isFile(outputFile))
    throw new CompilationError(`nvcc could not compile ${subject}:\n${output.trimEnd()}`);
}
