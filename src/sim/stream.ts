// A simulated stream: a queue of copies, fills and launches that run in order.
import type {
  Address,
  FaultObserver,
  BackendLaunchConfig,
  LoadedKernel,
  BackendEvent,
  BackendStream,
  Graph,
} from '../abi/backend.js';
import { SimulatedEvent } from './event.js';
import { SimulatedKernel } from './kernel.js';
import type { Device } from './machine/launch.js';
import { showProgress } from './progress.js';
import type { CooperativeScheduler, Task } from './scheduler/cooperative-scheduler.js';
import { GridScheduler } from './scheduler/grid-scheduler.js';

/** Copies and fills yield after this many bytes, which is a multiple of every element size. */
const CHUNK_BYTES = 2 ** 19;
/** Roughly an H100's memory bandwidth, and its latency to start an operation. */
const BYTES_PER_CYCLE = 1024;
const START_CYCLES = 2000;

/** A graph launch calls it again. It returns a task, unless it completes at once. */
type Command = () => Task | void;

class SimulatedGraph implements Graph {
  constructor(public commands: readonly Command[]) {}

  dispose(): void {
    this.commands = [];
  }
}

export class SimulatedStream implements BackendStream {
  #pending: Command[] = [];
  #isDraining = false;
  #captured: Command[] | undefined;
  readonly #device: Device;
  readonly #scheduler: CooperativeScheduler;

  constructor(device: Device, scheduler: CooperativeScheduler) {
    this.#device = device;
    this.#scheduler = scheduler;
  }

  allocateMemory(bytes: number): Address {
    return this.#device.memory.allocateSegment(bytes);
  }

  freeMemory(address: Address): void {
    const { memory } = this.#device;
    memory.releaseBudget(address);
    this.#enqueueCommand(() => memory.unmapSegment(address));
  }

  copyMemory(to: Address, from: Address, bytes: number): void {
    const destination = this.#device.memory.viewBytes(to, bytes);
    const source = this.#device.memory.viewBytes(from, bytes);
    this.#submitCommand(() =>
      this.#transferInChunks(bytes, (start, end) => destination.set(source.subarray(start, end), start)),
    );
  }

  fillMemory(address: Address, element: Uint8Array, count: number): void {
    const { buffer, byteOffset, length } = this.#device.memory.viewBytes(address, element.length * count);
    const destination = Buffer.from(buffer, byteOffset, length);
    const pattern = Uint8Array.from(element);
    this.#submitCommand(() =>
      this.#transferInChunks(length, (start, end) => destination.fill(pattern, start, end)),
    );
  }

  launchKernel(kernel: LoadedKernel, config: BackendLaunchConfig, observer: FaultObserver): void {
    if (!(kernel instanceof SimulatedKernel))
      throw new TypeError('The kernel was not loaded on the simulator.');
    const device = this.#device;
    const { pokeCount } = device;

    const residentBlocks = kernel.validateConfig(config);
    const parameters = new DataView(kernel.parameters.buffer.slice(0));
    this.#submitCommand(function* runKernel(): Task {
      device.clock.globalTime += START_CYCLES;
      const grid = new GridScheduler(device, kernel.program, config, parameters, observer, pokeCount);
      const stopProgress = showProgress(kernel.name, grid.launch);
      const fault = yield* grid.runLaunch(residentBlocks);
      stopProgress?.();
      if (fault) observer.fault ??= fault;
    });
  }

  recordEvent(): BackendEvent {
    const event = new SimulatedEvent();
    this.#enqueueCommand(() => event.recordCompletion(this.#device.clock.globalTime));
    return event;
  }

  waitForEvent(event: BackendEvent): void {
    if (!(event instanceof SimulatedEvent)) throw new TypeError('The event is not from the simulator.');
    this.#enqueueCommand(function* awaitEvent(): Task {
      if (!event.isComplete()) yield event;
    });
  }

  captureGraph(enqueue: () => void): Graph {
    const outer = this.#captured;
    const commands: Command[] = [];
    this.#captured = commands;
    try {
      enqueue();
    } finally {
      this.#captured = outer;
    }
    return new SimulatedGraph(commands);
  }

  launchGraph(graph: Graph): void {
    if (!(graph instanceof SimulatedGraph)) throw new TypeError('The graph is not from the simulator.');
    for (const command of graph.commands) this.#submitCommand(command);
  }

  /** The scheduler refers to a stream only while it has work, so there is nothing to release. */
  dispose(): void {}

  /** Enqueues `command`, or adds it to the graph that is being captured. */
  #submitCommand(command: Command): void {
    if (this.#captured) this.#captured.push(command);
    else this.#enqueueCommand(command);
  }

  #enqueueCommand(command: Command): void {
    this.#pending.push(command);
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#scheduler.startTask(this.#drainCommands());
  }

  *#drainCommands(): Task {
    while (this.#pending.length > 0) {
      // The batch is reversed, so that each command, and the memory that it holds, is released once it has run.
      const batch = this.#pending.reverse();
      this.#pending = [];
      for (let command = batch.pop(); command; command = batch.pop()) {
        this.#device.clock.recordProgress();
        const task = command();
        if (task) yield* task;
        yield;
      }
    }
    this.#isDraining = false;
  }

  *#transferInChunks(bytes: number, transferChunk: (start: number, end: number) => void): Task {
    this.#device.clock.globalTime += START_CYCLES + Math.ceil(bytes / BYTES_PER_CYCLE);
    for (let start = 0; start < bytes; start += CHUNK_BYTES) {
      transferChunk(start, Math.min(start + CHUNK_BYTES, bytes));
      this.#device.memory.hasChanged = true;
      this.#device.clock.recordProgress();
      yield;
    }
  }
}
