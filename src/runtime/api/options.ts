// The options of `kernel.with`, and their validation.
import type { Dim3 } from '../../abi/backend.js';
import type { KernelSettings } from '../kernels/settings.js';
import { Device } from './device.js';
import { openDevice, type DeviceName } from './open-device.js';
import { BOOLEAN_RULE, checkOptions, SIGNAL_RULE, type Rule, type Rules } from './option-rules.js';
import { Stream } from './stream.js';

declare global {
  /** Merges with Node's or the DOM's, and lets these types load in a project that has neither. */
  interface AbortSignal {}
}

export type Extent = number | readonly [x: number, y?: number, z?: number];

export interface KernelOptions {
  /** The grid's extent. A kernel that uses the `grid` ranges needs none. */
  readonly blocks?: Extent;
  readonly threadsPerBlock?: Extent;
  readonly device?: Device | DeviceName;
  readonly stream?: Stream;
  /**
   * How the blocks become co-resident. `'cooperative'`, the default for a kernel with a grid barrier,
   * makes the driver start all of them at once. With `'discover'`, `blocks` is an upper bound, and `blockIdx`,
   * `gridDim` and `grid` describe the blocks that could start together.
   */
  readonly residency?: 'cooperative' | 'discover';
  /** Stops the kernel, as `timeout`, if it has not ended this long after the call. */
  readonly timeoutMs?: number;
  /** Stops the kernel, as `aborted`. */
  readonly signal?: AbortSignal;
  /** Bounds and overflow checks. On unless `false`. */
  readonly checks?: boolean;
  /** On unless `false`. */
  readonly asserts?: boolean;
}

/** The options of a library function that launches kernels. `timeoutMs` and `signal` stop all of its launches. */
export type CallOptions = Pick<KernelOptions, 'device' | 'stream' | 'timeoutMs' | 'signal'>;

/** The longest delay of a Node timer. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function isExtent(value: unknown): boolean {
  const axes: unknown[] = Array.isArray(value) ? value : [value];
  return (
    axes.length >= 1 &&
    axes.length <= 3 &&
    axes.every((axis) => Number.isSafeInteger(axis) && (axis as number) >= 1)
  );
}

export const DEVICE_RULE: Rule = [
  (value) => value instanceof Device || typeof value === 'string',
  'a device or its name',
];
const EXTENT_RULE = [isExtent, 'a positive integer, or [x, y, z] of those'] as const;

const RULES: Rules<KernelOptions> = {
  blocks: EXTENT_RULE,
  threadsPerBlock: EXTENT_RULE,
  device: DEVICE_RULE,
  stream: [(value) => value instanceof Stream, 'a stream from device.stream()'],
  residency: [(value) => value === 'cooperative' || value === 'discover', "'cooperative' or 'discover'"],
  timeoutMs: [
    (value) => typeof value === 'number' && value >= 0 && value <= MAX_TIMEOUT_MS,
    `a number from 0 to ${MAX_TIMEOUT_MS}`,
  ],
  signal: SIGNAL_RULE,
  checks: BOOLEAN_RULE,
  asserts: BOOLEAN_RULE,
};

const CALL_RULES: Rules<CallOptions> = {
  device: RULES.device,
  stream: RULES.stream,
  timeoutMs: RULES.timeoutMs,
  signal: RULES.signal,
};
const OWN_OPTION_RULE = [() => true, 'any value'] as const;

const NO_OWN_OPTIONS: readonly string[] = [];
const rulesByOwnOptions = new WeakMap<readonly string[], Rules<CallOptions>>();

function createCallRules(ownOptions: readonly string[]): Rules<CallOptions> {
  return { ...Object.fromEntries(ownOptions.map((key) => [key, OWN_OPTION_RULE])), ...CALL_RULES };
}

/** Validates the `options` of the function `name`, except for the keys in `ownOptions`, and opens their device. */
export function parseCallOptions(
  name: string,
  options: CallOptions | undefined,
  ownOptions: readonly string[] = NO_OWN_OPTIONS,
): KernelOptions {
  if (options === undefined) return {};
  checkOptions(name, options, rulesByOwnOptions.getOrInsertComputed(ownOptions, createCallRules));
  const { device, stream, timeoutMs, signal } = options;
  if ((device ?? stream ?? timeoutMs ?? signal) === undefined) return {};
  return mergeOptions({}, { device, stream, timeoutMs, signal });
}

function toDim3(extent: Extent | undefined): Dim3 | undefined {
  if (extent === undefined) return undefined;
  const [x, y = 1, z = 1] = typeof extent === 'number' ? [extent] : extent;
  return [x, y, z];
}

/** Validates `options`, and returns them on top of `base`, sharing no mutable value with the caller. */
export function mergeOptions(base: KernelOptions, options: KernelOptions): KernelOptions {
  checkOptions('A kernel', options, RULES);
  const merged: KernelOptions = Object.assign({}, base, options);
  const device = typeof merged.device === 'string' ? openDevice(merged.device) : merged.device;
  if (device && merged.stream && merged.stream.device !== device)
    throw new TypeError('The stream belongs to another device than the one given.');
  // Written out, so that all results have one hidden class in V8: programs may call `with` for every launch.
  const { stream, residency, timeoutMs, signal, checks, asserts } = merged;
  const [blocks, threadsPerBlock] = [toDim3(merged.blocks), toDim3(merged.threadsPerBlock)];
  return { blocks, threadsPerBlock, device, stream, residency, timeoutMs, signal, checks, asserts };
}

/** `options` come from `mergeOptions`, or name no device and no extent. */
export function toSettings(options: KernelOptions): KernelSettings {
  const { blocks, threadsPerBlock, stream, residency, timeoutMs, signal, checks, asserts } = options;
  return {
    blocks: blocks as Dim3 | undefined,
    threadsPerBlock: threadsPerBlock as Dim3 | undefined,
    device: ((options.device as Device | undefined) ?? stream?.device)?.state,
    stream: stream?.state,
    residency,
    timeoutMs,
    signal,
    checks,
    asserts,
  };
}
