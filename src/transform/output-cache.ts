// Keeps each file's latest compiled output beside Node's compile cache, if that is enabled. A program whose files are
// unchanged then starts without esbuild, whose own start takes a quarter of the time to the first launch.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { getCompileCacheDir } from 'node:module';
import { join } from 'node:path';
import { threadId } from 'node:worker_threads';
import { crc32 } from 'node:zlib';
import type { Output } from './source-map.js';

interface CacheEntry extends Output {
  readonly input: string;
}

function readEntry(path: string): CacheEntry | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as CacheEntry;
  } catch {
    return undefined;
  }
}

/** Returns `compile()`, or what it last returned for `file` and the same `input`, which is all that it depends on. */
export function compileWithCache(file: string, input: string, compile: () => Output): Output {
  const directory = getCompileCacheDir();
  if (!directory) return compile();
  const path = join(directory, `warpstep-${crc32(file)}.json`);
  const entry = readEntry(path);
  if (entry?.input === input) return { code: entry.code, map: entry.map };
  const { code, map } = compile();
  try {
    const temporaryPath = `${path}.${process.pid}-${threadId}`;
    writeFileSync(temporaryPath, JSON.stringify({ input, code, map }), { mode: 0o600, flag: 'wx' });
    renameSync(temporaryPath, path);
  } catch {
    // A cache directory that is full or read-only costs only time.
  }
  return { code, map };
}
