// What a worker thread holds on a GPU. A terminated worker runs no more code, so it keeps the list in shared memory,
// and the thread that started it releases what is left.
import { subscribe } from 'node:diagnostics_channel';
import { BroadcastChannel, receiveMessageOnPort, threadId, type Worker } from 'node:worker_threads';
import { spinUntil } from '../abi/spin.js';
import type { Handle } from './driver-api.js';
import { Driver } from './driver.js';
import { createSharedNumbers, listMembers, SharedSet, type Pages } from './shared-set.js';

const BUSY_RETRY_MS = 100;
/** Long enough for the last frees that a worker has queued. */
const EXIT_TIMEOUT_MS = 20;

/** Indices into `CleanupRecord.handles`. A zero there means that the resource does not exist. */
const HANDLE_INDEX = { context: 0, pool: 1, bypassContext: 2 };

/** A worker sends it again whenever it adds a page. */
interface CleanupRecord {
  readonly threadId: number;
  readonly context: Handle;
  readonly handles: Float64Array;
  /** The allocations from the memory pool. They belong to no context, so they would outlive it. */
  readonly poolAllocations: Pages;
  readonly streams: Pages;
}

let loadedDriver: Driver | undefined;

/** Returns false, with nothing done, while kernels run: freeing their memory would corrupt every context. */
function tryReleaseResources({ context, handles, poolAllocations, streams }: CleanupRecord): boolean {
  if (handles[HANDLE_INDEX.context] === 0) return true;
  const driver = (loadedDriver ??= Driver.loadLibrary()!);
  const previous = new BigUint64Array(1);
  driver.callToRelease('cuCtxGetCurrent', previous);
  driver.callToRelease('cuCtxSetCurrent', context);
  const isIdle = driver.areStreamsIdle(listMembers(streams));
  if (isIdle) {
    const [pool, bypassContext] = [handles[HANDLE_INDEX.pool], handles[HANDLE_INDEX.bypassContext]];
    handles.fill(0);
    for (const address of listMembers(poolAllocations)) driver.callToRelease('cuMemFree_v2', address);
    if (pool !== 0) driver.callToRelease('cuMemPoolDestroy', pool);
    if (bypassContext !== 0) driver.callToRelease('cuCtxDestroy_v2', bypassContext);
    driver.callToRelease('cuCtxDestroy_v2', context);
  }
  if (Number(previous[0]) !== context) driver.callToRelease('cuCtxSetCurrent', Number(previous[0]));
  return isIdle;
}

function releaseResourcesWhenIdle(record: CleanupRecord): void {
  if (!tryReleaseResources(record)) setTimeout(releaseResourcesWhenIdle, BUSY_RETRY_MS, record).unref();
}

/** For each running worker that this thread started, the latest record of each of its contexts. */
const childRecords = new Map<number, Map<Handle, CleanupRecord>>();
let recordChannel: BroadcastChannel | undefined;

function storeChildRecord(record: CleanupRecord): void {
  childRecords.get(record.threadId)?.set(record.context, record);
}

function openRecordChannel(): BroadcastChannel {
  if (recordChannel) return recordChannel;
  recordChannel = new BroadcastChannel('warpstep:worker-resources').unref();
  recordChannel.onmessage = (event) => storeChildRecord((event as { data: CleanupRecord }).data);
  return recordChannel;
}

// A thread may start workers without ever opening a device itself, so this cannot wait for first use.
subscribe('worker_threads', (message) => {
  const { worker } = message as { worker: Worker };
  const [channel, id] = [openRecordChannel(), worker.threadId];
  childRecords.set(id, new Map());
  worker.once('exit', () => {
    for (let unread; (unread = receiveMessageOnPort(channel as never));)
      storeChildRecord(unread.message as CleanupRecord);
    for (const record of childRecords.get(id)!.values()) releaseResourcesWhenIdle(record);
    childRecords.delete(id);
  });
});

const ownRecords: CleanupRecord[] = [];

function releaseOwnResources(): void {
  for (const record of ownRecords) spinUntil(() => tryReleaseResources(record), EXIT_TIMEOUT_MS);
}

/** The worker releases its own resources if it can, since the thread that started it may not have loaded Warpstep. */
function handleWorkerExit(): void {
  // A later listener may still read a pinned array. After `process.exit()` no microtask runs, and the parent takes over.
  if (process.listeners('exit').at(-1) === handleWorkerExit) releaseOwnResources();
  else queueMicrotask(releaseOwnResources);
}

export class WorkerResources {
  readonly poolAllocations = new SharedSet(() => this.#sendRecord());
  readonly streams = new SharedSet(() => this.#sendRecord());
  readonly #record: CleanupRecord;

  constructor(context: Handle) {
    const handles = createSharedNumbers(Object.keys(HANDLE_INDEX).length);
    const [poolAllocations, streams] = [this.poolAllocations.pages, this.streams.pages];
    this.#record = { threadId, context, handles, poolAllocations, streams };
    this.setHandle('context', context);
    if (ownRecords.push(this.#record) === 1) process.on('exit', handleWorkerExit);
  }

  setHandle(name: keyof typeof HANDLE_INDEX, handle: Handle): void {
    this.#record.handles[HANDLE_INDEX[name]] = handle;
  }

  #sendRecord(): void {
    openRecordChannel().postMessage(this.#record);
  }
}
