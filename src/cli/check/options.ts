// Parses and validates the options of `warpstep check`.
import { availableParallelism } from 'node:os';
import { GPU_MODELS, type GpuName } from '../../internal.js';

/** The options as given on the command line. */
export interface CheckOptions {
  readonly seeds?: string;
  readonly seed?: string;
  readonly residentBlocks?: string;
  readonly jobs?: string;
  readonly timeout?: string;
  readonly gpu?: string;
  readonly strict?: boolean;
  readonly suppressions?: string;
  readonly sarif?: string;
  readonly json?: boolean;
  readonly exec?: boolean;
  readonly kernelFilter?: string[];
  readonly launchLimit?: string;
  readonly kernel?: string;
  readonly blocks?: string;
  readonly threads?: string;
  readonly sharedBytes?: string;
  readonly include?: string[];
  readonly define?: string[];
  readonly nvcc?: string[];
}

export interface Request {
  readonly file: string;
  /** The other sources of a CUDA program. */
  readonly moreSources: readonly string[];
  readonly args: readonly string[];
  readonly options: CheckOptions;
}

/** Which seeds to run, and with what limits. */
export interface SearchOptions {
  readonly firstSeed: number;
  readonly seeds: number;
  readonly jobs: number;
  readonly residentBlocks: number | undefined;
  readonly gpu: GpuName | undefined;
  readonly timeoutSeconds: number | undefined;
}

/** An error in the command's arguments or input, which prevents the check from running. */
export class UsageError extends Error {}

export const LAUNCH_OPTIONS = ['kernel', 'blocks', 'threads', 'sharedBytes'] as const;
export const PROGRAM_OPTIONS = ['kernelFilter', 'launchLimit'] as const;
export const NVCC_OPTIONS = ['include', 'define', 'nvcc'] as const;

const DEFAULT_SEEDS = 20;
const MAX_COUNT = 2 ** 31 - 1;
const MAX_JOBS = 1024;
/** The longest delay that a Node timer accepts. */
const MAX_TIMEOUT_SECONDS = Math.floor(MAX_COUNT / 1000);

type NumericOption = 'seeds' | 'seed' | 'residentBlocks' | 'jobs' | 'timeout' | 'sharedBytes' | 'launchLimit';

export function toFlag(option: string): string {
  return `--${option.replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

function isIntegerInRange(text: string, min: number, max: number): boolean {
  return /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max;
}

export function parseIntegerOption(
  options: CheckOptions,
  option: NumericOption,
  min: number,
  max = MAX_COUNT,
): number | undefined {
  const text = options[option];
  if (text === undefined) return undefined;
  if (isIntegerInRange(text, min, max)) return Number(text);
  throw new UsageError(`${toFlag(option)} must be an integer from ${min} to ${max}, not "${text}".`);
}

export function parseExtentOption(
  options: CheckOptions,
  option: 'blocks' | 'threads',
): [number, number?, number?] {
  const text = options[option];
  if (text === undefined) throw new UsageError(`${toFlag(option)} is missing.`);
  const axes = text.split(',').map((axis) => axis.trim());
  if (axes.length <= 3 && axes.every((axis) => isIntegerInRange(axis, 1, MAX_COUNT)))
    return axes.map(Number) as [number];
  throw new UsageError(
    `${toFlag(option)} must be x, x,y or x,y,z, each an integer from 1 to ${MAX_COUNT}, not "${text}".`,
  );
}

export function rejectOptions(
  options: CheckOptions,
  names: readonly (keyof CheckOptions)[],
  use: string,
): void {
  const given = names.find((name) => options[name] !== undefined);
  if (given) throw new UsageError(`${toFlag(given)} is only for ${use}.`);
}

function parseGpuOption({ gpu }: CheckOptions): GpuName | undefined {
  if (gpu === undefined || Object.hasOwn(GPU_MODELS, gpu)) return gpu as GpuName | undefined;
  throw new UsageError(`--gpu must be one of ${Object.keys(GPU_MODELS).join(', ')}, not "${gpu}".`);
}

export function parseSearchOptions(options: CheckOptions, defaultSeeds = DEFAULT_SEEDS): SearchOptions {
  const seed = parseIntegerOption(options, 'seed', 0);
  const seeds = parseIntegerOption(options, 'seeds', 1);
  if (seed !== undefined && seeds !== undefined) throw new UsageError('Give --seed or --seeds, not both.');
  return {
    firstSeed: seed ?? 1,
    seeds: seed === undefined ? (seeds ?? defaultSeeds) : 1,
    // Two copies of a command such as ctest would collide on its files.
    jobs: parseIntegerOption(options, 'jobs', 1, MAX_JOBS) ?? (options.exec ? 1 : availableParallelism()),
    gpu: parseGpuOption(options),
    residentBlocks: parseIntegerOption(options, 'residentBlocks', 1),
    timeoutSeconds: parseIntegerOption(options, 'timeout', 1, MAX_TIMEOUT_SECONDS),
  };
}
