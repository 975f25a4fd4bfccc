// Passes NCCL's unique id from rank 0 to the other ranks through files, so that no port is opened for it.
// Each other rank writes a request with a random token. Once all are there, rank 0 writes the id with their tokens, and
// each rank deletes its request to accept it. A file left by a crashed job has other tokens, and so is never accepted.
import { randomUUID } from 'node:crypto';
import { opendirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const POLL_PERIOD_MS = 10;

export interface Rendezvous {
  /** The start of each file's path. */
  readonly prefix: string;
  readonly rank: number;
  readonly size: number;
  readonly timeoutMs: number;
}

interface Request {
  readonly token: string;
  readonly size: number;
}

interface Offer {
  readonly uniqueId: string;
  readonly tokens: readonly string[];
}

function getPath({ prefix }: Rendezvous, rank: number): string {
  return `${prefix}.rank-${rank}`;
}

function readMessage<T>(path: string): T | undefined {
  // Opening the directory makes an NFS client drop what it has cached of it, such as that the file does not exist.
  opendirSync(dirname(path)).closeSync();
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as T;
  } catch (error) {
    // On a network file system, a file that another host has replaced can be stale.
    if (['ENOENT', 'ESTALE'].includes((error as NodeJS.ErrnoException).code!)) return undefined;
    throw error;
  }
}

/** Replaces the file at once. Only its owner can read it, since the id lets a process join the communicator. */
function writeMessage(path: string, message: Request | Offer): void {
  const temporaryPath = `${path}.${randomUUID()}`;
  writeFileSync(temporaryPath, JSON.stringify(message), { mode: 0o600, flag: 'wx' });
  renameSync(temporaryPath, path);
}

/** Calls `findProblem` until it returns undefined. At the timeout, throws what it last returned. */
async function pollUntilReady(
  { prefix, timeoutMs }: Rendezvous,
  findProblem: () => string | undefined,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  for (let problem; (problem = findProblem()) !== undefined; await setTimeout(POLL_PERIOD_MS)) {
    if (performance.now() < deadline) continue;
    throw new Error(
      `The ranks did not all join within ${timeoutMs} ms: ${problem}. All must have access to ${prefix}.*.`,
    );
  }
}

async function offerUniqueId(rendezvous: Rendezvous, uniqueId: Uint8Array): Promise<void> {
  const { size } = rendezvous;
  const peers = Array.from({ length: size - 1 }, (_, index) => index + 1);
  const tokens = new Map<number, string>();
  let offered = '';
  await pollUntilReady(rendezvous, () => {
    const waitingRanks = peers.filter((rank) => {
      const request = readMessage<Request>(getPath(rendezvous, rank));
      if (request?.size === size) tokens.set(rank, request.token);
      else if (request) tokens.delete(rank);
      return request !== undefined || !offered.includes(tokens.get(rank) ?? 'none');
    });
    if (waitingRanks.length === 0) return undefined;
    const missingRanks = peers.filter((rank) => !tokens.has(rank));
    if (missingRanks.length > 0)
      return `there is no request for size ${size} from rank ${missingRanks.join(', ')}`;
    const offer = { uniqueId: uniqueId.toBase64(), tokens: [...tokens.values()] };
    if (offered !== (offered = offer.tokens.join())) writeMessage(getPath(rendezvous, 0), offer);
    return `the id was not accepted by rank ${waitingRanks.join(', ')}`;
  });
}

async function requestUniqueId(rendezvous: Rendezvous): Promise<Uint8Array> {
  const token = randomUUID();
  writeMessage(getPath(rendezvous, rendezvous.rank), { token, size: rendezvous.size });
  let offer: Offer | undefined;
  await pollUntilReady(rendezvous, () => {
    offer = readMessage<Offer>(getPath(rendezvous, 0));
    return offer?.tokens.includes(token)
      ? undefined
      : 'rank 0 has not started, or still waits for another rank';
  });
  return Uint8Array.fromBase64(offer!.uniqueId);
}

/** Resolves to rank 0's `uniqueId`, which the other ranks omit. It leaves no file behind. */
export async function exchangeThroughFiles(
  rendezvous: Rendezvous,
  uniqueId: Uint8Array | undefined,
): Promise<Uint8Array> {
  try {
    if (!uniqueId) return await requestUniqueId(rendezvous);
    await offerUniqueId(rendezvous, uniqueId);
    return uniqueId;
  } finally {
    rmSync(getPath(rendezvous, rendezvous.rank), { force: true });
  }
}
