// Compiles CUDA C++ test sources with the nvcc on the PATH.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, vi } from 'vitest';
import { loadPtx } from 'warpstep';

const hasNvcc = spawnSync('nvcc', ['--version']).status === 0;
const BUILDS = (process.env.WARPSTEP_TEST_NVCC ?? '-arch=sm_90 -lineinfo, -arch=sm_75 -G').split(/, */);

/**
 * Defines a suite for each of `builds` of the source `name`.cu. `defineTests` receives a function that returns a
 * kernel by name and launch configuration, and the build's flags and PTX path.
 */
export function describeSource(
  name,
  defineTests,
  directoryUrl = new URL('sources/', import.meta.url),
  builds = BUILDS,
) {
  const source = fileURLToPath(new URL(`${name}.cu`, directoryUrl));
  describe.skipIf(!hasNvcc && !process.env.CI).each(builds)(
    `${name}.cu with %s (skipped where nvcc is not installed)`,
    (flags) => {
      let outputDirectory, module;
      const getPtxPath = () => join(outputDirectory, `${name}.ptx`);
      beforeAll(() => {
        // nvcc's output does not need to be checked by ptxas.test.ts.
        vi.stubEnv('WARPSTEP_KEEP_PTX', '');
        outputDirectory = mkdtempSync(join(tmpdir(), 'warpstep-nvcc-'));
        execFileSync('nvcc', ['-ptx', '-std=c++17', ...flags.split(' '), source, '-o', getPtxPath()]);
        module = loadPtx(readFileSync(getPtxPath(), 'utf8'));
      }, 120_000);
      afterAll(() => rmSync(outputDirectory, { recursive: true }));
      const getKernel = (kernel, threadsPerBlock, blocks = 1, options = {}) =>
        module.kernel(kernel, options).with({ blocks, threadsPerBlock });
      defineTests(getKernel, { flags, getPtxPath });
    },
  );
}

/** Runs `kernel` with `data` as its only argument, and returns the elements of `data` afterwards. */
export async function runAndRead(kernel, data) {
  await kernel.run(data);
  return [...data];
}
