// Finds devices by name, and selects the default.
import { countGpus, openGpu } from '../../cuda/index.js';
import { createSimulator } from '../../sim/index.js';
import { GPU_MODELS, type GpuName } from '../../sim/internal.js';
import { describeValue } from '../describe-value.js';
import { addLaunchLogging, isUnderCheck } from '../process/check-log.js';
import { Device } from './device.js';

export type DeviceName = 'cuda' | `cuda:${number}` | 'sim';

export interface SimulatorOptions {
  /** Varies the order in which blocks and warps run. The same seed gives the same order. The default is `WARPSTEP_SIM_SEED`. */
  readonly seed?: number;
  /** The most blocks that are co-resident. The default is `WARPSTEP_SIM_RESIDENT_BLOCKS`, else what the GPU holds. */
  readonly residentBlocks?: number;
  /** The GPU whose limits apply, such as `'sm_86'`. The default is `WARPSTEP_SIM_GPU`, else an H100. */
  readonly gpu?: GpuName;
}

const openDevices = new Map<string, Device>();
let defaultName: string | undefined;

function selectDefaultDevice(): string {
  if (isUnderCheck) return 'sim';
  if (process.env.WARPSTEP_DEVICE) return process.env.WARPSTEP_DEVICE;
  if (countGpus() > 0) return 'cuda';
  if (process.env.NODE_ENV === 'production') {
    throw new Error(
      'No NVIDIA GPU was found, and NODE_ENV is production. Set WARPSTEP_DEVICE=sim to use the simulator anyway.',
    );
  }
  console.error('warpstep: no NVIDIA GPU was found, so kernels run on the simulator.');
  return 'sim';
}

/** Returns `value` as the name of a GPU. `source` names the option or variable that gave it, for the error. */
function parseGpuName(source: string, value: unknown): GpuName {
  if (typeof value === 'string' && Object.hasOwn(GPU_MODELS, value)) return value as GpuName;
  throw new RangeError(
    `${source} must be one of ${Object.keys(GPU_MODELS).join(', ')}, not ${describeValue(value)}.`,
  );
}

function checkSimulatorOptions(name: string, options: SimulatorOptions): void {
  for (const [key, value] of Object.entries(options) as [string, unknown][]) {
    if (value === undefined) continue;
    if (name !== 'sim' || !['seed', 'residentBlocks', 'gpu'].includes(key)) {
      throw new TypeError(
        `The device ${name} has no option ${key}. The simulator takes seed, residentBlocks and gpu.`,
      );
    }
    if (key === 'gpu') parseGpuName(key, value);
    else if (!Number.isSafeInteger(value) || (key === 'residentBlocks' && (value as number) < 1)) {
      throw new RangeError(
        `${key} must be ${key === 'seed' ? 'an' : 'a positive'} integer, not ${describeValue(value)}.`,
      );
    }
  }
}

function readIntegerVariable(variable: string, min: number): number | undefined {
  const text = process.env[variable]?.trim();
  if (!text) return undefined;
  const value = Number(text);
  if (/^\d+$/.test(text) && Number.isSafeInteger(value) && value >= min) return value;
  throw new RangeError(`${variable} must be an integer of at least ${min}, not ${JSON.stringify(text)}.`);
}

function openSimulator(options: SimulatorOptions = {}): Device {
  const selectValue = <Value>(
    given: Value | undefined,
    fromEnvironment: Value | undefined,
  ): Value | undefined =>
    // A check that let the program fix its own seed would try the same one every time.
    isUnderCheck ? (fromEnvironment ?? given) : (given ?? fromEnvironment);
  const gpuText = process.env.WARPSTEP_SIM_GPU?.trim();
  const simulator = createSimulator({
    gpu: selectValue(options.gpu, gpuText ? parseGpuName('WARPSTEP_SIM_GPU', gpuText) : undefined),
    seed: selectValue(options.seed, readIntegerVariable('WARPSTEP_SIM_SEED', 0)),
    residentBlocks: selectValue(
      options.residentBlocks,
      readIntegerVariable('WARPSTEP_SIM_RESIDENT_BLOCKS', 1),
    ),
  });
  return new Device(isUnderCheck ? addLaunchLogging(simulator) : simulator);
}

function createDevice(name: string): Device {
  if (name === 'sim') return openSimulator();
  const ordinal = /^cuda:(0|[1-9]\d*)$/.exec(name)?.[1];
  if (ordinal === undefined)
    throw new TypeError(`There is no device ${describeValue(name)}. Use 'cuda', 'cuda:N' or 'sim'.`);
  if (isUnderCheck) return ordinal === '0' ? openDevice('sim') : openSimulator();
  const count = countGpus();
  if (Number(ordinal) < count) return new Device(openGpu(Number(ordinal)));
  throw new Error(
    count === 0
      ? 'No NVIDIA GPU was found.'
      : `There is no ${name}. The GPUs here are cuda:0 to cuda:${count - 1}.`,
  );
}

/**
 * Returns the device called `name`: the same object each time, unless there are `options`. Without a name it is the
 * device in `WARPSTEP_DEVICE`, else the first GPU, else the simulator.
 * @example const seeded = openDevice('sim', { seed: 7 });
 */
export function openDevice(name?: DeviceName, options?: SimulatorOptions): Device {
  const given = name ?? (defaultName ??= selectDefaultDevice());
  const key = given === 'cuda' ? 'cuda:0' : given;
  if (options) checkSimulatorOptions(key, options);
  if (options && key === 'sim') return openSimulator(options);
  return openDevices.getOrInsertComputed(key, () => createDevice(key));
}

/**
 * Returns how many GPUs `openDevice('cuda:N')` can open.
 * @example const device = openDevice(gpuCount() > 1 ? 'cuda:1' : undefined);
 */
export function gpuCount(): number {
  return isUnderCheck ? 1 : countGpus();
}
