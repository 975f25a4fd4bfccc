// Checks one kernel of a .cu or .ptx file. Each job's process runs many seeds, since starting it costs more than a small launch.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadPtx } from '../../../index.js';
import { listCompilerFlags, runNvcc } from '../nvcc.js';
import { UsageError, type Request, type SearchOptions } from '../options.js';
import { getCheckVariables, type SeedProcess, type Target } from '../target.js';
import type { Job, ProcessExit, Workspace } from '../workspace.js';
import { prepareLaunch, type LaunchSpecification } from './ptx-launch.js';

const LAUNCHER = fileURLToPath(new URL('ptx-launcher.js', import.meta.url));
const TEMPLATE_INSTANCE = /^[\w:]+\s*<[^;{}#"\n\r]*>$/;
/** A variable that points to the instance makes nvcc compile it, and tells its mangled name. */
const INSTANCE_VARIABLE = 'warpstep_selected_kernel';
const INSTANCE_DEFINITION = new RegExp(`^.*\\b${INSTANCE_VARIABLE} = (\\w+);`, 'm');

async function compileKernel(request: Request, workspace: Workspace): Promise<LaunchSpecification> {
  const { kernel = '' } = request.options;
  const [path, directory] = [resolve(request.file), workspace.createDirectory()];
  const [wrapperFile, ptxFile] = [join(directory, 'instance.cu'), join(directory, 'kernels.ptx')];
  const flags = ['-ptx', '-x', 'cu', ...listCompilerFlags([path], request.options)];
  const isInstance = TEMPLATE_INSTANCE.test(kernel);
  if (isInstance)
    writeFileSync(wrapperFile, `#include "${path}"\n__device__ auto ${INSTANCE_VARIABLE} = &${kernel};\n`);
  await runNvcc(
    workspace,
    [...flags, isInstance ? wrapperFile : path],
    ptxFile,
    isInstance ? `${kernel} in ${path}` : path,
  );
  if (!isInstance) return { request, ptxFile };
  const ptx = readFileSync(ptxFile, 'utf8');
  writeFileSync(ptxFile, ptx.replace(INSTANCE_DEFINITION, ''));
  return { request, ptxFile, entryName: INSTANCE_DEFINITION.exec(ptx)?.[1] };
}

/** Returns the entry of `ptxFile` that is the template instance `name`, as c++filt spells it. */
function findInstance(ptxFile: string, name: string): string {
  const { kernelNames } = loadPtx(readFileSync(ptxFile, 'utf8'));
  const instances = execFileSync('c++filt', ['--no-params'], {
    input: kernelNames.join('\n'),
    encoding: 'utf8',
  }).split('\n');
  const normalizeName = (text: string): string => `::${text.replaceAll(/\s|(?<=\b\d+)[ul]+\b/gi, '')}`;
  const matches = kernelNames.filter((_, index) =>
    normalizeName(instances[index]).endsWith(normalizeName(name)),
  );
  if (matches.length === 1) return matches[0];
  throw new UsageError(
    `The PTX has ${matches.length} kernels called ${name}. It has: ${instances.join(', ')}.`,
  );
}

function specifyPtxLaunch(request: Request): LaunchSpecification {
  const [ptxFile, { kernel = '' }] = [resolve(request.file), request.options];
  return {
    request,
    ptxFile,
    entryName: TEMPLATE_INSTANCE.test(kernel) ? findInstance(ptxFile, kernel) : undefined,
  };
}

/** Sends `seed` to the launcher `job`. The run ends when it prints `endMarker`, or with the process. */
function startSeed(
  { child, ended, stopProcess, takeOutput }: Job,
  seed: number,
  endMarker: string,
): SeedProcess {
  const { promise, resolve: endRun } = Promise.withResolvers<ProcessExit>();
  let tail = '';
  child.stdout!.on('data', function detectEnd(text: string) {
    tail = (tail + text).slice(-endMarker.length);
    if (tail !== endMarker) return;
    child.stdout!.off('data', detectEnd);
    endRun({ exitCode: 0, signal: null, output: takeOutput().replace(endMarker, '') });
  });
  child.stdin!.write(`${seed}\n`);
  return { ended: Promise.race([promise, ended]), stopProcess };
}

export async function createKernelTarget(
  request: Request,
  search: SearchOptions,
  workspace: Workspace,
): Promise<Target> {
  try {
    const isPtx = extname(request.file).toLowerCase() === '.ptx';
    const specification = isPtx ? specifyPtxLaunch(request) : await compileKernel(request, workspace);
    return {
      isCudaProgram: false,
      parameterNames: prepareLaunch(specification).parameterNames,
      createRunner(logFile) {
        const endMarker = `${randomUUID()}\n`;
        const job = workspace.startScript(LAUNCHER, [JSON.stringify(specification), endMarker], {
          variables: getCheckVariables(logFile, search),
          stdio: 'pipe',
        });
        // A launcher that has ended is reported by its exit status.
        job.child.stdin!.on('error', () => {});
        return (seed) => startSeed(job, seed, endMarker);
      },
    };
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}
