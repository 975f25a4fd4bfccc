// Allocates the trace buffer of one launch, copies it to the host after the launch, and keeps the part that was written.
import type { Backend, BackendEvent, PinnedMemory } from '../abi/backend.js';
import { alignUp, WARP_SIZE } from '../abi/scalars.js';
import { TRACE_COUNT_BYTES, TRACE_RECORD, type TraceParameter } from '../abi/trace.js';
import {
  getVolume,
  setAddress,
  ZERO_WORD,
  type KernelSpecialization,
  type LaunchConfig,
  type LaunchPlan,
} from '../runtime/internal.js';

/** Fewer records show too little of a warp, so in a large grid only the first blocks are traced. */
export const MIN_RECORDS_PER_WARP = 32;

export interface CaptureLayout {
  readonly specialization: KernelSpecialization;
  readonly device: Backend;
  readonly blocks: number;
  readonly threadsPerBlock: number;
  readonly warpsPerBlock: number;
  readonly tracedBlocks: number;
  /** The number of records in each warp's slice. */
  readonly capacity: number;
}

/** A launch whose buffer is on its way to the host. */
export interface PendingCapture {
  readonly layout: CaptureLayout;
  /** The counters of the sites, followed at `recordsOffset` by the slices. */
  readonly memory: PinnedMemory;
  readonly recordsOffset: number;
  /** Completes when `memory` has been filled. */
  readonly copyEvent: BackendEvent;
}

export interface Capture extends CaptureLayout {
  /** Two counters for each site. */
  readonly counts: BigUint64Array;
  /** The records that were written, warp after warp. */
  readonly records: DataView;
  /** The warp of rank `r` has the records from `firstRecords[r]` up to `firstRecords[r + 1]`. */
  readonly firstRecords: Uint32Array;
}

/** Sets the hidden trace parameters of a launch to `values`. */
function setTraceParameters({ loaded }: LaunchPlan, values: Record<TraceParameter, number>): void {
  const view = loaded.kernel.parameters;
  for (const { role, name, type, offset } of loaded.specialization.manifest.parameters) {
    if (role !== 'trace') continue;
    const value = values[name as TraceParameter];
    if (type === 'u64') setAddress(view, offset, value);
    else view.setUint32(offset, value, true);
  }
}

/** Calls `launch`, which queues `plan` with the configuration `config`, with a buffer of `records` records. */
export function captureLaunch(
  plan: LaunchPlan,
  config: LaunchConfig,
  records: number,
  launch: () => void,
  acquireMemory: (bytes: number) => PinnedMemory,
): PendingCapture {
  const { specialization } = plan.loaded;
  const device = plan.loaded.device.backend;
  const [blocks, threadsPerBlock] = [getVolume(config.blocks), getVolume(config.threadsPerBlock)];
  const warpsPerBlock = Math.ceil(threadsPerBlock / WARP_SIZE);
  const tracedBlocks = Math.min(blocks, Math.floor(records / MIN_RECORDS_PER_WARP / warpsPerBlock));
  const capacity = Math.floor(records / (tracedBlocks * warpsPerBlock));
  const recordsOffset = alignUp(
    specialization.manifest.traceSites!.length * TRACE_COUNT_BYTES,
    TRACE_RECORD.bytes,
  );
  const bytes = recordsOffset + records * TRACE_RECORD.bytes;

  const stream = plan.stream.commands.backendStream;
  const memory = acquireMemory(bytes);
  // Records go to device memory, since a barrier would have to wait for stores to the host.
  const counts = stream.allocateMemory(bytes);
  try {
    stream.fillMemory(counts, ZERO_WORD, bytes / ZERO_WORD.length);
    setTraceParameters(plan, { counts, records: counts + recordsOffset, capacity, blocks: tracedBlocks });
    launch();
    stream.copyMemory(memory.address, counts, bytes);
  } finally {
    stream.freeMemory(counts);
  }
  const copyEvent = stream.recordEvent(false);
  const layout = { blocks, threadsPerBlock, warpsPerBlock, tracedBlocks, capacity };
  return { layout: { specialization, device, ...layout }, memory, recordsOffset, copyEvent };
}

/** Copies what the completed launch `pending` has written out of its buffer, which can then be reused. */
export function compactCapture({ memory, recordsOffset, layout }: PendingCapture): Capture {
  const { capacity, tracedBlocks, warpsPerBlock } = layout;
  const { bytes: recordBytes, code } = TRACE_RECORD;
  const view = new DataView(memory.buffer, recordsOffset);
  const firstRecords = new Uint32Array(tracedBlocks * warpsPerBlock + 1);
  for (let rank = 0; rank + 1 < firstRecords.length; rank++) {
    let count = 0;
    while (count < capacity && view.getUint16((rank * capacity + count) * recordBytes + code) !== 0) count++;
    firstRecords[rank + 1] = firstRecords[rank] + count;
  }
  const records = new Uint8Array(firstRecords.at(-1)! * recordBytes);
  for (let rank = 0; rank + 1 < firstRecords.length; rank++) {
    const bytes = (firstRecords[rank + 1] - firstRecords[rank]) * recordBytes;
    const slice = new Uint8Array(memory.buffer, recordsOffset + rank * capacity * recordBytes, bytes);
    records.set(slice, firstRecords[rank] * recordBytes);
  }
  const counts = new BigUint64Array(memory.buffer.slice(0, recordsOffset));
  return { ...layout, counts, records: new DataView(records.buffer), firstRecords };
}
