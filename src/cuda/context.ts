// One GPU's context: makes it current for each call, and defers the calls that would block behind running kernels.
import { isMainThread } from 'node:worker_threads';
import { spinUntil } from '../abi/spin.js';
import type { Handle } from './driver-api.js';
import type { Driver } from './driver.js';
import type { SharedSet } from './shared-set.js';
import { WorkerResources } from './worker-resources.js';

const IDLE_RETRY_MS = 100;
/** Long enough for the small copies and kernels that a program has usually just queued. */
const IDLE_TIMEOUT_MS = 0.2;

/** Returns `target`, which is `driver` or its `raw` table, with functions that each run with `context` current. */
function bindFunctions<T extends object>(target: T, driver: Driver, context: Handle): T {
  return new Proxy(target, {
    get(_, key): unknown {
      if (key === 'raw') return bindFunctions(driver.raw, driver, context);
      const member: unknown = Reflect.get(target, key);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => driver.callInContext(context, () => Reflect.apply(member, target, args));
    },
  });
}

export class Context {
  readonly device: number;
  /** A module that calls `printf` has been loaded. */
  mayPrint = false;
  readonly streams: Set<Handle> | SharedSet;
  /** Undefined on the main thread. */
  readonly workerResources: WorkerResources | undefined;
  readonly handle: Handle;
  /** The driver, whose methods make this context current for the duration of each call. */
  readonly driver: Driver;
  /** The driver without that, for the frequent functions that take their context from a stream or an event. */
  readonly streamDriver: Driver;
  readonly #idleCallbacks: ((driver: Driver) => void)[] = [];

  /** A worker has its own context, or its module loads would wait for, and block, the kernels of other threads. */
  constructor(driver: Driver, device: number) {
    this.device = device;
    this.handle = isMainThread
      ? driver.callForResult('cuDevicePrimaryCtxRetain', device)
      : driver.createContext(device);
    this.driver = bindFunctions(driver, driver, this.handle);
    this.streamDriver = driver;
    this.workerResources = isMainThread ? undefined : new WorkerResources(this.handle);
    this.streams = this.workerResources?.streams ?? new Set();
  }

  get isIdle(): boolean {
    return this.streamDriver.areStreamsIdle(this.streams);
  }

  /** Returns whether the context became idle within `timeoutMs`. */
  spinUntilIdle(timeoutMs = IDLE_TIMEOUT_MS): boolean {
    return spinUntil(() => this.isIdle, timeoutMs);
  }

  /** Calls `release` once no work is queued. Freeing pinned memory or a module blocks until every kernel has ended. */
  releaseWhenIdle(release: (driver: Driver) => void): void {
    if (this.#idleCallbacks.push(release) === 1) this.#runCallbacksIfIdle();
  }

  #runCallbacksIfIdle(): void {
    if (!this.isIdle) return void setTimeout(() => this.#runCallbacksIfIdle(), IDLE_RETRY_MS).unref();
    for (const release of this.#idleCallbacks.splice(0)) release(this.driver);
  }
}
