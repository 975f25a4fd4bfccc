// The paths that build.js and setup.js share.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** The CLI entry point, relative to dist/. Its modification time is the start time of the last successful build. */
export const CLI = 'cli/main.js';

/** Lists the files and directories under `directory` recursively, as relative paths. */
export function listTree(directory) {
  return readdirSync(directory, { recursive: true });
}
