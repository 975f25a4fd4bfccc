// Starts ranks as processes on one GPU. With a host id each, NCCL takes them for separate hosts on the loopback interface.
import { execFile } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const CLI = join(import.meta.dirname, '../../dist/cli/main.js');

/** Runs `program` with `args` as each of `size` ranks. Resolves to their output, and `code` or `signal` if they failed. */
export async function runRanks(size, program, ...args) {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-ranks-'));
  const shared = {
    WORLD_SIZE: size,
    WARPSTEP_RENDEZVOUS: directory.path,
    NCCL_SOCKET_IFNAME: 'lo',
    NCCL_IB_DISABLE: 1,
  };
  return await Promise.all(
    Array.from({ length: size }, (_, rank) => {
      const env = { ...process.env, ...shared, RANK: rank, NCCL_HOSTID: `host${rank}` };
      const options = { env, timeout: 50_000, killSignal: 'SIGKILL' };
      return promisify(execFile)(process.execPath, [CLI, 'run', program, ...args], options).catch(
        (error) => error,
      );
    }),
  );
}
