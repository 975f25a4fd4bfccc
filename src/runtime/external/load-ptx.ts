// Kernels from another compiler's PTX. They have none of Warpstep's checks, and never poll the abort flag.
import { CompileError } from '../../abi/errors.js';
import { CONTROL_BUFFER, RESULT_BUFFER } from '../../abi/launch-buffers.js';
import type { Manifest, Parameter } from '../../abi/manifest.js';
import type { TypedArray } from '../../abi/scalars.js';
import type { Signature } from '../../compiler/index.js';
import {
  demangleName,
  parseParameter,
  PtxOutline,
  stripPadding,
  type AlignedParameter,
  type ExternalParameter,
  type OutlinedEntry,
} from '../../ptx/index.js';
import { Kernel } from '../api/kernel.js';
import { describeValue } from '../describe-value.js';
import type { FlattenedArguments } from '../kernels/arguments.js';
import { checkBlock } from '../kernels/launch-config.js';
import type { KernelSettings } from '../kernels/settings.js';
import { SpecializationCache } from '../kernels/specialization-cache.js';
import { EXTERNAL_PTX_FILE, KernelSpecialization } from '../kernels/specialization.js';
import { ExternalArgumentEncoder, type StructField } from './external-arguments.js';

const MAX_STRUCT_BYTES = 4096;

export interface ExternalKernelOptions {
  /** The bytes of `extern __shared__` memory for each block. */
  readonly sharedBytes?: number;
  /** The names that errors give its arrays, since PTX does not keep the names of parameters. */
  readonly parameterNames?: readonly string[];
}

export interface PtxModule {
  /** The names of its entry points. */
  readonly kernelNames: readonly string[];
  /**
   * Returns the kernel with the entry name `name`, or with that C++ name if only one entry has it. A pointer parameter takes an array, which
   * counts as written, and a struct takes a list of its fields. The kernel must be given its launch configuration.
   * @example const scale = loadPtx(text).kernel('scale', { sharedBytes: 1024 });
   */
  kernel<A extends unknown[] = (number | bigint | boolean | TypedArray | readonly StructField[])[]>(
    name: string,
    options?: ExternalKernelOptions,
  ): Kernel<A, void>;
  /**
   * Returns the parameters of the kernel `name`. A pointer is an integer of 8 bytes.
   * @example const sizes = loadPtx(text).parametersOf('scale').map(({ bytes }) => bytes);
   */
  parametersOf(name: string): ExternalParameter[];
}

function checkSettings(
  name: string,
  { threadsPerBlock, residency, timeoutMs, signal, asserts }: KernelSettings,
): void {
  if (threadsPerBlock) checkBlock(name, threadsPerBlock);
  if (residency === 'discover')
    throw new TypeError(`Kernel ${name} comes from another compiler's PTX, which has no discovery.`);
  if (timeoutMs === undefined && !signal && asserts === undefined) return;
  throw new TypeError(
    `Kernel ${name} comes from another compiler's PTX, so it cannot be stopped or changed: timeoutMs, signal and asserts do not apply. On a GPU, a fault in it corrupts the context for the whole process.`,
  );
}

function getEntryPosition({ name, line }: OutlinedEntry): Signature['position'] {
  return { function: demangleName(name), file: EXTERNAL_PTX_FILE, line, column: 1 };
}

function parseParameters({ ptx }: PtxOutline, entry: OutlinedEntry): AlignedParameter[] {
  return entry.parameters.map((text) => {
    const parameter = parseParameter(text);
    if (parameter && parameter.bytes > 0 && parameter.bytes <= MAX_STRUCT_BYTES) return parameter;
    throw new CompileError(
      `Kernel ${entry.name} has the parameter "${text.slice(0, 200)}".`,
      `Only pointers, scalars and structs of up to ${MAX_STRUCT_BYTES} bytes can be passed.`,
      [getEntryPosition(entry)],
      ptx,
    );
  });
}

function createManifest(
  entry: string,
  encoder: ExternalArgumentEncoder,
  args: FlattenedArguments,
  sharedBytes: number,
): Manifest {
  const parameters = args.decodeTypes().map(({ kind }, index): Parameter => {
    const { name, type, offset } = encoder.slots[index];
    return { name, type, offset, role: kind === 'array' ? 'address' : 'value', written: true };
  });
  return {
    name: demangleName(entry),
    entry,
    parameters,
    parameterBytes: encoder.bytes,
    controlBytes: CONTROL_BUFFER.values,
    reportBytes: RESULT_BUFFER.result + CONTROL_BUFFER.values,
    scratchBytes: 0,
    sites: [],
    results: [],
    spreads: [],
    gridAxes: 3,
    staticSharedBytes: 0,
    dynamicShared: [{ parameter: 2 * parameters.length, elementBytes: 1, length: sharedBytes }],
    dynamicScratch: [],
    resident: false,
    discovers: false,
    computeCapability: 0,
  };
}

function createExternalKernel<A extends unknown[]>(
  module: PtxOutline,
  entry: OutlinedEntry,
  { sharedBytes = 0, parameterNames = [] }: ExternalKernelOptions,
): Kernel<A, void> {
  if (!Number.isSafeInteger(sharedBytes) || sharedBytes < 0) {
    throw new RangeError(`sharedBytes must be a non-negative integer, not ${describeValue(sharedBytes)}.`);
  }
  if (!Array.isArray(parameterNames) || parameterNames.some((each) => typeof each !== 'string'))
    throw new TypeError(`parameterNames must be a list of strings, not ${describeValue(parameterNames)}.`);
  const name = demangleName(entry.name);
  const { ptx } = module;
  const encoder = new ExternalArgumentEncoder(name, parseParameters(module, entry), parameterNames);
  const signature: Signature = { name, position: getEntryPosition(entry), parameters: encoder.slots };
  const sources = new Map([[EXTERNAL_PTX_FILE, ptx]]);
  const [checked, unchecked] = [true, false].map(
    (checksRaces) =>
      new SpecializationCache(signature, (args) => {
        const manifest = createManifest(entry.name, encoder, args, sharedBytes);
        return new KernelSpecialization(signature, { ptx, manifest, sources, guards: [] }, args.typeKey, {
          checksRaces,
          module,
        });
      }),
  );
  const getCache = (settings: KernelSettings): SpecializationCache => {
    checkSettings(name, settings);
    return settings.checks === false ? unchecked : checked;
  };
  const encodeArguments = (args: readonly unknown[]): unknown[] => encoder.encodeArguments(args);
  return new Kernel(
    { getCache, encodeArguments },
    module.hasGridBarrier(entry) ? { residency: 'cooperative' } : {},
  );
}

/**
 * Loads the PTX `text` that nvcc or another compiler generated. Its kernels cannot be stopped, and on a GPU a fault
 * in one corrupts the context for the whole process.
 * @example await loadPtx(text).kernel('saxpy').with({ blocks: 64, threadsPerBlock: 256 }).run(2, x, y, n);
 */
export function loadPtx(text: string): PtxModule {
  if (typeof text !== 'string')
    throw new TypeError(`loadPtx needs PTX as a string, not ${describeValue(text)}.`);
  const module = new PtxOutline(stripPadding(text), EXTERNAL_PTX_FILE);
  return {
    kernelNames: [...module.entries.keys()],
    kernel: (name, options = {}) => createExternalKernel(module, module.getEntry(name), options),
    parametersOf: (name) =>
      parseParameters(module, module.getEntry(name)).map(({ kind, bytes }) => ({ kind, bytes })),
  };
}
