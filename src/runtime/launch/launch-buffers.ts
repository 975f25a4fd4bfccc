// Gives each launch its zeroed control buffer and result buffer, as slices of chunks that are zeroed in bulk.
import { OutOfMemoryError, type Address, type PinnedMemory } from '../../abi/backend.js';
import { SCRATCH_ALIGNMENT } from '../../abi/launch-buffers.js';
import { alignUp } from '../../abi/scalars.js';
import type { LaunchConfig } from '../kernels/launch-config.js';
import type { DeviceState } from '../memory/device-state.js';
import type { DeferredStream } from '../scheduling/deferred-stream.js';
import type { Operation } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';

/** Enough for about a thousand launches. */
const CONTROL_CHUNK_BYTES = 128 * 1024;
const RESULT_CHUNK_BYTES = 64 * 1024;
const MAX_IDLE_CHUNKS = 4;
/** A larger control buffer is allocated for its launch alone, so that no idle chunk keeps that much memory. */
const MAX_CHUNKED_CONTROL_BYTES = 16 * 1024 * 1024;
export const ZERO_WORD = new Uint8Array(4);

/** It stores only small integers, which V8 does not box, since a thousand of these can be pending at a time. */
export class LaunchBuffers {
  readonly chunk: BufferChunk;
  readonly controlOffset: number;
  /** The offset of the result buffer in `chunk.view`. */
  readonly resultOffset: number;

  constructor(chunk: BufferChunk, controlOffset: number, resultOffset: number) {
    this.chunk = chunk;
    this.controlOffset = controlOffset;
    this.resultOffset = resultOffset;
  }

  get controlAddress(): Address {
    return this.chunk.controlAddress + this.controlOffset;
  }

  get resultAddress(): Address {
    return this.chunk.resultMemory.address + this.resultOffset;
  }

  /** Called when the launch retires. The result buffer stays readable. */
  releaseMemory(): void {}
}

/** The buffers of a launch with much scratch memory, of which only the result buffer is part of a chunk. */
class LargeLaunchBuffers extends LaunchBuffers {
  readonly #device: DeviceState;
  readonly #address: Address;

  constructor({ chunk, resultOffset }: LaunchBuffers, device: DeviceState, address: Address) {
    super(chunk, 0, resultOffset);
    this.#device = device;
    this.#address = address;
  }

  override get controlAddress(): Address {
    return this.#address;
  }

  override releaseMemory(): void {
    const { scheduler, utilityStream } = this.#device;
    scheduler.releaseResources(() => utilityStream.freeMemory(this.#address));
  }
}

/** Allocates `bytes` for the control buffers of launches on `commands`. */
function allocateControlMemory(
  { backend, utilityStream }: DeviceState,
  commands: DeferredStream,
  bytes: number,
): Address {
  try {
    // An abort flag can be written before its launch starts, so this must not be memory whose free is still queued.
    const address = utilityStream.allocateMemory(bytes);
    commands.waitForStream(utilityStream);
    return address;
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
    throw new OutOfMemoryError(
      `Out of device memory: a launch needs ${bytes} bytes of scratch memory on ${backend.name}. Each queued launch holds its own until it has completed.`,
    );
  }
}

export class BufferChunk {
  /** The last launch that has buffers in it. */
  lastLaunch: Operation | undefined;
  readonly controlAddress: Address;
  readonly resultMemory: PinnedMemory;
  readonly view: DataView;
  readonly #controlBytes: number;
  #controlUsed: number;
  #resultUsed = 0;

  /** Creates a chunk that can hold a launch with `config`, and queues its zeroing on `commands`. */
  constructor(device: DeviceState, commands: DeferredStream, { controlBytes, resultBytes }: LaunchConfig) {
    this.#controlUsed = this.#controlBytes = Math.max(
      CONTROL_CHUNK_BYTES,
      alignUp(controlBytes, SCRATCH_ALIGNMENT),
    );
    this.resultMemory = device.backend.allocatePinnedMemory(Math.max(RESULT_CHUNK_BYTES, resultBytes));
    this.view = new DataView(this.resultMemory.buffer);
    this.controlAddress = allocateControlMemory(device, commands, this.#controlBytes);
    this.resetBuffers(commands);
  }

  resetBuffers(commands: DeferredStream): void {
    commands.fillMemory(this.controlAddress, ZERO_WORD, this.#controlUsed / ZERO_WORD.length);
    new Uint8Array(this.resultMemory.buffer, 0, this.#resultUsed).fill(0);
    this.#controlUsed = this.#resultUsed = 0;
  }

  /** Whether it would have capacity for a launch with `config` after `resetBuffers`. */
  canHold({ controlBytes, resultBytes }: LaunchConfig): boolean {
    return controlBytes <= this.#controlBytes && resultBytes <= this.view.byteLength;
  }

  tryAllocateBuffers({ controlBytes, resultBytes }: LaunchConfig): LaunchBuffers | undefined {
    const [controlOffset, resultOffset] = [this.#controlUsed, this.#resultUsed];
    if (
      controlOffset + controlBytes > this.#controlBytes ||
      resultOffset + resultBytes > this.view.byteLength
    )
      return undefined;
    this.#controlUsed += (controlBytes + SCRATCH_ALIGNMENT - 1) & -SCRATCH_ALIGNMENT;
    this.#resultUsed += resultBytes;
    return new LaunchBuffers(this, controlOffset, resultOffset);
  }
}

/** The chunks of one stream. */
export class BufferRing {
  readonly #device: DeviceState;
  readonly #stream: StreamState;
  /** The one in use is last. */
  readonly #chunks: BufferChunk[] = [];

  constructor(device: DeviceState, stream: StreamState) {
    this.#device = device;
    this.#stream = stream;
  }

  /** Returns buffers for `launch`, which are valid until it retires. */
  allocateBuffers(launch: Operation, config: LaunchConfig): LaunchBuffers {
    if (config.controlBytes > MAX_CHUNKED_CONTROL_BYTES) return this.#allocateLargeBuffers(launch, config);
    const buffers =
      this.#chunks[this.#chunks.length - 1]?.tryAllocateBuffers(config) ??
      this.#advanceChunk(config).tryAllocateBuffers(config)!;
    buffers.chunk.lastLaunch = launch;
    return buffers;
  }

  #allocateLargeBuffers(launch: Operation, config: LaunchConfig): LaunchBuffers {
    this.#retireCompletedLaunches();
    const { commands } = this.#stream;
    const address = allocateControlMemory(this.#device, commands, config.controlBytes);
    commands.fillMemory(address, ZERO_WORD, config.zeroedControlBytes / ZERO_WORD.length);
    const resultBuffer = this.allocateBuffers(launch, { ...config, controlBytes: 0 });
    return new LargeLaunchBuffers(resultBuffer, this.#device, address);
  }

  #retireCompletedLaunches(): void {
    const lastLaunch = this.#chunks.at(-1)?.lastLaunch;
    if (lastLaunch) this.#stream.addCheckpoint(lastLaunch);
    this.#stream.retireCompletedOperations();
  }

  #advanceChunk(config: LaunchConfig): BufferChunk {
    const { commands } = this.#stream;
    this.#retireCompletedLaunches();
    const idle = this.#chunks.filter((chunk) => chunk.lastLaunch?.isRetired !== false);
    const reused = idle.find((chunk) => chunk.canHold(config));
    for (const chunk of idle.filter((each, index) => each === reused || index > MAX_IDLE_CHUNKS)) {
      this.#chunks.splice(this.#chunks.indexOf(chunk), 1);
      commands.ownedAddresses.delete(chunk.controlAddress);
      if (chunk !== reused) commands.freeMemory(chunk.controlAddress);
    }
    reused?.resetBuffers(commands);
    const next = reused ?? new BufferChunk(this.#device, commands, config);
    this.#chunks.push(next);
    commands.ownedAddresses.add(next.controlAddress);
    return next;
  }
}

const rings = new WeakMap<StreamState, BufferRing>();

export function getBufferRing(device: DeviceState, stream: StreamState): BufferRing {
  return rings.getOrInsertComputed(stream, () => new BufferRing(device, stream));
}
