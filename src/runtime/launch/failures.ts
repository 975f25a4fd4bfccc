// Creates the `KernelError` of a launch: from its status record, from a simulator fault, or from an abort.
import { readFileSync, statSync } from 'node:fs';
import { inspect } from 'node:util';
import type { DeviceFault, FaultObserver, ThreadAction, ThreadLocation } from '../../abi/backend.js';
import type { SourcePosition } from '../../abi/device-function.js';
import { CONTROL_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import { KernelError, type Access, type Failure } from '../../abi/errors.js';
import { EXTERNAL_PTX_FILE, type KernelSpecialization } from '../kernels/specialization.js';
import { createFindingRecord, isUnderCheck, logFinding } from '../process/check-log.js';
import type { AbortReason } from '../process/hooks.js';
import type { LaunchBuffers } from './launch-buffers.js';
import { decodeValue, hasReportedFailure, viewStatusRecord } from './results.js';

type FailureParts = Pick<Failure, 'kind' | 'message'> &
  Partial<Failure> & { cause?: unknown; staleLoads?: readonly Access[] };

/** Unless `parts` gives a location, the error points at the kernel itself. */
export function createKernelError(
  specialization: KernelSpecialization,
  { cause, staleLoads = [], ...parts }: FailureParts,
): KernelError {
  const { calls = [specialization.signature.position], values = {} } = parts;
  const failure = {
    kernel: specialization.manifest.name,
    block: 0,
    thread: 0,
    failedThreads: 1,
    details: [
      ...Object.entries(values).map(([text, value]) => `${text} = ${inspect(value)}`),
      ...staleLoads.map(formatAccess),
    ],
    text: specialization.compiled.sources.get(calls[0].file),
    ...parts,
    calls,
    values,
  };
  return new KernelError(failure, cause === undefined ? undefined : { cause });
}

function resolvePosition(
  specialization: KernelSpecialization,
  { position, ptxLine }: ThreadLocation,
): SourcePosition {
  if (specialization.isExternal) return position ?? { file: EXTERNAL_PTX_FILE, line: ptxLine, column: 1 };
  return position ? { ...position, file: decodeURI(position.file) } : specialization.signature.position;
}

/** Returns the text of `file` if it exists. External PTX names its sources, which may be on another machine. */
export function readSourceIfPresent(file: string): string | undefined {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : undefined;
}

function locateActions(
  actions: readonly ThreadAction[] | undefined,
  locateThread: (location: ThreadLocation) => SourcePosition,
): Access[] {
  return (actions ?? []).map((each) => {
    const { file, line, column } = locateThread(each);
    return { file, line, column, block: each.block, thread: each.thread, action: each.action };
  });
}

function formatAccess({ block, thread, file, line, column, action }: Access): string {
  return `block ${block}, thread ${thread} at ${file}:${line}:${column}: ${action}`;
}

/** Describes the simulator's `fault` in `kernel`. `locateThread` gives source positions, and `readSource` their files. */
export function describeFault(
  fault: DeviceFault,
  kernel: string,
  locateThread: (location: ThreadLocation) => SourcePosition,
  readSource: (file: string) => string | undefined,
): Failure {
  const { kind, message, block, thread, element } = fault;
  const position = locateThread(fault);
  const accesses = locateActions(fault.accesses, locateThread);
  return {
    kind,
    kernel,
    message,
    block,
    thread,
    failedThreads: 1,
    calls: [{ ...position, function: kernel }],
    text: readSource(position.file),
    values: { ...element },
    accesses,
    details: [...accesses, ...locateActions(fault.staleLoads, locateThread)].map(formatAccess),
  };
}

function describeLaunchFault(specialization: KernelSpecialization, fault: DeviceFault): Failure {
  return describeFault(
    fault,
    specialization.manifest.name,
    (location) => resolvePosition(specialization, location),
    (file) => specialization.compiled.sources.get(file) ?? readSourceIfPresent(file),
  );
}

/** Under `warpstep check`, returns the `reportFinding` of a launch. A fatal finding is logged as its `KernelError`. */
export function createFindingSink(specialization: KernelSpecialization): FaultObserver['reportFinding'] {
  if (!isUnderCheck) return undefined;
  return (finding) => {
    if (!finding.isFatal)
      logFinding(createFindingRecord(finding, describeLaunchFault(specialization, finding)));
  };
}

/** Returns the simulator's fault in `observer`, or else the failure in `buffers`. A stopped thread fails for `abortReason`. */
export function readFailure(
  specialization: KernelSpecialization,
  buffers: LaunchBuffers,
  observer: FaultObserver,
  abortReason?: AbortReason,
): KernelError | undefined {
  const { fault } = observer;
  if (fault) return new KernelError(describeLaunchFault(specialization, fault));
  if (!hasReportedFailure(buffers)) return undefined;
  const record = viewStatusRecord(specialization.manifest, buffers);
  const readWord = (offset: number): number => record.getUint32(offset, true);
  const { kind, message, values, calls, positionSlot } =
    specialization.manifest.sites[readWord(CONTROL_BUFFER.site)];
  const location = { block: readWord(CONTROL_BUFFER.block), thread: readWord(CONTROL_BUFFER.thread), calls };
  if (positionSlot !== undefined) {
    const [position, gridSize, blockSize] = [0, 1, 2].map((index) =>
      readWord(CONTROL_BUFFER.values + (positionSlot + index) * SLOT_BYTES),
    );
    location.block = Math.floor((position % gridSize) / blockSize);
    location.thread = position % blockSize;
  }
  if (kind === 'stopped') return createKernelError(specialization, { ...location, ...abortReason! });
  return createKernelError(specialization, {
    ...location,
    kind,
    message: String(decodeValue(message, record, CONTROL_BUFFER.values)),
    values: Object.fromEntries(
      values.map(([text, layout]) => [text, decodeValue(layout, record, CONTROL_BUFFER.values)]),
    ),
    staleLoads: locateActions(observer.listStaleLoads?.(location.block, location.thread), (load) =>
      resolvePosition(specialization, load),
    ),
    // The count is final only once every thread has exited.
    failedThreads: Math.max(1, readWord(CONTROL_BUFFER.failures)),
  });
}
