// CUDA events, whose handles are reused.
import type { BackendEvent } from '../abi/backend.js';
import type { Context } from './context.js';
import type { Handle } from './driver-api.js';
import { pollUntilComplete, type PolledEvent } from './poller.js';

const EVENT_DISABLE_TIMING = 2;

export class EventPool {
  readonly #context: Context;
  readonly #freeLists: Record<'timed' | 'untimed', Handle[]> = { timed: [], untimed: [] };
  #nextSequence = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  recordEvent(stream: Handle, isTimed: boolean): CudaEvent {
    const driver = this.#context.streamDriver;
    const freeList = this.#freeLists[isTimed ? 'timed' : 'untimed'];
    const handle =
      freeList.pop() ??
      this.#context.driver.callForResult('cuEventCreate', isTimed ? 0 : EVENT_DISABLE_TIMING);
    driver.checkStatus('cuEventRecord', driver.raw.cuEventRecord(handle, stream));
    return new CudaEvent(this.#context, handle, stream, this.#nextSequence++, freeList);
  }
}

export class CudaEvent implements BackendEvent, PolledEvent {
  readonly handle: Handle;
  readonly stream: Handle;
  readonly sequence: number;
  readonly #context: Context;
  readonly #freeList: Handle[];
  #isComplete = false;

  constructor(context: Context, handle: Handle, stream: Handle, sequence: number, freeList: Handle[]) {
    this.handle = handle;
    this.stream = stream;
    this.sequence = sequence;
    this.#context = context;
    this.#freeList = freeList;
  }

  isComplete(): boolean {
    return (this.#isComplete ||= this.#context.streamDriver.isComplete('cuEventQuery', this.handle));
  }

  waitForCompletion(): Promise<void> {
    const completion = pollUntilComplete(this);
    // The driver flushes a kernel's `printf` output only in a synchronizing call, which by then does not block.
    return this.#context.mayPrint
      ? completion.then(() => this.#context.driver.callFunction('cuEventSynchronize', this.handle))
      : completion;
  }

  getMillisecondsSince(start: BackendEvent): number {
    const milliseconds = new Float32Array(1);
    this.#context.driver.callFunction(
      'cuEventElapsedTime',
      milliseconds,
      (start as CudaEvent).handle,
      this.handle,
    );
    return milliseconds[0];
  }

  dispose(): void {
    this.#freeList.push(this.handle);
  }
}
