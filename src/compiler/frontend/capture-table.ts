// Records what a kernel has captured from the host.
import type { AbstractValue } from './values/abstract-values.js';
import type { DeviceClass } from './values/classes.js';

export class CaptureTable {
  /** Predicates that test whether a captured value is unchanged, by the object that has it and its key. */
  readonly guards = new Map<object, Map<string, () => boolean>>();
  /** The first value that each host getter returned, by object and key. */
  readonly hostReads = new Map<object, Map<string, unknown>>();
  /** The abstract values of captured tables and library storage. */
  readonly importedValues = new Map<object, AbstractValue>();
  /** The records that represent captured objects at joins. */
  readonly records = new Map<object, AbstractValue>();
  /** The class that declares each private key that the kernel has used. */
  readonly privateKeyOwners = new Map<string, DeviceClass>();

  addGuard(owner: object, key: string, isUnchanged: () => boolean): void {
    this.guards.getOrInsertComputed(owner, () => new Map()).set(key, isUnchanged);
  }
}
