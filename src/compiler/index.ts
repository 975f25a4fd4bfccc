// The compiler: turns a device function and the types of its arguments into PTX and a manifest.
import type { Breakpoint } from '../abi/breakpoint.js';
import type { ArgumentType, CallFrame, DeclaredParameter, Manifest, Parameter } from '../abi/manifest.js';
import { alignUp, getScalarBytes } from '../abi/scalars.js';
import { assertNoCarriedArrays, findWrittenInputs } from './analysis/array-origins.js';
import { collectLaunchRequirements, findSizingParameters } from './analysis/launch-requirements.js';
import { hasTransposingRange } from './analysis/transposition.js';
import type { KernelIr, KernelParameter, Value } from './ir/ir.js';
import { flattenInstructions } from './ir/walk.js';
import { getDeclaredParameters, getEntryLocation, getKernelEntry, lowerKernel } from './frontend/index.js';
import { narrowIntegers } from './narrowing/index.js';
import type { ArgumentValues } from './narrowing/profile-input.js';
import type { ValueProfile } from './narrowing/profile.js';
import { CANONICALIZATION_PASSES, finishStage, OPTIMIZATION_PASSES, runPasses } from './passes/pipeline.js';
import type { CompileOptions } from './options.js';
import { writeModule } from './ptx/module.js';
import { getCallFrames, type SourceFile } from './source.js';

export { listFreeNames } from './frontend/index.js';
export type { ArgumentValues };
export type { CompileOptions, StaticLaunchConfig as KnownShape } from './options.js';

export interface Signature {
  readonly name: string;
  readonly position: CallFrame;
  readonly parameters: readonly DeclaredParameter[];
}

export interface CompiledKernel {
  readonly ptx: string;
  readonly manifest: Manifest;
  /** The text of each source file that a failure site can refer to, by file name. */
  readonly sources: ReadonlyMap<string, string>;
  /** Each returns whether one captured host value is unchanged since compilation. */
  readonly guards: readonly (() => boolean)[];
  /** Set if it has a `debugger` statement, but empty unless it was compiled with `hasBreakpoints`. */
  readonly breakpoints?: readonly Breakpoint[] | undefined;
  /** Set if other values of the arguments may compile to other code. */
  readonly profile?: ValueProfile | undefined;
}

/** Returns the name, position and declared parameters of `fn`, which must have been transformed. */
export function getSignature(fn: object): Signature {
  const entry = getKernelEntry(fn);
  return {
    name: entry.name,
    position: getCallFrames(getEntryLocation(entry))[0],
    parameters: getDeclaredParameters(entry),
  };
}

function layOutParameters(
  inputs: readonly KernelParameter[],
  written: ReadonlySet<Value>,
  sizing: ReadonlySet<number>,
): [Parameter[], number] {
  let end = 0;
  const parameters = inputs.map(({ name, role, value }, index): Parameter => {
    const offset = alignUp(end, getScalarBytes(value.type));
    end = offset + getScalarBytes(value.type);
    return {
      name,
      role,
      type: value.type,
      offset,
      ...(role === 'address' && { written: written.has(value) }),
      ...(role === 'value' && { sizesLaunch: sizing.has(index) }),
    };
  });
  return [parameters, end];
}

/** Compiles `fn` for arguments of `types`. With `values`, the code may be correct only for arguments like those. */
export function compileKernel(
  fn: object,
  types: readonly ArgumentType[],
  options: CompileOptions,
  values?: ArgumentValues,
): CompiledKernel {
  const entry = getKernelEntry(fn);
  const locatesLibraryCode = Boolean(process.env.WARPSTEP_LIBRARY_LINES);
  const lowering = lowerKernel(entry, types, { ...options, locatesLibraryCode });
  const { inputs } = lowering;
  const kernel: KernelIr = {
    name: entry.name,
    entry: `warpstep_${entry.name.replaceAll(/\W/g, '_')}`,
    controlBuffer: inputs.addParameter('control', 'control', 'u64'),
    resultBuffer: inputs.addParameter('report', 'report', 'u64'),
    parameters: inputs.parameters,
    threadsPerBlock: options.launchConfig.threadsPerBlock,
    entryAbortSite: options.stoppable ? lowering.createAbortSite() : undefined,
    isForLargeLaunch: options.isForLargeLaunch,
    body: lowering.body,
  };
  finishStage('lower', kernel);
  assertNoCarriedArrays(flattenInstructions(kernel.body));
  const profile = narrowIntegers(kernel, lowering.hints, values);
  finishStage('narrow-integers', kernel);
  runPasses(CANONICALIZATION_PASSES, kernel);
  const instructions = flattenInstructions(kernel.body);
  const requirements = collectLaunchRequirements(instructions);
  const resident = lowering.exitHandlers.size > 0;
  // Such a kernel divides its work by rank, like a loop over `grid.range(grid.size)`.
  if (resident && lowering.readsGridRank && requirements.spreads.length === 0)
    requirements.spreads.push({ unit: 'thread' });
  const [parameters, parameterBytes] = layOutParameters(
    kernel.parameters,
    findWrittenInputs(instructions),
    findSizingParameters(requirements),
  );
  const transposes = hasTransposingRange(instructions);
  runPasses(OPTIMIZATION_PASSES, kernel);
  const module = writeModule(kernel);
  const manifest: Manifest = {
    name: entry.name,
    entry: kernel.entry,
    parameters,
    parameterBytes,
    ...module.manifestFields,
    ...(lowering.tracing && { traceSites: lowering.tracing.sites }),
    ...options.launchConfig,
    ...requirements,
    ...(kernel.largeLaunch && { largeLaunch: kernel.largeLaunch }),
    ...(transposes && { transposes }),
    resident,
    meetsInLoop: lowering.hasGridBarrierInLoop,
    discovers: options.discovers,
  };
  const toSourceEntry = ({ module: { file, text } }: SourceFile): [string, string] => [file, text];
  return {
    ptx: module.text,
    manifest,
    sources: new Map(
      [entry.scope.file, ...module.files, ...(lowering.tracing?.files ?? [])].map(toSourceEntry),
    ),
    guards: [...lowering.guards.values()].flatMap((guards) => [...guards.values()]),
    breakpoints: lowering.breakpoints,
    profile,
  };
}
