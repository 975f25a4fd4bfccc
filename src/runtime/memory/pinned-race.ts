// On the simulator, detects a pinned array that changes between a `write` and the copy that it queued.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { CallSiteObject } from 'node:util';
import type { Address } from '../../abi/backend.js';
import { KernelError } from '../../abi/errors.js';
import type { TypedArray } from '../../abi/scalars.js';
import { getRegionAddress, Overwrite, type Region } from '../scheduling/operation.js';
import type { StreamState } from '../scheduling/stream-state.js';
import { areBytesEqual, viewBytes } from './bytes.js';
import type { DeviceState } from './device-state.js';

function createRaceError(
  index: number,
  { scriptName, lineNumber, columnNumber }: CallSiteObject,
): KernelError {
  const isFileUrl = scriptName.startsWith('file:');
  const file = isFileUrl ? fileURLToPath(scriptName) : scriptName;
  return new KernelError({
    kind: 'race',
    kernel: 'write',
    message:
      'A pinned array changed while its write was queued, so the device copied the later values. ' +
      'Await a sync before changing it, or write an ordinary typed array, which is copied at the call.',
    block: 0,
    thread: 0,
    failedThreads: 0,
    values: { index },
    details: [`index = ${index}`],
    calls: [{ function: 'write', file, line: lineNumber, column: columnNumber }],
    text: isFileUrl ? readFileSync(file, 'utf8') : undefined,
  });
}

/** Queues the copy from the pinned `source` at `address`, and fails it, naming `callSite`, if it saw other bytes. */
export function uploadPinnedWithRaceCheck(
  device: DeviceState,
  stream: StreamState,
  region: Region,
  source: TypedArray,
  address: Address,
  callSite: CallSiteObject,
): void {
  const expected = viewBytes(source).slice();
  const copied = device.backend.allocatePinnedMemory(expected.length);
  const operation = new Overwrite(region, () => {
    const actual = new Uint8Array(copied.buffer);
    if (areBytesEqual(actual, expected)) return;
    const offset = actual.findIndex((byte, index) => byte !== expected[index]);
    operation.error = createRaceError(Math.floor(offset / source.BYTES_PER_ELEMENT), callSite);
  });
  stream.beginOperation(operation);
  stream.commands.copyMemory(getRegionAddress(region), address, expected.length);
  stream.commands.copyMemory(copied.address, getRegionAddress(region), expected.length);
}
