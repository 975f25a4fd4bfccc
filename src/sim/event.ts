// An event in a simulated stream, with the virtual time at which it completed.
import type { BackendEvent } from '../abi/backend.js';
import { CYCLES_PER_NANOSECOND } from './machine/hardware.js';

export class SimulatedEvent implements BackendEvent {
  #cycles: number | undefined;
  readonly #listeners: (() => void)[] = [];

  recordCompletion(cycles: number): void {
    this.#cycles = cycles;
    for (const listener of this.#listeners.splice(0)) listener();
  }

  isComplete(): boolean {
    return this.#cycles !== undefined;
  }

  /** Calls `listener` once the event is complete, which may be at once. */
  addListener(listener: () => void): void {
    if (this.isComplete()) listener();
    else this.#listeners.push(listener);
  }

  waitForCompletion(): Promise<void> {
    return new Promise((resolve) => this.addListener(resolve));
  }

  getMillisecondsSince(start: BackendEvent): number {
    if (!(start instanceof SimulatedEvent) || start.#cycles === undefined || this.#cycles === undefined) {
      throw new Error('Both events must be completed events of the simulator.');
    }
    return (this.#cycles - start.#cycles) / CYCLES_PER_NANOSECOND / 1e6;
  }

  /** An event holds nothing that the garbage collector does not free. */
  dispose(): void {}
}
