// A specialization on one device: loads it, selects its launch configuration, and encodes its arguments.
import type { Address, LoadedKernel } from '../../abi/backend.js';
import type { Parameter } from '../../abi/manifest.js';
import type { DeviceState } from '../memory/device-state.js';
import type { DeferredLoadQueue } from '../scheduling/deferred-loads.js';
import type { Region } from '../scheduling/operation.js';
import type { FlatArgument } from './arguments.js';
import { LaunchConfigSelector, type LaunchConfig } from './launch-config.js';
import { loadSpecialization } from './load-kernel.js';
import { isSameConfigRequest, type KernelSettings } from './settings.js';
import type { KernelSpecialization } from './specialization.js';

const ADDRESS_BYTES = 8;

export function setAddress(view: DataView, offset: number, address: Address): void {
  view.setUint32(offset, address >>> 0, true);
  view.setUint32(offset + 4, address / 2 ** 32, true);
}

function setScalar(view: DataView, { type, offset }: Parameter, value: FlatArgument): void {
  if (type === 'f32') view.setFloat32(offset, value as number, true);
  else if (type === 'f64') view.setFloat64(offset, value as number, true);
  else if (typeof value === 'bigint') view.setBigUint64(offset, value, true);
  else view.setUint32(offset, Number(value), true);
}

/** Returns what the launch configuration depends on in `argument`: an array's length, some scalars, or else zero. */
export function getConfigInput(parameter: Parameter, argument: FlatArgument): number {
  if (typeof argument === 'object') return argument.length;
  return parameter.sizesLaunch ? Number(argument) : 0;
}

export class LoadedSpecialization {
  readonly specialization: KernelSpecialization;
  readonly device: DeviceState;
  /** Set while the load waits for the device to become idle. */
  loadQueue: DeferredLoadQueue | undefined;
  /** The inputs of the launch configuration, by parameter index. External PTX has no length parameters to count. */
  readonly #configInputs: Float64Array;
  #kernel: LoadedKernel | undefined;
  #loadError: unknown;
  /** Most launches of a kernel have the same inputs as the previous one. */
  #latest: { settings: KernelSettings; config: LaunchConfig } | undefined;

  constructor(specialization: KernelSpecialization, device: DeviceState) {
    this.specialization = specialization;
    this.device = device;
    this.#configInputs = new Float64Array(2 * specialization.manifest.parameters.length);
  }

  get isLoaded(): boolean {
    return this.#kernel !== undefined;
  }

  /** Loads it if necessary, which blocks while kernels run. */
  get kernel(): LoadedKernel {
    if (this.#kernel) return this.#kernel;
    if (this.#loadError) throw this.#loadError;
    this.device.scheduler.stopwatch?.endInterval();
    return (this.#kernel = loadSpecialization(this.device.backend, this.specialization));
  }

  /** Returns whether `kernel` is available without blocking. If not, it will be once `loadQueue` has been flushed. */
  requestLoad(): boolean {
    if (this.#kernel || this.#loadError || this.device.backend.canLoadWithoutBlocking()) return true;
    this.loadQueue ??= this.device.scheduler.deferLoad(() => {
      try {
        this.#kernel = this.kernel;
      } catch (error) {
        this.#loadError = error;
      }
    });
    return false;
  }

  selectConfig(settings: KernelSettings, args: readonly FlatArgument[]): LaunchConfig {
    const inputs = this.#configInputs;
    const { argumentParameters, manifest } = this.specialization;
    let isUnchanged = this.#latest !== undefined && isSameConfigRequest(this.#latest.settings, settings);
    for (let position = 0, index = 0; position < args.length; position++, index++) {
      const input = getConfigInput(argumentParameters[position], args[position]);
      // An array's length follows its address.
      if (typeof args[position] === 'object') index++;
      isUnchanged &&= inputs[index] === input;
      inputs[index] = input;
    }
    if (isUnchanged) return this.#latest!.config;
    this.#latest = undefined;
    const config = new LaunchConfigSelector(manifest, this.kernel, this.device.backend).selectConfig(
      settings,
      inputs,
    );
    // Only these settings, so that the cache keeps no stream alive.
    const { blocks, threadsPerBlock, residency } = settings;
    this.#latest = { settings: { blocks, threadsPerBlock, residency }, config };
    return config;
  }

  /** Encodes `args` for the next launch. `regions` has one entry for each array among them. */
  setArguments({ sizes }: LaunchConfig, args: readonly FlatArgument[], regions: readonly Region[]): void {
    const view = this.kernel.parameters;
    const { manifest, isExternal } = this.specialization;
    const { parameters } = manifest;
    for (let index = 0, position = 0, arrayIndex = 0; index < parameters.length; index++) {
      const parameter = parameters[index];
      const { role, offset } = parameter;
      if (role === 'value') setScalar(view, parameter, args[position++]);
      else if (role === 'address') {
        const { allocation, start } = regions[arrayIndex++];
        // C++ code expects a null pointer for an empty array.
        setAddress(view, offset, isExternal && allocation.bytes === 0 ? 0 : allocation.address + start);
        position++;
      } else if (role === 'length' || role === 'offset') view.setUint32(offset, sizes[index], true);
    }
  }

  /** The addresses of the two buffers are the last parameters. External PTX has neither. */
  setBuffers(control: Address, result: Address): void {
    if (this.specialization.isExternal) return;
    const view = this.kernel.parameters;
    setAddress(view, view.byteLength - 2 * ADDRESS_BYTES, control);
    setAddress(view, view.byteLength - ADDRESS_BYTES, result);
  }
}

const loadedByDevice = new WeakMap<DeviceState, WeakMap<KernelSpecialization, LoadedSpecialization>>();

/** Returns the same object for the same `specialization` and `device`, and keeps neither alive. */
export function bindToDevice(
  specialization: KernelSpecialization,
  device: DeviceState,
): LoadedSpecialization {
  return loadedByDevice
    .getOrInsertComputed(device, () => new WeakMap())
    .getOrInsertComputed(specialization, () => new LoadedSpecialization(specialization, device));
}
