// The `sim` device: runs PTX on the CPU, behind the same interface as a GPU.
import { PtxError, type Address, type Backend, type EntryPoint } from '../abi/backend.js';
import { compileProgram } from './codegen/compile.js';
import { SimulatedKernel } from './kernel.js';
import { loadModule, type ModuleVariable } from './linker/loaded-module.js';
import { Clock } from './machine/clock.js';
import { DEFAULT_MODEL, GPU_MODELS, type GpuModel, type GpuName } from './machine/hardware.js';
import { DeviceHeap } from './machine/heap.js';
import type { Device } from './machine/launch.js';
import { Memory } from './machine/memory.js';
import { CooperativeScheduler } from './scheduler/cooperative-scheduler.js';
import { createSeededRandom } from './scheduler/random.js';
import { SimulatedStream } from './stream.js';

/** With a seed, the clocks of two multiprocessors differ by less than this many cycles. */
const MAX_CLOCK_OFFSET = 2 ** 24;

export interface SimulatorOptions {
  /** Varies the order in which blocks and warps run, and enables stale values. The same seed gives the same run. */
  readonly seed?: number;
  /** The maximum number of resident blocks of a launch. The default is what the GPU holds. */
  readonly residentBlocks?: number;
  /** The GPU whose limits apply. The default has those of sm_90, and also loads PTX for later targets. */
  readonly gpu?: GpuName;
}

export interface Simulator extends Backend {
  readonly model: GpuModel;
  /** The heap of `malloc` in device code. */
  readonly heap: Pick<DeviceHeap, 'capacityBytes' | 'usedBytes'>;
  loadKernel(ptx: string, entry: EntryPoint): SimulatedKernel;
  /** Returns the `.global` and `.const` variables of `ptx`. `module` is as in `EntryPoint`, and keeps them mapped. */
  listVariables(ptx: string, module: object): ModuleVariable[];
  /** Returns the name of the entry of `ptx` whose function pointer is `address`. `module` is as in `EntryPoint`. */
  findEntryName(ptx: string, module: object, address: number): string | undefined;
  /** Maps the caller's `buffer` as a new allocation, or in place of the one at `address`, and returns its address. */
  mapBuffer(buffer: ArrayBufferLike, address?: Address): Address;
  unmapBuffer(address: Address): void;
  /** Tells running launches that the host has written to a mapped buffer, which may end their waits. */
  notifyHostWrite(): void;
}

export function createSimulator({ seed, residentBlocks, gpu }: SimulatorOptions = {}): Simulator {
  if (seed !== undefined && !Number.isInteger(seed))
    throw new RangeError(`seed must be an integer, not ${seed}.`);
  if (residentBlocks !== undefined && !(Number.isInteger(residentBlocks) && residentBlocks > 0)) {
    throw new RangeError(`residentBlocks must be a positive integer, not ${residentBlocks}.`);
  }
  const model = gpu === undefined ? DEFAULT_MODEL : GPU_MODELS[gpu];
  const memory = new Memory();
  const getRandomInteger = createSeededRandom(seed);
  const device: Device = {
    model,
    memory,
    heap: new DeviceHeap(memory),
    clock: new Clock(),
    clockOffsets: Array.from({ length: model.limits.multiprocessors }, () =>
      getRandomInteger(MAX_CLOCK_OFFSET),
    ),
    getRandomInteger,
    isSeeded: seed !== undefined,
    activeLaunches: new Set(),
    pokeCount: 0,
  };
  const scheduler = new CooperativeScheduler(() => memory.releaseWeakSegments());

  return {
    kind: 'sim',
    name: 'Warpstep simulator',
    model,
    heap: device.heap,
    limits: model.limits,
    loadKernel(ptx, entry) {
      const module = loadModule(ptx, entry.module, memory);
      const { computeCapability } = module.syntax;
      if (gpu !== undefined && computeCapability > model.limits.computeCapability)
        throw new PtxError(`The PTX targets sm_${computeCapability}, and the simulated GPU is ${gpu}.`);
      const program = compileProgram(module, entry, device.isSeeded && !entry.ignoresSeed);
      return new SimulatedKernel(program, entry, model, residentBlocks ?? Infinity);
    },
    listVariables: (ptx, module) => loadModule(ptx, module, memory).listVariables(),
    findEntryName: (ptx, module, address) =>
      loadModule(ptx, module, memory)
        .syntax.entries.values()
        .find((entry) => entry.address === address)?.name,
    mapBuffer: (buffer, address) => memory.mapBuffer(buffer, address),
    unmapBuffer: (address) => memory.unmapSegment(address),
    notifyHostWrite() {
      memory.hasChanged = true;
    },
    canLoadWithoutBlocking: () => true,
    createStream: () => new SimulatedStream(device, scheduler),
    allocatePinnedMemory: (bytes) => memory.allocateWeakSegment(bytes),
    peekMemory: (address, bytes) => memory.viewBytes(address, bytes).slice().buffer,
    pokeWord(address, word) {
      memory.viewBytes(address, 4).set(new Uint8Array(Int32Array.of(word).buffer));
      memory.hasChanged = true;
      device.pokeCount++;
    },
  };
}
