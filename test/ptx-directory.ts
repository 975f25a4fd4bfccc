// Global setup that collects the PTX of every kernel that the tests compile, for ptxas.test.ts.
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Unless WARPSTEP_KEEP_PTX is set, uses a temporary directory, so that concurrent test runs are independent. */
export function setup() {
  if (process.env.WARPSTEP_KEEP_PTX) return undefined;
  const directory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-ptx-'));
  process.env.WARPSTEP_KEEP_PTX = directory.path;
  return () => directory.remove();
}
