// The internal state of one device, behind the `Device` class that programs see.
import type { Backend, BackendStream } from '../../abi/backend.js';
import { Scheduler } from '../scheduling/scheduler.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { Allocator } from './allocator.js';
import { PinnedPool } from './pinned-pool.js';

export class DeviceState {
  readonly backend: Backend;
  readonly scheduler: Scheduler;
  readonly defaultStream: StreamState;
  /** Never waits for another stream or for the host. It captures graphs, and reads memory whose writers have retired. */
  readonly utilityStream: BackendStream;
  readonly allocator: Allocator;
  readonly pinnedPool: PinnedPool;
  /** `device.record` is running. */
  isCapturing = false;

  constructor(backend: Backend) {
    this.backend = backend;
    this.scheduler = new Scheduler(backend);
    this.defaultStream = this.scheduler.createStream(true);
    this.utilityStream = backend.createStream(true);
    this.allocator = new Allocator(backend, this.scheduler);
    this.pinnedPool = new PinnedPool(backend, this.scheduler);
  }

  /** Throws if `device.record` is running, naming `action` as the call that it cannot record. */
  assertNotCapturing(action: string): void {
    if (this.isCapturing) throw new Error(`${action} cannot be recorded. Only enqueue and fill can.`);
  }
}
