// Builds the fault for an address that is out of range or misaligned, naming its array where that is known.
import type { Instruction } from '../../ptx/syntax.js';
import { isAtomic } from '../analysis/instruction-kinds.js';
import { ThreadFault } from '../machine/fault.js';
import type { Launch } from '../machine/launch.js';
import { LOCAL_WINDOW, SEGMENT_SPAN, UNMAPPED, type Segment } from '../machine/memory.js';
import type { WarpState } from '../machine/sites.js';

export interface InvalidAccess {
  readonly instruction: Instruction;
  /** The index of the thread in its block. */
  readonly thread: number;
  /** `high` and `offset` are the two words of the generic address. */
  readonly high: number;
  readonly offset: number;
  readonly bytes: number;
}

/** Generated code calls this at every access, where a call is shorter to parse than an object literal. */
export function describeLaneAccess(
  warp: WarpState,
  lane: number,
  instruction: Instruction,
  high: number,
  offset: number,
  bytes: number,
): InvalidAccess {
  return { instruction, thread: warp.firstThread + lane, high, offset, bytes };
}

function describeAccess({ instruction, bytes }: InvalidAccess): string {
  const action = isAtomic(instruction)
    ? 'An atomic update'
    : instruction.opcode.name === 'st'
      ? 'A write'
      : 'A read';
  return `${action} of ${bytes} bytes`;
}

/** `access` is outside the array that spans the offsets `start` to `end` of its segment. Checks must be on. */
export function createRangeFault(
  { arrayNames }: Launch,
  access: InvalidAccess,
  start: number,
  end: number,
): ThreadFault {
  const { instruction, thread, high, offset, bytes } = access;
  const array = arrayNames!.findEnclosingArray(high, start).name;
  const index = Math.floor((offset - start) / bytes);
  const size =
    end === Infinity ? '' : `: ${array} has ${Math.floor((end - start) / bytes)} elements of that size`;
  const message = `${describeAccess(access)} at ${array}[${index}] is out of range${size}.`;
  return new ThreadFault('bounds', message, instruction, thread, { element: { array, index } });
}

/** `access` is misaligned or outside `segment`, which is `UNMAPPED` if the address is in no allocation. */
export function createAddressFault(launch: Launch, access: InvalidAccess, segment: Segment): ThreadFault {
  const { arrayNames, device } = launch;
  const { instruction, thread, high, offset, bytes } = access;
  const isMisaligned = offset % bytes !== 0;
  if (arrayNames && high !== LOCAL_WINDOW) {
    if (high === 0) {
      const message = `${describeAccess(access)} goes through a null pointer, to address ${offset}.`;
      return new ThreadFault('bounds', message, instruction, thread, {});
    }
    // A negative index gives an address near the end of the unused segment below its array.
    const nextSegment = device.memory.findSegment(high + 1);
    if (segment === UNMAPPED && nextSegment !== UNMAPPED && offset >= SEGMENT_SPAN / 2)
      return createRangeFault(
        launch,
        { ...access, high: high + 1, offset: offset - SEGMENT_SPAN },
        0,
        nextSegment.bytes,
      );
    if (segment === UNMAPPED) {
      const address = BigInt(high >>> 0) * BigInt(SEGMENT_SPAN) + BigInt(offset);
      const message = `${describeAccess(access)} at address 0x${address.toString(16)} is outside every allocation. The pointer may be uninitialized, or to ordinary host memory, which a kernel cannot access.`;
      return new ThreadFault('bounds', message, instruction, thread, {});
    }
    const { name, start } = arrayNames.findEnclosingArray(high, offset);
    if (!isMisaligned) return createRangeFault(launch, access, start, segment.bytes);
    const message = `${describeAccess(access)} at byte ${offset - start} of ${name} is misaligned: its address must be a multiple of ${bytes}.`;
    return new ThreadFault('bounds', message, instruction, thread, {});
  }
  const position = `at byte ${offset} of ${segment.bytes}`;
  let problem = isMisaligned ? `is misaligned ${position}` : `is out of range: ${bytes} bytes ${position}`;
  if (segment === UNMAPPED) problem = 'uses an address outside every allocation';
  return new ThreadFault('bounds', problem, instruction, thread);
}
