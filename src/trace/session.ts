// A trace session: traces the launches that are made between its creation and `finishTrace`.
import type { Backend, PinnedMemory } from '../abi/backend.js';
import { MAX_THREADS_PER_BLOCK, WARP_SIZE } from '../abi/scalars.js';
import type { TraceLevel } from '../abi/trace.js';
import {
  describeValue,
  drainAllDevices,
  getVolume,
  tracing,
  type DeviceState,
  type LaunchConfig,
  type LaunchPlan,
  type TracedLaunch,
  type Tracer,
} from '../runtime/internal.js';
import {
  captureLaunch,
  compactCapture,
  MIN_RECORDS_PER_WARP,
  type Capture,
  type PendingCapture,
} from './capture.js';
import { decodeLaunch } from './decode.js';
import { Trace } from './trace.js';

export interface TraceOptions {
  /** Only the kernels with these names are traced. */
  readonly kernels?: readonly string[];
  /** The number of launches to keep, starting with the first. The default is 1,000. Later ones are kept if they fail. */
  readonly launches?: number;
  /**
   * The size of a launch's buffer, which its warps share evenly. A mark takes one record of 16 bytes,
   * a round three, and anything else two. The default is 2^20, or up to 2^22 for a large grid that loops around a grid
   * barrier.
   */
  readonly records?: number;
}

/** The capacity that the largest block needs. */
const MIN_RECORDS = (MAX_THREADS_PER_BLOCK / WARP_SIZE) * MIN_RECORDS_PER_WARP;
/** More records would not fit in Node's heap once decoded into events. */
const MAX_RECORDS = 2 ** 23;
const DEFAULT_RECORDS = 2 ** 20;
/** Every warp records every round of a loop around a grid barrier, so by default each gets about 400 rounds. */
const RECORDS_PER_LOOPING_WARP = 2048;
const MAX_LAUNCHES = 2 ** 16;
/** Unless `launches` is given, no more launches are kept once those before have this many records. */
const MAX_DEFAULT_TOTAL_RECORDS = 2 ** 22;
/** A launch beyond the limit is kept only if it fails, so it gets a buffer that is quick to copy. */
const MAX_RECORDS_BEYOND_LIMIT = 2 ** 16;
const MAX_FAILURES_BEYOND_LIMIT = 8;
/** A stream pauses while this many of its launches have a buffer in pinned memory. */
const MAX_PENDING_CAPTURES = 4;
/** Lets a kernel with more sites reuse a buffer. */
const SPARE_COUNTER_BYTES = 16 * 1024;

interface LaunchEntry {
  /** Counts all traced launches, from 1. */
  readonly number: number;
  readonly stream: LaunchPlan['stream'];
  readonly isWithinLimit: boolean;
  readonly launch: TracedLaunch;
  readonly pending: PendingCapture;
  readonly completion: Promise<void>;
  outcome?: { readonly failure: Error | undefined };
}

function validateInteger(name: string, value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RangeError(`${name} must be an integer from ${min} to ${max}, not ${describeValue(value)}.`);
}

function selectDefaultRecordCount({ loaded }: LaunchPlan, { blocks, threadsPerBlock }: LaunchConfig): number {
  if (!loaded.specialization.manifest.meetsInLoop) return DEFAULT_RECORDS;
  const warpCount = getVolume(blocks) * Math.ceil(getVolume(threadsPerBlock) / WARP_SIZE);
  return Math.min(Math.max(warpCount * RECORDS_PER_LOOPING_WARP, DEFAULT_RECORDS), MAX_DEFAULT_TOTAL_RECORDS);
}

export class TraceSession implements Tracer {
  /** The names of the kernels that were launched, but are not among the option `kernels`. */
  readonly excludedKernels = new Set<string>();
  readonly #kernels: readonly string[] | undefined;
  readonly #launches: number;
  readonly #records: number | undefined;
  readonly #pending = new Set<LaunchEntry>();
  readonly #kept: { number: number; capture: Capture; failure: Error | undefined }[] = [];
  readonly #freeMemory = new Map<Backend, PinnedMemory[]>();
  #launchCount = 0;
  #recordBudget: number;
  #failureBudget = MAX_FAILURES_BEYOND_LIMIT;

  /** Starts tracing, until `finishTrace` is called. */
  constructor({ kernels, launches, records }: TraceOptions) {
    if (kernels !== undefined && !Array.isArray(kernels))
      throw new TypeError(`kernels must be a list of names, not ${describeValue(kernels)}.`);
    this.#kernels = kernels;
    this.#launches = launches === undefined ? 1000 : validateInteger('launches', launches, 1, MAX_LAUNCHES);
    this.#records =
      records === undefined ? undefined : validateInteger('records', records, MIN_RECORDS, MAX_RECORDS);
    this.#recordBudget = launches === undefined ? MAX_DEFAULT_TOTAL_RECORDS : Infinity;
    if (tracing.tracer) throw new Error('A trace is already being captured.');
    tracing.tracer = this;
  }

  selectLevel(kernel: string, device: DeviceState): TraceLevel | undefined {
    if (this.#kernels?.includes(kernel) !== false) return device.backend.kind === 'sim' ? 'lines' : 'marks';
    this.excludedKernels.add(kernel);
    return undefined;
  }

  wrapLaunch(plan: LaunchPlan, config: LaunchConfig, submitLaunch: () => void, launch: TracedLaunch): void {
    const { stream, loaded } = plan;
    const number = ++this.#launchCount;
    const isWithinLimit = number <= this.#launches && this.#recordBudget > 0;
    const requested = this.#records ?? selectDefaultRecordCount(plan, config);
    const records = isWithinLimit ? requested : Math.min(requested, MAX_RECORDS_BEYOND_LIMIT);
    const pending = captureLaunch(plan, config, records, submitLaunch, (bytes) =>
      this.#acquireMemory(loaded.device.backend, bytes),
    );
    // After a sticky error the launch counts as unfinished.
    const completion = pending.copyEvent.waitForCompletion().then(
      () => this.#collectLaunch(entry),
      () => {},
    );
    const entry: LaunchEntry = { number, stream, isWithinLimit, launch, pending, completion };
    launch.onRetire = () => void readOutcome(entry);
    const backlog = [...this.#pending.add(entry)].filter((each) => each.stream === stream);
    if (backlog.length >= MAX_PENDING_CAPTURES)
      stream.commands.pauseUntil(backlog.at(-MAX_PENDING_CAPTURES)!.completion);
  }

  /** Stops tracing and returns the trace. It does not wait, so a launch that is still running counts as dropped. */
  finishTrace(): Trace {
    tracing.tracer = undefined;
    for (const entry of this.#pending)
      if (!entry.pending.layout.device.stickyError && entry.pending.copyEvent.isComplete())
        this.#collectLaunch(entry);
    const launches = this.#kept
      .sort((a, b) => a.number - b.number)
      .map(({ capture, number, failure }) => decodeLaunch(capture, number, failure));
    return new Trace(launches, this.#launchCount - launches.length);
  }

  #acquireMemory(device: Backend, bytes: number): PinnedMemory {
    const freeList = this.#freeMemory.getOrInsert(device, []);
    const index = freeList.findIndex(({ buffer }) => buffer.byteLength >= bytes);
    return index >= 0
      ? freeList.splice(index, 1)[0]
      : device.allocatePinnedMemory(bytes + SPARE_COUNTER_BYTES);
  }

  #collectLaunch(entry: LaunchEntry): void {
    if (!this.#pending.delete(entry)) return;
    const { number, pending, isWithinLimit } = entry;
    const { failure } = readOutcome(entry);
    entry.launch.onRetire = undefined;
    if (isWithinLimit || (failure && this.#failureBudget-- > 0)) {
      const capture = compactCapture(pending);
      this.#recordBudget -= capture.firstRecords.at(-1)!;
      this.#kept.push({ number, capture, failure });
    }
    this.#freeMemory.get(pending.layout.device)!.push(pending.memory);
    void entry.completion.then(() => pending.copyEvent.dispose());
  }
}

function readOutcome(entry: LaunchEntry): { readonly failure: Error | undefined } {
  return (entry.outcome ??= { failure: entry.launch.readOwnFailure() });
}

/**
 * Traces every launch that this thread makes until `work` has ended, and waits for those launches.
 * To see a launch that fails, catch its error inside `work`.
 * @example
 * const run = await captureTrace(() => solve.run(field));
 * run.save('run.html');
 */
export async function captureTrace(work: () => unknown, options: TraceOptions = {}): Promise<Trace> {
  if (typeof work !== 'function')
    throw new TypeError(`captureTrace needs a function, not ${describeValue(work)}.`);
  const session = new TraceSession(options);
  try {
    await work();
  } finally {
    // Even after an error, the buffers must outlive the copies into them.
    await drainAllDevices();
    tracing.tracer = undefined;
  }
  return session.finishTrace();
}
