// `warpstep/nccl`: collectives and messages among processes that each have a GPU, on NVIDIA's NCCL.
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { inspect } from 'node:util';
import { isMainThread } from 'node:worker_threads';
import { gpuCount, openDevice, type Device } from 'warpstep';
import { Nccl, UNIQUE_ID_BYTES } from './binding.js';
import { Communicator } from './communicator.js';
import { Connection } from './connection.js';
import { readJobPosition } from './launchers.js';
import { exchangeThroughFiles } from './rendezvous.js';

export type { Communicator, Message, ReduceOperator } from './communicator.js';

/** Receives `uniqueId` on rank 0 and undefined on the others, and resolves to rank 0's on all of them. */
export type IdExchange = (uniqueId: Uint8Array | undefined) => Promise<Uint8Array>;

export interface CommunicatorOptions {
  /** By default, what torchrun, Open MPI or Slurm has set. */
  readonly rank?: number;
  readonly size?: number;
  /** By default, the GPU whose ordinal is the rank on this host, modulo the number of GPUs. */
  readonly device?: Device;
  /** A directory that all ranks can access, or a function that passes NCCL's id among them. */
  readonly rendezvous?: string | IdExchange;
  /** How long joining, and then each operation, may wait for the other ranks. */
  readonly timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

let nccl: Nccl | undefined;
/** By path prefix and rank. Ranks create their communicators in the same order, so this tells those of one job apart. */
const rendezvousCounts = new Map<string, number>();

function addTimeout(exchangeId: IdExchange, timeoutMs: number): IdExchange {
  return async (uniqueId) => {
    const { promise, reject } = Promise.withResolvers<never>();
    const message = `The rendezvous function did not resolve within ${timeoutMs} ms.`;
    using _timer = setTimeout(() => reject(new Error(message)), Math.min(timeoutMs, MAX_TIMER_MS));
    return await Promise.race([exchangeId(uniqueId), promise]);
  };
}

function resolveOptions(
  options: CommunicatorOptions,
): Required<CommunicatorOptions> & { rendezvous: IdExchange } {
  const job = readJobPosition();
  const {
    rank = job.rank,
    size = job.size,
    timeoutMs = DEFAULT_TIMEOUT_MS,
    device: givenDevice,
    rendezvous: givenRendezvous,
    ...unknown
  } = options;
  const [unknownKey] = Object.keys(unknown);
  if (unknownKey !== undefined)
    throw new TypeError(
      `createCommunicator has no option ${unknownKey}. Its options are rank, size, device, rendezvous, timeoutMs.`,
    );
  if (rank === undefined || size === undefined)
    throw new TypeError(
      'createCommunicator needs rank and size, unless torchrun, mpirun or srun has started the process.',
    );
  if (!Number.isInteger(rank) || !Number.isInteger(size) || rank < 0 || rank >= size)
    throw new RangeError(
      `rank must be an integer from 0 to size - 1, but rank is ${inspect(rank)} and size is ${inspect(size)}.`,
    );
  if (typeof timeoutMs !== 'number' || !(timeoutMs > 0))
    throw new RangeError(`timeoutMs must be a positive number, not ${inspect(timeoutMs)}.`);
  const device = givenDevice ?? openDevice(`cuda:${(job.localRank ?? rank) % Math.max(1, gpuCount())}`);
  if (device.kind !== 'cuda') throw new TypeError('The device of a communicator must be a GPU.');
  const location = givenRendezvous ?? (process.env.WARPSTEP_RENDEZVOUS || '.');
  if (typeof location === 'function')
    return { rank, size, timeoutMs, device, rendezvous: addTimeout(location, timeoutMs) };
  const jobPrefix = resolve(location, `.warpstep-${hash('sha256', job.jobId).slice(0, 12)}`);
  const count = rendezvousCounts.get(`${jobPrefix}:${rank}`) ?? 0;
  rendezvousCounts.set(`${jobPrefix}:${rank}`, count + 1);
  const files = { prefix: `${jobPrefix}-${count}`, rank, size, timeoutMs };
  return { rank, size, timeoutMs, device, rendezvous: (uniqueId) => exchangeThroughFiles(files, uniqueId) };
}

function createUniqueId(library: Nccl): Uint8Array {
  const uniqueId = new Uint8Array(UNIQUE_ID_BYTES);
  library.callFunction('ncclGetUniqueId', uniqueId);
  return uniqueId;
}

/**
 * Connects this process to the other ranks, and resolves once all have joined.
 * @example await using communicator = await createCommunicator({ rank: 0, size: 2 });
 */
export async function createCommunicator(options: CommunicatorOptions = {}): Promise<Communicator> {
  if (!isMainThread)
    throw new Error(
      "createCommunicator must be called on the main thread, since NCCL uses a GPU's primary context.",
    );
  const { rank, size, device, rendezvous, timeoutMs } = resolveOptions(options);
  nccl ??= new Nccl();
  const uniqueId = await rendezvous(rank === 0 ? createUniqueId(nccl) : undefined);
  if (!(uniqueId instanceof Uint8Array) || uniqueId.length !== UNIQUE_ID_BYTES)
    throw new TypeError(
      `The rendezvous function must resolve to rank 0's ${UNIQUE_ID_BYTES} bytes, not ${inspect(uniqueId)}.`,
    );
  const connection = new Connection(nccl, timeoutMs);
  const stream = device.stream();
  try {
    stream.enqueueExternal({}, () => connection.startConnecting(uniqueId, rank, size));
    await stream.sync();
    using _watchdog = connection.startWatchdog('createCommunicator');
    await connection.waitUntilReady();
  } catch (error) {
    connection.abortConnection(error as Error);
    stream.dispose();
    throw error;
  }
  return new Communicator(connection, stream, rank, size);
}
