// Finds conflicting accesses by two operations that no stream, event or host wait orders.
import type { SourcePosition } from '../../abi/device-function.js';
import type { Allocation } from '../memory/allocation.js';
import type { ProgramReporter } from '../reporter.js';
import { describeWork, type Executor, type Operation, type WorkOrigin } from './executor.js';
import { happensBefore, type Epoch } from './ordering.js';

/** A new access replaces an equal one among this many of the latest, which bounds the history of a repeated launch. */
const REPLACEMENT_WINDOW = 32;
const MAX_FLAG_BYTES = 8;
/** Calls that programs often take for synchronous. */
const BLOCKING_CALL = /^cudaMem(?:cpy|set)(?!.*Async)/;

export interface ByteRange {
  /** The offset in the allocation. */
  readonly start: number;
  readonly end: number;
  /** The instruction that accessed it, for a kernel. */
  readonly position?: SourcePosition | undefined;
}

/** The accesses of one kind that an operation made to one allocation. */
export interface AccessSet {
  readonly allocation: Allocation;
  readonly isWrite: boolean;
  readonly isAtomic: boolean;
  /** In the order of their starts. */
  readonly ranges: readonly ByteRange[];
}

/** As a `ByteRange`, it spans all its `ranges`. */
interface RecordedSet extends AccessSet, ByteRange {
  readonly epoch: Epoch;
  readonly work: WorkOrigin;
  /** The operation's atomic accesses, to any allocation. */
  readonly atomicSets: readonly AccessSet[];
}

/** Yields ranges of `first` and `second` that overlap. If any two do, it yields at least one pair. */
function* findOverlaps(
  first: readonly ByteRange[],
  second: readonly ByteRange[],
): Generator<[ByteRange, ByteRange]> {
  for (let i = 0, j = 0; i < first.length && j < second.length;) {
    if (first[i].start < second[j].end && second[j].start < first[i].end) yield [first[i], second[j]];
    if (first[i].end <= second[j].end) i++;
    else j++;
  }
}

/** Whether `reader` may poll a flag that `writer` sets, which is how a host signals a running kernel. */
function isPolledByKernel(reader: RecordedSet, writer: RecordedSet): boolean {
  const isOneWord = writer.ranges.length === 1 && writer.end - writer.start <= MAX_FLAG_BYTES;
  return reader.isAtomic && !reader.isWrite && writer.work.kernelName === undefined && isOneWord;
}

function areConflicting(first: RecordedSet, second: RecordedSet): boolean {
  if (first.end <= second.start || second.end <= first.start) return false;
  if (isPolledByKernel(first, second) || isPolledByKernel(second, first)) return false;
  return (first.isWrite || second.isWrite) && !(first.isAtomic && second.isAtomic);
}

function areEqual(first: AccessSet, second: AccessSet): boolean {
  return (
    first.isWrite === second.isWrite &&
    first.isAtomic === second.isAtomic &&
    first.ranges.length === second.ranges.length &&
    first.ranges.every(
      ({ start, end }, index) => start === second.ranges[index].start && end === second.ranges[index].end,
    )
  );
}

/** Whether two launches could release and acquire through a location that both access atomically. */
function shareAtomicLocation(first: RecordedSet, second: RecordedSet): boolean {
  return first.atomicSets.some(({ allocation, isWrite, ranges }) =>
    second.atomicSets.some(
      (other) =>
        other.allocation === allocation &&
        (isWrite || other.isWrite) &&
        !findOverlaps(ranges, other.ranges).next().done,
    ),
  );
}

export class StreamRaceDetector {
  readonly #executor: Executor;
  readonly #reporter: ProgramReporter;
  readonly #histories = new WeakMap<Allocation, RecordedSet[]>();

  constructor(executor: Executor, reporter: ProgramReporter) {
    this.#executor = executor;
    this.#reporter = reporter;
  }

  /** Checks `sets`, which are all accesses of the running `operation`, against those of the operations that have run. */
  recordAccesses({ epoch, work }: Operation, sets: readonly AccessSet[]): void {
    const { ordering, incompleteOperations } = this.#executor;
    if (ordering.isIsolated(epoch)) return;
    const [oldestIncomplete] = incompleteOperations;
    const atomicSets = sets.filter(({ isAtomic }) => isAtomic);
    const origin = { kernelName: work!.kernelName, site: work!.site };
    for (const { allocation, isWrite, isAtomic, ranges } of sets) {
      const [{ start }, { end }] = [ranges[0], ranges.at(-1)!];
      const current = { allocation, isWrite, isAtomic, ranges, start, end, epoch, work: origin, atomicSets };
      const history = this.#histories.getOrInsert(allocation, []);
      while (history.length > 0 && history[0].epoch.synchronizedAt <= oldestIncomplete.epoch.serial)
        history.shift();
      if (ordering.mayBeConcurrent(epoch)) {
        for (const earlier of history)
          if (areConflicting(earlier, current) && !happensBefore(earlier.epoch, epoch))
            this.#reportOverlaps(earlier, current);
      }
      const replaced = history
        .slice(-REPLACEMENT_WINDOW)
        .find((earlier) => happensBefore(earlier.epoch, epoch) && areEqual(earlier, current));
      if (replaced) history.splice(history.lastIndexOf(replaced), 1);
      history.push(current);
    }
  }

  #reportOverlaps(earlier: RecordedSet, later: RecordedSet): void {
    const { allocation } = later;
    const reportedLines = new Set<string>();
    for (const pair of findOverlaps(earlier.ranges, later.ranges)) {
      const lines = pair.map(({ position }) => position?.line).join();
      if (reportedLines.has(lines)) continue;
      reportedLines.add(lines);
      const accesses = [earlier, later].map(({ work, isWrite }, index) => ({
        ...work,
        position: pair[index].position,
        action: isWrite ? 'write' : 'read',
      }));
      const byte = Math.max(pair[0].start, pair[1].start);
      const { functionName } = earlier.work.site;
      const hint = BLOCKING_CALL.test(functionName)
        ? ` ${functionName} can return before the device has completed it.`
        : '';
      const conflict = `Two operations race on byte ${byte} of ${allocation.name}: ${describeWork(earlier.work)} and ${describeWork(later.work)}.${hint}`;
      const mayBeOrdered = shareAtomicLocation(earlier, later);
      this.#reporter.reportProgramFinding({
        rule: mayBeOrdered ? 'atomic-stream-race' : 'stream-race',
        summary: mayBeOrdered
          ? `${conflict} They also share an atomic location, and the check cannot tell whether that orders them.`
          : `${conflict} Nothing orders them: put them in one stream, or make the second wait for an event that is recorded after the first.`,
        site: later.work.site,
        allocation,
        accesses,
      });
    }
  }
}
