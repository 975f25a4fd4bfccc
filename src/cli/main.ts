#!/usr/bin/env node
// The `warpstep` command. Each subcommand imports its dependencies only when it runs.
import { createRequire, enableCompileCache } from 'node:module';
import { Command } from 'commander';
import type { BuildOptions } from '../transform/build/index.js';
import type { CheckOptions } from './check/options.js';
import type { CompileOptions } from './compile.js';
import type { ProbeOptions } from './probe.js';
import type { TraceCommandOptions } from './trace.js';

enableCompileCache();

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<
  string,
  string
>;

const program = new Command('warpstep').description(description).version(version).enablePositionalOptions();

program
  .command('run')
  .description('run a TypeScript or JavaScript program that has kernels')
  .argument('<file>', 'the program')
  .argument('[args...]', 'passed to the program, flags included')
  .passThroughOptions()
  .action(async (file: string, args: string[]) => {
    const { runProgram } = await import('./run.js');
    await runProgram(file, args);
  });

const appendValue = (value: string, previous: string[] = []): string[] => [...previous, value];

program
  .command('check')
  .description(
    'look for races, deadlocks and memory errors, by running a program or a CUDA kernel on the simulator',
  )
  .argument('<file>', 'a program, a .cu or .ptx file, or with --exec a command')
  .argument(
    '[args...]',
    "more CUDA sources; the program's arguments, with -- before any flags; or the kernel's",
  )
  .option('--seeds <count>', 'try seeds 1 to <count> (default: 20, and 1 for a whole CUDA program)')
  .option('--seed <seed>', 'try only this seed')
  .option('--resident-blocks <count>', 'the maximum number of resident blocks (default: as on the GPU)')
  .option('--gpu <name>', 'apply the limits of this GPU, such as sm_86 (default: an H100)')
  .option('--jobs <count>', 'how many seeds run at once (default: one per core, and 1 with --exec)')
  .option('--timeout <seconds>', 'fail a seed that takes longer')
  .option('--strict', 'fail for warnings too')
  .option('--suppressions <file>', 'ignore the findings that this file lists')
  .option('--sarif <file>', 'also write the findings there, for code scanning')
  .option('--json', 'print only JSON')
  .optionsGroup('For a whole CUDA program:')
  .option('--exec', 'run <file> as a command, whose programs were linked with -cudart shared')
  .option(
    '--kernel-filter <text>',
    'check only the kernels with this in their names; repeatable',
    appendValue,
  )
  .option('--launch-limit <count>', 'check only the first <count> launches of each kernel')
  .optionsGroup('For one kernel of a .cu or .ptx file:')
  .option('--kernel <name>', 'which kernel, such as scale or fill<4>')
  .option('--blocks <x[,y,z]>', "the grid's extent")
  .option('--threads <x[,y,z]>', "a block's extent")
  .option('--shared-bytes <bytes>', 'dynamic shared memory for each block')
  .optionsGroup('For a .cu file, each repeatable:')
  .option('-I, --include <dir>', 'where nvcc looks for headers', appendValue)
  .option('-D, --define <macro>', 'NAME or NAME=value', appendValue)
  .option('--nvcc <flag>', 'any other flag for nvcc', appendValue)
  // Exit status 1 is reserved for a failure that the check has found.
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .action(async (file: string, args: string[], options: CheckOptions) => {
    const { checkFile } = await import('./check/index.js');
    const separatorIndex = process.argv.indexOf('--');
    await checkFile(file, args, options, separatorIndex < 0 ? 0 : process.argv.length - separatorIndex - 1);
  });

program
  .command('trace')
  .description('run a program, and write what its warps did as a page or for Perfetto')
  .argument('<file>', 'the program')
  .argument('[args...]', 'passed to the program; put -- before any flags')
  .option('--out <file>', 'a name that ends in .html or .json', 'trace.html')
  .option('--kernel <names...>', 'only these kernels')
  .option('--launches <count>', 'keep only the first <count> launches', Number)
  .option('--records <count>', "the size of a launch's buffer, which its warps share evenly", Number)
  .action(async (file: string, args: string[], options: TraceCommandOptions, command: Command) => {
    const { traceProgram } = await import('./trace.js');
    await traceProgram(file, args, options, (problem) => command.error(`error: ${problem}`));
  });

program
  .command('build')
  .description('transform a directory ahead of time, so that plain node runs it')
  .argument('<source>', 'the source directory')
  .requiredOption('--out-dir <dir>', 'where to write the JavaScript')
  .option('--library', "report errors in these functions at the user's call into them")
  .action(async (source: string, options: BuildOptions) => {
    const { buildDirectory } = await import('../transform/build/index.js');
    buildDirectory(source, options);
  });

program
  .command('compile')
  .description('write the PTX and manifest of the kernels that a module exports, for C++ or Python')
  .argument('<file>', 'the module')
  .option('--out-dir <dir>', 'where to write them', '.')
  .option('--kernel <names...>', 'only these exports')
  .action(async (file: string, options: CompileOptions) => {
    const { compileKernels } = await import('./compile.js');
    await compileKernels(file, options);
  });

program
  .command('probe')
  .description("measure the default device, beside the driver's claims")
  .option('--json', 'print JSON instead of a table')
  .action(async (options: ProbeOptions) => {
    const { probeDevice } = await import('./probe.js');
    await probeDevice(options);
  });

try {
  await program.parseAsync();
} catch (error) {
  const { TransformError } = await import('../transform/errors.js');
  if (error instanceof TransformError || (error as Error).name === 'CompileError')
    program.error(`error: ${(error as Error).message}`);
  throw error;
}
