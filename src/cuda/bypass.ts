// Small synchronous copies that bypass all queued work. The driver maps streams onto a few hardware queues, so with
// eight or more busy streams, even a copy on an unused stream can wait behind a kernel. A second context has queues of
// its own, but takes 0.2 s and 0.5 GB to create, so it is created only once a copy has been seen to wait.
import type { Address, PinnedMemory } from '../abi/backend.js';
import { spinUntil } from '../abi/spin.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';
import type { Driver } from './driver.js';
import { STREAM_NON_BLOCKING } from './stream-pool.js';
import type { CudaStream } from './stream.js';

/** A copy that waits for nothing takes some microseconds, and one behind another large copy a few milliseconds. */
const COPY_TIMEOUT_MS = 20;
const MAILBOX_BYTES = 4096;
const WORD_BYTES = 4;

export class Bypass {
  readonly #context: Context;
  readonly #stream: CudaStream;
  /** Two mailboxes, since a copy that timed out on `#stream` still writes to the first one later. */
  readonly #mailboxes: PinnedMemory;
  readonly #probeTarget: Address;
  #secondContext: { handle: Handle; stream: Handle } | undefined;

  constructor(context: Context, stream: CudaStream, allocatePinned: (bytes: number) => PinnedMemory) {
    this.#context = context;
    this.#stream = stream;
    this.#mailboxes = allocatePinned(2 * MAILBOX_BYTES);
    this.#probeTarget = stream.allocateMemory(WORD_BYTES);
  }

  readBytes(address: Address, bytes: number): ArrayBuffer {
    const { buffer, address: mailbox } = this.#mailboxes;
    // A read that ran late could hit freed memory, so a harmless one first shows that the queue is free. It must have the
    // same direction, since a copy to the device can pass while copies to the host wait.
    const isQueueFree = this.#tryCopy(mailbox, this.#probeTarget, WORD_BYTES);
    if (isQueueFree && this.#tryCopy(mailbox, address, bytes)) return buffer.slice(0, bytes);
    this.#copyInSecondContext(mailbox + MAILBOX_BYTES, address, bytes);
    return buffer.slice(MAILBOX_BYTES, MAILBOX_BYTES + bytes);
  }

  writeWord(address: Address, word: number): void {
    const source = this.#mailboxes.address + MAILBOX_BYTES;
    new DataView(this.#mailboxes.buffer).setUint32(MAILBOX_BYTES, word, true);
    // A write that arrived late could hit reused memory, so a harmless write first shows that the queue is free.
    if (!this.#tryCopy(this.#probeTarget, source, WORD_BYTES))
      return this.#copyInSecondContext(address, source, WORD_BYTES);
    this.#stream.copyMemory(address, source, WORD_BYTES);
    this.#context.driver.callFunction('cuStreamSynchronize', this.#stream.handle);
  }

  #tryCopy(to: Address, from: Address, bytes: number): boolean {
    const { driver } = this.#context;
    const isStreamIdle = (): boolean => driver.isComplete('cuStreamQuery', this.#stream.handle);
    if (!spinUntil(isStreamIdle, this.#secondContext ? 0 : COPY_TIMEOUT_MS)) return false;
    this.#stream.copyMemory(to, from, bytes);
    return spinUntil(isStreamIdle, COPY_TIMEOUT_MS);
  }

  #copyInSecondContext(to: Address, from: Address, bytes: number): void {
    const driver = this.#context.streamDriver;
    const { handle, stream } = (this.#secondContext ??= this.#createSecondContext(driver));
    driver.callInContext(handle, () => {
      driver.callFunction('cuMemcpyAsync', to, from, bytes, stream);
      driver.callFunction('cuStreamSynchronize', stream);
    });
  }

  #createSecondContext(driver: Driver): { handle: Handle; stream: Handle } {
    try {
      const handle = driver.createContext(this.#context.device);
      this.#context.workerResources?.setHandle('bypassContext', handle);
      return {
        handle,
        stream: driver.callInContext(handle, () =>
          driver.callForResult('cuStreamCreate', STREAM_NON_BLOCKING),
        ),
      };
    } catch (cause) {
      if (cause === driver.stickyError) throw cause;
      throw new Error(
        'Every hardware queue of the GPU is waiting for a kernel, and a second CUDA context could not be created to bypass them. Use fewer than eight streams.',
        { cause },
      );
    }
  }
}
