// Receives the accesses and the synchronization of one launch, and passes them to the memory model and the detectors.
// Generated code calls `Instrumentation` directly. The machine reaches it through `InstrumentedBlock`.
import type { AccessedRange } from '../../abi/backend.js';
import { canReadStale } from '../analysis/instruction-kinds.js';
import type { Launch } from '../machine/launch.js';
import { LOCAL_WINDOW, SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import { AccessRecords, READ_STALE_VALUE } from '../memory-model/access-records.js';
import type { AccessSite, InstrumentedSites } from '../memory-model/access-site.js';
import { HappensBefore } from '../memory-model/happens-before.js';
import { READ_QUEUE, READ_QUEUE_LENGTH, SITE_UNIT, THREAD_UNIT } from '../memory-model/read-filter.js';
import { ReleaseSequences } from '../memory-model/release-sequences.js';
import { PAGE_MASK, PAGE_SHIFT, SegmentShadow } from '../memory-model/shadow-memory.js';
import { StaleValues } from '../memory-model/stale-values.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';
import { EMPTY_CLOCK } from '../memory-model/vector-clock.js';
import { listAccessedRanges } from './footprint.js';
import { PollStatistics, type ProbeState } from './poll-statistics.js';
import { RaceDetector, type CheckedBlock } from './race-detector.js';
import { SharedFastPath } from './shared-fast-path.js';
import { StaleLoadLog } from './stale-load-log.js';

/** Epochs are stored as 32-bit integers. */
const MAX_EPOCH = 2 ** 30;
const NO_SHADOW = new SegmentShadow(0, 0);

export interface InstrumentationOptions {
  /** Decides at random whether a load ignores a write. Without it, every load returns the newest value. */
  readonly shouldReadStale: (() => boolean) | undefined;
  readonly watchdog: ProbeState;
}

/**
 * In the `record` methods, thread `threadIndex` of `block` executes `site` at the byte `offset` of the segment whose
 * addresses have the high word `segment`. `changedWords` has a bit for each 32-bit word whose value has changed.
 */
export class Instrumentation {
  readonly order: HappensBefore;
  readonly records = new AccessRecords();
  /** By site index: the last read-only segment that the site has loaded from, or -1. Generated code skips those loads. */
  readonly readOnlySegments: Int32Array;
  /** The size of the narrowest load that may read shared memory, up to a word. */
  readonly minSharedReadBytes: number;
  /** Set if checks are on. */
  readonly pollStatistics: PollStatistics | undefined;
  /** Set if checks are on and reads can be stale. */
  readonly staleLoads: StaleLoadLog | undefined;
  /** Whether checks are on and the kernel has asynchronous copies. */
  readonly tracksAsyncCopies: boolean;
  /** Set if checks are on. */
  readonly #raceDetector: RaceDetector | undefined;
  /** Set if the device has a seed, and the kernel has a read that can be stale. */
  readonly #staleValues: StaleValues | undefined;
  readonly #sharedFastPath: SharedFastPath;
  readonly #releaseSequences: ReleaseSequences;
  readonly #sites: readonly AccessSite[];
  readonly #shadows = new Map<number, SegmentShadow>();
  /** By site index: the shadow of the site's last access. */
  readonly #cachedShadows: SegmentShadow[];

  constructor(
    readonly launch: Launch,
    sites: InstrumentedSites,
    { shouldReadStale, watchdog }: InstrumentationOptions,
  ) {
    const { accesses, fences } = sites;
    this.#sites = accesses;
    const { blockCount, threadsPerBlock, arrayNames } = launch;
    const hasSequentialFences = fences.some((site) => site.isSequential && site.hasDeviceScope);
    const order = (this.order = new HappensBefore(blockCount, threadsPerBlock, hasSequentialFences));
    this.#sharedFastPath = new SharedFastPath(order, this.records, accesses);
    const isWeak =
      shouldReadStale !== undefined &&
      accesses.some(
        ({ kind, isStrong, instruction }) => (kind === 'load' && isStrong) || canReadStale(instruction),
      );
    this.#releaseSequences = new ReleaseSequences(order, sites, isWeak);
    this.#staleValues = isWeak ? new StaleValues(order, shouldReadStale) : undefined;
    this.#raceDetector =
      arrayNames && new RaceDetector(order, this.records, sites, arrayNames, launch.reporter);
    this.pollStatistics = arrayNames && new PollStatistics(arrayNames, accesses.length, watchdog);
    this.staleLoads = arrayNames && this.#staleValues && new StaleLoadLog(arrayNames, threadsPerBlock);
    this.tracksAsyncCopies = arrayNames !== undefined && accesses.some(({ isAsync }) => isAsync);
    this.readOnlySegments = new Int32Array(accesses.length).fill(-1);
    this.minSharedReadBytes = accesses
      .filter(({ kind, instruction }) => kind === 'load' && instruction.opcode.space !== 'global')
      .reduce((minimum, { bytes }) => Math.min(minimum, bytes), WORD_BYTES);
    this.#cachedShadows = accesses.map(() => NO_SHADOW);
  }

  /** Whether the epoch counter is about to overflow, so that the scheduler must replace this instance. */
  get isExhausted(): boolean {
    return this.order.currentEpoch > MAX_EPOCH;
  }

  /** Generated code reports weak loads only if checks are on. */
  recordWeakLoad(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
  ): void {
    const detector = this.#raceDetector!;
    if (segment === SHARED_WINDOW) {
      this.#checkAsyncCopies(block, threadIndex, site, segment, offset);
      if (!this.#sharedFastPath.tryRecordRead(block, threadIndex, site, offset))
        detector.checkRead(block, threadIndex, site, block.sharedShadow, offset, 0);
      return;
    }
    const shadow = this.#getShadow(block, site, segment);
    if (shadow.isReadOnly) this.readOnlySegments[site.index] = segment;
    else detector.checkGlobalRead(block, threadIndex, site, shadow, offset);
  }

  /** Records the reads of the shared memory of `block` that are in `READ_QUEUE`, and empties it. */
  recordQueuedReads(block: CheckedBlock): void {
    const length = READ_QUEUE_LENGTH[0];
    READ_QUEUE_LENGTH[0] = 0;
    for (let index = 0; index < length; index++) {
      const read = READ_QUEUE[index];
      const threadIndex = ((read & (SITE_UNIT - 1)) / THREAD_UNIT) | 0;
      const site = this.#sites[(read / SITE_UNIT) | 0];
      this.recordWeakLoad(block, threadIndex, site, SHARED_WINDOW, read & (THREAD_UNIT - 1));
    }
  }

  /** Returns whether the load must read `STALE_VALUE` instead of memory. */
  recordStrongLoad(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
  ): boolean {
    const shadow = this.#getShadow(block, site, segment);
    this.pollStatistics?.recordPoll(site, block.firstRank + threadIndex, segment, offset);
    if (shadow.isReadOnly) return false;
    this.#checkAsyncCopies(block, threadIndex, site, segment, offset);
    const page = shadow.getPage(offset, site.shift, this.records);
    const staleValues = shadow.isExempt(offset) ? undefined : this.#staleValues;
    let isStale = false;
    this.order.clocks.replenishMergeBudget();
    for (
      let element = offset & PAGE_MASK, end = element + site.bytes;
      element < end;
      element += 1 << site.shift
    ) {
      const variable = page.findVariable(element);
      const index = variable
        ? (staleValues?.chooseWrite(variable, site, block, threadIndex) ?? variable.writes.length - 1)
        : -1;
      this.#releaseSequences.recordRead(
        block,
        threadIndex,
        site,
        page,
        element,
        index < 0 ? undefined : variable!.writes[index],
      );
      if (variable && staleValues) isStale = staleValues.completeLoad(variable, index, block, threadIndex);
    }
    this.staleLoads?.recordRead(site, block.firstRank + threadIndex, segment, offset, isStale);
    this.#raceDetector?.checkRead(block, threadIndex, site, shadow, offset, isStale ? READ_STALE_VALUE : 0);
    return isStale;
  }

  /**
   * Lets an update that changes no value take effect before the newest writes, and returns whether it has. It must then
   * read `STALE_VALUE` and write nothing. An update that releases cannot, since those writes would have acquired from it.
   */
  tryReadStaleValue(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
  ): boolean {
    const staleValues = this.#staleValues;
    if (!staleValues || site.releases) return false;
    const shadow = this.#getShadow(block, site, segment);
    const page = shadow.pages[offset >>> PAGE_SHIFT];
    const variable = shadow.isExempt(offset) ? undefined : page?.findVariable(offset & PAGE_MASK);
    if (!page || !variable) return false;
    const index = staleValues.chooseWrite(variable, site, block, threadIndex);
    const laterWrites = variable.writes.slice(index + 1);
    if (laterWrites.length === 0) return false;
    const released = this.order.publishWrite(block, threadIndex, site, page.address + (offset & PAGE_MASK));
    const isInScope = laterWrites.some((write) => write.block === block.index);
    if ((isInScope ? released.blockScope : released.deviceScope) !== EMPTY_CLOCK) return false;
    this.#releaseSequences.recordRead(
      block,
      threadIndex,
      site,
      page,
      offset & PAGE_MASK,
      variable.writes[index],
    );
    staleValues.completeLoad(variable, index, block, threadIndex);
    this.staleLoads?.recordRead(site, block.firstRank + threadIndex, segment, offset, true);
    this.#raceDetector?.checkRead(block, threadIndex, site, shadow, offset, READ_STALE_VALUE);
    return true;
  }

  recordWeakStore(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
    changedWords: number,
  ): void {
    if (segment === LOCAL_WINDOW) return;
    const shadow = this.#getShadow(block, site, segment);
    const detector = this.#raceDetector;
    this.#checkAsyncCopies(block, threadIndex, site, segment, offset);
    const isRecorded =
      segment === SHARED_WINDOW
        ? detector && this.#sharedFastPath.tryRecordWrite(block, threadIndex, site, offset, changedWords)
        : detector?.tryRecordFirstWrite(block, threadIndex, site, shadow, offset, changedWords !== 0);
    if (isRecorded) return;
    // Only a strong write creates a synchronization variable, and it has then created the page too.
    const page = shadow.pages[offset >>> PAGE_SHIFT];
    if (page?.variables) this.#releaseSequences.recordWeakWrite(page, offset & PAGE_MASK, site.bytes);
    detector?.checkWrite(block, threadIndex, site, shadow, offset, changedWords);
  }

  /** Records a strong store or an atomic update, which has replaced the words `oldLow` and `oldHigh`. `newLow` is the new low word. */
  recordStrongWrite(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
    changedWords: number,
    oldLow: number,
    oldHigh: number,
    newLow: number,
  ): void {
    if (segment === LOCAL_WINDOW) return;
    const { order } = this;
    const sequences = this.#releaseSequences;
    const detector = this.#raceDetector;
    const shadow = this.#getShadow(block, site, segment);
    const page = shadow.getPage(offset, site.shift, this.records);
    const thread = block.firstRank + threadIndex;
    const start = offset & PAGE_MASK;
    const end = start + site.bytes;
    order.clocks.replenishMergeBudget();
    if (site.kind === 'update') {
      for (let element = start; element < end; element += 1 << site.shift)
        sequences.recordRead(
          block,
          threadIndex,
          site,
          page,
          element,
          page.findVariable(element)?.writes.at(-1),
        );
    }
    this.pollStatistics?.recordPoll(site, thread, segment, offset);
    if (site.kind === 'update') this.staleLoads?.recordRead(site, thread, segment, offset, false);
    this.#checkAsyncCopies(block, threadIndex, site, segment, offset);
    // A compare-and-swap that fails is only a read.
    if (site.isCompareExchange && changedWords === 0) {
      detector?.checkRead(block, threadIndex, site, shadow, offset, 0);
      const variable = this.#staleValues && page.findVariable(start);
      if (variable) this.#staleValues.recordReader(variable, variable.writes.length - 1, block, threadIndex);
      return;
    }
    if (site.isCompareExchange)
      detector?.checkSwap(block, threadIndex, site, shadow, offset, changedWords, oldLow ^ newLow);
    else detector?.checkWrite(block, threadIndex, site, shadow, offset, changedWords);
    detector?.volatileConflicts?.recordStrongWrite(thread);
    // An exchange that changes nothing is a failed attempt to take a lock, and would only crowd the log.
    const log = changedWords !== 0 || !site.isExchange ? detector?.strongWrites : undefined;
    for (let element = start; element < end; element += 1 << site.shift) {
      const epoch = order.currentEpoch;
      const released = sequences.recordStrongWrite(block, threadIndex, site, page, element, oldLow, oldHigh);
      log?.addWrite(site, thread, epoch, page.address + (element & -WORD_BYTES), released);
    }
    order.currentEpoch++;
  }

  commitAsyncCopies(block: CheckedBlock, threadIndex: number): void {
    block.asyncCopies?.commitGroup(threadIndex);
  }

  /** The thread waits for its committed copies, except its newest `groupCount` groups. */
  waitForAsyncCopies(block: CheckedBlock, threadIndex: number, groupCount: number): void {
    this.#raceDetector?.completeAsyncCopies(block, threadIndex, groupCount);
  }

  /** Returns the global memory that the launch has accessed. Checks must be on. */
  listAccessedRanges(): AccessedRange[] {
    return listAccessedRanges(this.launch, this.#shadows.values(), this.records, this.#sites);
  }

  dispose(): void {
    this.records.dispose();
  }

  #checkAsyncCopies(
    block: CheckedBlock,
    threadIndex: number,
    site: AccessSite,
    segment: number,
    offset: number,
  ): void {
    if (this.tracksAsyncCopies && segment === SHARED_WINDOW)
      this.#raceDetector!.checkAsyncCopies(block, threadIndex, site, offset);
  }

  #getShadow(block: CheckedBlock, site: AccessSite, segment: number): SegmentShadow {
    if (segment === SHARED_WINDOW) return block.sharedShadow;
    const cached = this.#cachedShadows[site.index];
    return cached.segment === segment
      ? cached
      : (this.#cachedShadows[site.index] = this.#findShadow(segment));
  }

  #findShadow(segment: number): SegmentShadow {
    const { device, arrayNames, host } = this.launch;
    return this.#shadows.getOrInsertComputed(segment, () => {
      const shadow = new SegmentShadow(segment, device.memory.findSegment(segment).bytes);
      shadow.isReadOnly = segment === LOCAL_WINDOW || arrayNames?.isReadOnly(segment) === true;
      shadow.initializedBytes = arrayNames && host.findAllocation?.(segment * SEGMENT_SPAN)?.initializedBytes;
      return shadow;
    });
  }
}
