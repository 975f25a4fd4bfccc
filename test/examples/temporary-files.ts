// Input files for a test file, in a directory that is removed after it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

/** Returns a function that writes a file and returns its path. */
export function createTemporaryFileWriter() {
  const directory = mkdtempSync(join(tmpdir(), 'warpstep examples '));
  afterAll(() => rmSync(directory, { recursive: true }));
  return (name: string, contents: string | Uint8Array) => {
    writeFileSync(join(directory, name), contents);
    return join(directory, name);
  };
}
