// Plans and queues the calls of one kernel with one set of options.
import type { Signature } from '../../compiler/index.js';
import { FlattenedArguments, type FlatArgument } from '../kernels/arguments.js';
import { isInspectorOpen } from '../kernels/inspector.js';
import type { LaunchConfig } from '../kernels/launch-config.js';
import { isLargeLaunch } from '../kernels/range-lengths.js';
import { bindToDevice } from '../kernels/loaded-specialization.js';
import { isStoppable, type KernelSettings } from '../kernels/settings.js';
import type { SpecializationCache } from '../kernels/specialization-cache.js';
import type { KernelSpecialization } from '../kernels/specialization.js';
import type { DeviceState } from '../memory/device-state.js';
import type { DeviceView } from '../memory/device-view.js';
import { HostArrays } from '../memory/host-arrays.js';
import type { Region } from '../scheduling/operation.js';
import { createSignalReason } from './abort-triggers.js';
import { findDeviceMerge } from './device-merge.js';
import { createKernelError } from './failures.js';
import { findActiveCapture } from './graph-capture.js';
import { getBufferRing } from './launch-buffers.js';
import { LaunchCache } from './launch-cache.js';
import { tracing, type LaunchPlan } from './launch-plan.js';
import { Launch } from './launch.js';
import { StoppableLaunch } from './stoppable-launch.js';

/** What all launchers of one kernel share, whatever their settings. */
export interface KernelDefinition {
  readonly getCache: (settings: KernelSettings) => SpecializationCache;
  /** Returns the device for a call that names none. */
  getDefaultDevice(): DeviceState;
}

/** Selects a version of a kernel's code, instead of the one that suits a call's arguments. */
interface VersionOverrides {
  readonly isGeneral?: boolean;
  readonly isLarge?: boolean;
}

function listArrays({ args }: LaunchPlan): Exclude<FlatArgument, number | bigint | boolean>[] {
  return args.filter((arg) => typeof arg === 'object');
}

function listDeviceRegions(plan: LaunchPlan): Region[] {
  return listArrays(plan).map((array) => (array as DeviceView).region);
}

/** Whether `specialization` has a `debugger` statement at which `device` could pause. */
function canPause(specialization: KernelSpecialization, device: DeviceState): boolean {
  return specialization.compiled.breakpoints !== undefined && device.backend.kind === 'sim';
}

/** For calls that cannot be deferred. Blocking on the load is safe only if no kernel needs the event loop to stop. */
export function selectConfigNow({ config, loaded, settings, args }: LaunchPlan): LaunchConfig {
  if (config) return config;
  if (loaded.device.scheduler.hasStoppableWork) {
    throw new Error(
      `Kernel ${loaded.specialization.manifest.name} cannot be loaded while a kernel with a timeout or a signal runs. Compile it before that one starts.`,
    );
  }
  return loaded.selectConfig(settings, args);
}

export class Launcher {
  readonly #definition: KernelDefinition;
  readonly #settings: KernelSettings;
  readonly #isStoppable: boolean;
  #specializations: SpecializationCache | undefined;
  #previousConfig: LaunchConfig | undefined;
  #launchCache: LaunchCache | undefined;
  /** Replaces this launcher on a device without cooperative launch. */
  #discoveryLauncher: Launcher | undefined;

  constructor(definition: KernelDefinition, settings: KernelSettings) {
    this.#definition = definition;
    this.#settings = settings;
    this.#isStoppable = isStoppable(settings);
  }

  get signature(): Signature {
    return this.#cache.signature;
  }

  get #cache(): SpecializationCache {
    return (this.#specializations ??= this.#definition.getCache(this.#settings));
  }

  /** Queues a launch with `args`, and resolves to its result. It may also throw. */
  runKernel(args: readonly unknown[]): Promise<unknown> {
    const regions = this.#launchCache?.matchArguments(args);
    if (regions)
      return this.#queueLaunch(
        this.#launchCache!.plan,
        args as FlatArgument[],
        regions,
        true,
      ).waitForResult();
    const plan = this.planLaunch(args);
    plan.loaded.device.assertNotCapturing('run');
    return plan.hasHostArrays
      ? this.#runWithHostArrays(plan)
      : this.#queueAndCache(plan, args, true).waitForResult();
  }

  enqueueKernel(args: readonly unknown[]): void {
    const regions = this.#launchCache?.matchArguments(args);
    if (regions) this.#queueLaunch(this.#launchCache!.plan, args as FlatArgument[], regions, false);
    else this.#enqueueWithNewPlan(args);
  }

  /** Queues a launch on the device arrays in `args`, whose failure the caller reports. */
  queueAwaitedLaunch(args: readonly unknown[]): Launch {
    const plan = this.#planDeviceLaunch(args);
    return this.#queueLaunch(plan, plan.args, listDeviceRegions(plan), true);
  }

  /** Compiles the kernel for `args`, without a device. With `isGeneral`, the code is correct for all their values. */
  getSpecialization(args: readonly unknown[], isGeneral: boolean): KernelSpecialization {
    return this.#selectVersion(this.#cache, this.#flattenArguments(args), { isGeneral });
  }

  /** Compiles and starts loading the kernel for `args`, and versions for all other values, so that no later launch waits. */
  preloadKernel(args: readonly unknown[]): void {
    this.planLaunch(args);
    for (const isLarge of [false, true]) this.planLaunch(args, { isGeneral: true, isLarge });
  }

  /** Checks `args`, compiles the kernel for them and starts loading it. */
  planLaunch(args: readonly unknown[], version?: VersionOverrides): LaunchPlan {
    const settings = this.#settings;
    const flattened = this.#flattenArguments(args);
    const device = flattened.device ?? this.#definition.getDefaultDevice();
    // A graph is launched without the host, which could not give each launch a trace buffer.
    const tracer = device.isCapturing ? undefined : tracing.tracer;
    const trace = tracer?.selectLevel(this.signature.name, device);
    let cache = trace ? this.#definition.getCache({ ...settings, trace }) : this.#cache;
    const beforeCompile = (): void => device.scheduler.stopwatch?.endInterval();
    let specialization = this.#selectVersion(cache, flattened, version, beforeCompile);
    if (canPause(specialization, device) && isInspectorOpen()) {
      cache = this.#definition.getCache({ ...settings, trace, hasBreakpoints: true });
      specialization = this.#selectVersion(cache, flattened, version, beforeCompile);
    }
    const { resident, traceSites } = specialization.manifest;
    if (resident && !device.backend.limits.cooperativeLaunch && !settings.blocks && !settings.residency) {
      this.#discoveryLauncher ??= new Launcher(this.#definition, { ...settings, residency: 'discover' });
      return this.#discoveryLauncher.planLaunch(args, version);
    }
    let loaded = bindToDevice(specialization, device);
    if (
      specialization.compiled.profile &&
      !loaded.requestLoad() &&
      cache.findGeneralSpecialization(flattened)
    ) {
      // If the general code is loaded, it need not wait for the device to become idle.
      const general = this.#selectVersion(cache, flattened, { ...version, isGeneral: true }, beforeCompile);
      if (bindToDevice(general, device).isLoaded) loaded = bindToDevice(general, device);
    }
    const stream = settings.stream ?? device.defaultStream;
    stream.assertNotDisposed();
    return {
      loaded,
      stream,
      bufferRing: getBufferRing(device, stream),
      settings,
      config: loaded.requestLoad() ? loaded.selectConfig(settings, flattened.values) : undefined,
      args: flattened.values,
      hasHostArrays: flattened.hasHostArrays,
      tracer: traceSites && tracer,
    };
  }

  #selectVersion(
    cache: SpecializationCache,
    args: FlattenedArguments,
    version: VersionOverrides | undefined,
    beforeCompile?: () => void,
  ): KernelSpecialization {
    const specialization = version?.isGeneral
      ? cache.getGeneralSpecialization(args, beforeCompile)
      : cache.getSpecialization(args, beforeCompile);
    const { manifest } = specialization;
    const isLarge =
      manifest.largeLaunch && (version?.isLarge ?? isLargeLaunch(manifest, this.#settings, args.values));
    return isLarge ? specialization.getLargeLaunchVersion(beforeCompile) : specialization;
  }

  #flattenArguments(args: readonly unknown[]): FlattenedArguments {
    return new FlattenedArguments(this.signature, args, this.#settings.device);
  }

  #planDeviceLaunch(args: readonly unknown[]): LaunchPlan {
    const plan = this.planLaunch(args);
    const { specialization } = plan.loaded;
    if (plan.hasHostArrays) {
      const name = specialization.getArrayName(
        listArrays(plan).findIndex((array) => ArrayBuffer.isView(array)),
      );
      throw new TypeError(
        `Argument ${name} of kernel ${specialization.manifest.name} must be a device array for enqueue. Use device.array(...), or run.`,
      );
    }
    return plan;
  }

  #enqueueWithNewPlan(args: readonly unknown[]): void {
    const plan = this.#planDeviceLaunch(args);
    const capture = findActiveCapture(plan.loaded.device);
    if (!capture) return void this.#queueAndCache(plan, args, false);
    if (this.#isStoppable) throw new Error('A kernel with a timeout or a signal cannot be recorded.');
    capture.addLaunch(plan, selectConfigNow(plan), listDeviceRegions(plan));
  }

  async #runWithHostArrays(plan: LaunchPlan): Promise<unknown> {
    const { device, specialization } = plan.loaded;
    const hostArrays = new HostArrays({
      device,
      stream: plan.stream,
      arrays: listArrays(plan),
      writes: specialization.writes,
      describeArray: (index) => `argument ${specialization.getArrayName(index)}`,
      findDeviceMerge: (elementBytes) => findDeviceMerge(device, elementBytes),
    });
    try {
      hostArrays.queueUploads();
      const launch = this.#queueLaunch(plan, plan.args, hostArrays.regions, true);
      hostArrays.queueDownloads();
      const result = await launch.waitForResult();
      await hostArrays.copyChangesBack();
      return result;
    } finally {
      hostArrays.dispose();
    }
  }

  #queueAndCache(plan: LaunchPlan, args: readonly unknown[], isAwaited: boolean): Launch {
    const launch = this.#queueLaunch(plan, plan.args, listDeviceRegions(plan), isAwaited);
    // The inspector may be opened before the next call.
    if (canPause(plan.loaded.specialization, plan.loaded.device)) return launch;
    // A cache is worth its cost once two consecutive calls have had the same configuration.
    this.#launchCache =
      plan.config === this.#previousConfig ? LaunchCache.tryCreateCache(plan, args) : undefined;
    this.#previousConfig = plan.config;
    return launch;
  }

  #queueLaunch(
    plan: LaunchPlan,
    args: readonly FlatArgument[],
    regions: readonly Region[],
    isAwaited: boolean,
  ): Launch {
    const { signal } = this.#settings;
    plan.stream.assertNotDisposed();
    if (signal?.aborted) throw createKernelError(plan.loaded.specialization, createSignalReason(signal));
    const launch = this.#isStoppable
      ? new StoppableLaunch(plan.loaded, regions, isAwaited)
      : new Launch(plan.loaded, regions, isAwaited);
    launch.queueOnStream(plan, args);
    return launch;
  }
}
