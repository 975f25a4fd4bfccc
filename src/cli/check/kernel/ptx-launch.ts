// Builds the launch of a kernel in a PTX file from the command line.
import { readFileSync } from 'node:fs';
import { loadPtx, openDevice, type Kernel, type PtxModule } from '../../../index.js';
import { demangleName, createSeededRandom, type GpuName } from '../../../internal.js';
import {
  ARGUMENT_FORMS,
  parseArguments,
  describeParameter,
  createExampleArgument,
} from './kernel-arguments.js';
import { KernelSource, type DeclaredParameter } from './kernel-source.js';
import { parseExtentOption, parseIntegerOption, UsageError, type Request } from '../options.js';
import { formatCommandLine } from '../command-line.js';

function selectKernelName({ kernelNames }: PtxModule, file: string, givenName: string | undefined): string {
  if (kernelNames.length === 0)
    throw new UsageError(
      `${file} has no kernel. For a template, name an instance, as in --kernel 'fill<4>'.`,
    );
  const cppNames = kernelNames.map(demangleName);
  const isOverloaded = (name: string): boolean => cppNames.indexOf(name) !== cppNames.lastIndexOf(name);
  const names = cppNames.map((name, index) => (isOverloaded(name) ? kernelNames[index] : name));
  if (givenName !== undefined || names.length === 1) return givenName ?? names[0];
  throw new UsageError(`${file} has several kernels. Choose one with --kernel: ${names.join(', ')}.`);
}

function formatUsage(name: string, parameters: readonly DeclaredParameter[], request: Request): string {
  const options = { ...request.options, blocks: '2', threads: '128' };
  const example = formatCommandLine({ ...request, options, args: parameters.map(createExampleArgument) });
  if (parameters.length === 0) return `Kernel ${name} has no parameters. For example:\n  ${example}`;
  const list = parameters.map((parameter, index) => `  ${index + 1}. ${describeParameter(parameter)}`);
  return `Kernel ${name} takes:\n${list.join('\n')}\n\nArguments are written as:\n${ARGUMENT_FORMS}\n\nFor example:\n  ${example}`;
}

/** Everything that a process needs to launch the kernel. */
export interface LaunchSpecification {
  readonly request: Request;
  readonly ptxFile: string;
  /** Replaces `--kernel`, if that names an instance of a template. */
  readonly entryName?: string;
}

interface PreparedLaunch {
  readonly kernel: Kernel<never[], void>;
  readonly parameterNames: readonly string[];
  /** `seed` determines the random arguments. */
  readonly createArguments: (seed: number) => never[];
}

/** Returns the launch that the command line describes. Throws if its configuration or its arguments are invalid. */
export function prepareLaunch({ request, ptxFile, entryName }: LaunchSpecification): PreparedLaunch {
  const { file, args, options } = request;
  const ptx = readFileSync(ptxFile, 'utf8');
  const module = loadPtx(ptx);
  const selectedName = selectKernelName(module, file, entryName ?? options.kernel);
  const name = options.kernel ?? selectedName;
  const source = new KernelSource(ptx, ptxFile, selectedName);
  const parameters = source.attachDeclarations(module.parametersOf(selectedName));
  const sharedBytes = parseIntegerOption(options, 'sharedBytes', 0);
  if (sharedBytes === undefined && source.hasDynamicShared)
    throw new UsageError(`Kernel ${name} has extern __shared__ memory. Give its size with --shared-bytes.`);
  const parameterNames = parameters.map((parameter, index) => parameter.name ?? `argument ${index + 1}`);
  const createArguments = (seed: number): never[] =>
    parseArguments(args, parameters, createSeededRandom(seed)) as never[];
  try {
    const values = createArguments(0);
    const kernel = module.kernel<never[]>(selectedName, { sharedBytes, parameterNames }).with({
      blocks: parseExtentOption(options, 'blocks'),
      threadsPerBlock: parseExtentOption(options, 'threads'),
    });
    kernel.with({ device: openDevice('sim', { gpu: options.gpu as GpuName }) }).shape(...values);
    return { kernel, parameterNames, createArguments };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(`${error.message}\n\n${formatUsage(name, parameters, request)}`);
  }
}
