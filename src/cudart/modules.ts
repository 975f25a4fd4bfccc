// The kernels and variables that a program registers. A fat binary is read only when one of them is first used.
import { PtxError } from '../abi/backend.js';
import { alignUp } from '../abi/scalars.js';
import {
  demangleName,
  demangleVariableName,
  parseParameter,
  PtxOutline,
  type OutlinedEntry,
  type Simulator,
} from '../internal.js';
import type { Context } from './context.js';
import { CudaError, UnsupportedError } from './errors.js';
import { formatPosition } from './host/call-site.js';
import { readFatBinary, type PtxImage } from './host/fat-binary.js';
import type { Allocation } from './memory/allocation.js';
import { DEFAULT_SHARED_BYTES } from './glue/device-properties.js';
import { linkPtx } from './ptx-linker.js';
import { DEVICE_FUNCTIONS } from './work/device-runtime.js';

type SimulatedKernel = ReturnType<Simulator['loadKernel']>;

/** Identifies libcudadevrt, which `-rdc` links in and `DeviceRuntime` replaces. */
const DEVICE_RUNTIME_DEFINITION = /\.visible \.func.*__cudaCDP2GetParameterBufferV2/;

/** The PTX of one fat binary, loaded on the simulator. */
class Module {
  readonly outline: PtxOutline;
  readonly variables = new Map<string, Allocation>();
  readonly #context: Context;
  readonly #functions = new Map<string, DeviceFunction>();

  constructor(
    context: Context,
    readonly ptx: string,
    readonly target: number,
  ) {
    const { simulator, memory } = (this.#context = context);
    this.outline = new PtxOutline(ptx, 'the PTX');
    for (const { name, address, buffer, bytes } of simulator.listVariables(ptx, this))
      this.variables.set(
        name,
        memory.addVariable(demangleVariableName(name), address, Buffer.from(buffer, 0, bytes)),
      );
  }

  getFunction(entryName: string): DeviceFunction {
    return this.#functions.getOrInsertComputed(
      entryName,
      () => new DeviceFunction(this.#context, this, this.outline.getEntry(entryName)),
    );
  }

  /** Returns the kernel that has `address` in this module's device code. */
  getFunctionAt(address: number): DeviceFunction {
    const entryName = this.#context.simulator.findEntryName(this.ptx, this, address);
    if (entryName === undefined)
      throw new CudaError(
        'cudaErrorInvalidDeviceFunction',
        'The function is not a __global__ function.',
        'failed-launch',
      );
    return this.getFunction(entryName);
  }
}

export class DeviceFunction {
  /** The C++ name, without template arguments. */
  readonly name: string;
  readonly parameters: { readonly offset: number; readonly bytes: number }[] = [];
  readonly parameterBytes: number;
  /** What `cudaFuncSetAttribute` has allowed. */
  dynamicSharedLimit: number | undefined;
  launchCount = 0;
  readonly #context: Context;
  readonly #kernels = new Map<boolean, SimulatedKernel>();

  constructor(
    context: Context,
    readonly module: Module,
    readonly entry: OutlinedEntry,
  ) {
    this.#context = context;
    this.name = demangleName(entry.name);
    let end = 0;
    for (const text of entry.parameters) {
      const parameter = parseParameter(text);
      if (!parameter) throw new UnsupportedError(`Kernel ${this.name} has the parameter "${text}".`);
      this.parameters.push({ offset: (end = alignUp(end, parameter.alignment)), bytes: parameter.bytes });
      end += parameter.bytes;
    }
    this.parameterBytes = end;
  }

  /** Whether the next launch runs with checks. */
  get isChecked(): boolean {
    const { kernelFilters, launchLimit = Infinity } = this.#context.settings;
    const isSelected =
      kernelFilters?.some((filter) => this.name.includes(filter) || this.entry.name === filter) ?? true;
    return isSelected && this.launchCount < launchLimit;
  }

  get maxDynamicSharedBytes(): number {
    return this.dynamicSharedLimit ?? DEFAULT_SHARED_BYTES - this.getKernel().staticSharedBytes;
  }

  getKernel(isChecked = this.isChecked): SimulatedKernel {
    const { module, parameterBytes } = this;
    return this.#kernels.getOrInsertComputed(isChecked, () =>
      explainPtxError(`kernel ${this.name}`, () =>
        this.#context.simulator.loadKernel(module.ptx, {
          name: this.entry.name,
          parameterOffsets: this.parameters.map(({ offset }) => offset),
          parameterBytes,
          module,
          isExternal: true,
          hostFunctions: DEVICE_FUNCTIONS,
          ignoresSeed: !isChecked,
          checked: isChecked ? { parameters: [], dynamicShared: [] } : undefined,
        }),
      ),
    );
  }
}

function explainPtxError<Result>(subject: string, load: () => Result): Result {
  try {
    return load();
  } catch (error) {
    if (!(error instanceof PtxError)) throw error;
    const position = error.position ? ` (${formatPosition(error.position)})` : '';
    throw new UnsupportedError(`The simulator cannot load ${subject}${position}: ${error.message}`);
  }
}

/** A registered kernel or variable. */
interface Registration {
  /** The address of the fat binary's wrapper. */
  readonly handle: number;
  readonly nameAddress: number;
}

export class ModuleRegistry {
  /** By the address of the host's stub or shadow variable. */
  readonly registrations = new Map<number, Registration>();
  /** By the address of the pointer through which the host accesses the variable. */
  readonly managedVariables = new Map<number, Registration>();
  readonly #context: Context;
  readonly #modules = new Map<number, Promise<Module | undefined>>();
  readonly #functions = new Map<number, Promise<DeviceFunction>>();

  constructor(context: Context) {
    this.#context = context;
  }

  getFunction(stubAddress: number): Promise<DeviceFunction> {
    const registration = this.registrations.get(stubAddress);
    if (!registration)
      throw new CudaError('cudaErrorInvalidDeviceFunction', 'The function is not a __global__ function.');
    return this.#functions.getOrInsertComputed(stubAddress, async () => {
      const name = await this.#context.host.serviceThread.readString(registration.nameAddress);
      const module = await this.loadModule(registration.handle);
      if (module?.outline.entries.has(name)) return module.getFunction(name);
      throw new UnsupportedError(
        `The program has no PTX for kernel ${demangleName(name)}. Build it with -arch=compute_90 or -arch=sm_90, and without -dlto.`,
      );
    });
  }

  async getVariable(symbolAddress: number): Promise<Allocation> {
    const registration = this.registrations.get(symbolAddress);
    const variable = registration
      ? await this.#findVariable(await this.loadModule(registration.handle), registration)
      : this.#context.memory.findPointer(symbolAddress)?.allocation;
    if (variable && typeof variable.origin === 'string') return variable;
    throw new CudaError(
      'cudaErrorInvalidSymbol',
      'The symbol is not a __device__ or __constant__ variable.',
      'invalid-pointer',
    );
  }

  /** Returns the module of the fat binary `handle` if it has PTX, and points the host at its managed variables. */
  loadModule(handle: number): Promise<Module | undefined> {
    const { host, memory } = this.#context;
    return this.#modules.getOrInsertComputed(handle, async () => {
      const module = this.#createModule(await readFatBinary(host.serviceThread, handle));
      for (const [pointer, registration] of this.managedVariables) {
        const variable = registration.handle === handle && (await this.#findVariable(module, registration));
        if (!variable) continue;
        await memory.shareVariable(variable, host.serviceThread);
        host.serviceThread.writeBytes(pointer, BigUint64Array.of(BigInt(variable.address)));
        await host.flushWrites(pointer);
      }
      return module;
    });
  }

  /** Forgets the fat binary `handle`, whose address another library may reuse. */
  unloadModule(handle: number): void {
    this.#modules.delete(handle);
    for (const registrations of [this.registrations, this.managedVariables]) {
      for (const [address, registration] of registrations) {
        if (registration.handle !== handle) continue;
        registrations.delete(address);
        this.#functions.delete(address);
      }
    }
  }

  /** Makes the next use of each module load it again, with its variables' initial values. */
  resetModules(): void {
    this.#modules.clear();
    this.#functions.clear();
  }

  async #findVariable(
    module: Module | undefined,
    { nameAddress }: Registration,
  ): Promise<Allocation | undefined> {
    const name = await this.#context.host.serviceThread.readString(nameAddress);
    return module?.variables.get(name);
  }

  /** Links the newest PTX of each of `objects` that the device can run, or else its oldest. */
  #createModule(objects: readonly (readonly PtxImage[])[]): Module | undefined {
    const { simulator, settings } = this.#context;
    const { computeCapability } = simulator.limits;
    const images = objects
      .map((each) => each.toSorted((first, second) => first.target - second.target))
      .flatMap((sorted) => sorted.findLast(({ target }) => target <= computeCapability) ?? sorted.slice(0, 1))
      .map(({ target, getText }) => ({ target, text: getText() }))
      .filter(({ text }) => !DEVICE_RUNTIME_DEFINITION.test(text));
    if (images.length === 0) return undefined;
    const target = Math.max(...images.map((image) => image.target));
    // Without `--gpu`, the simulator accepts PTX for a later target.
    if (settings.gpu && target > computeCapability) {
      const problem = `The program's PTX is for sm_${target}, and the simulated GPU is ${settings.gpu}.`;
      throw new CudaError('cudaErrorNoKernelImageForDevice', problem, 'failed-launch');
    }
    return explainPtxError(
      'its PTX',
      () => new Module(this.#context, linkPtx(images.map(({ text }) => text)), target),
    );
  }
}
