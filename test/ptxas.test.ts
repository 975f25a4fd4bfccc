// Assembles the PTX that the other tests emitted. If WARPSTEP_TEST_PTXAS lists the ptxas flags of each build, every
// module is assembled unchanged. Otherwise each distinct module that this checkout has not yet seen pass is assembled, in
// batches.
import { execFile, spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createBatches, mergeModules, hashModuleCode } from './ptx-batches.js';

const ptxasVersion = spawnSync('ptxas', ['--version'], { encoding: 'utf8' }).stdout;
const CACHE_DIRECTORY = join(import.meta.dirname, '../node_modules/.cache/ptxas');
const requestedBuilds = process.env.WARPSTEP_TEST_PTXAS?.split(/, */);

const parseCapability = (text) => Number(/(?:\.target |-arch=)sm_(\d+)/.exec(text)[1]);

/** Reads the modules that ptxas must accept with `flags`, largest first, so that the processes finish together. */
function readModules(flags) {
  const directory = process.env.WARPSTEP_KEEP_PTX;
  return readdirSync(directory)
    .filter((fileName) => !/invalidPtx/i.test(fileName))
    .map((fileName) => join(directory, fileName))
    .map((path) => ({ path, text: readFileSync(path, 'utf8') }))
    .filter(({ text }) => parseCapability(text) <= parseCapability(flags))
    .sort((a, b) => b.text.length - a.text.length);
}

/** Assembles batches until `batchIterator`, which concurrent calls share, is exhausted. */
async function assembleBatches(batchIterator, flags) {
  using outputDirectory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-ptxas-'));
  const args = [...flags.split(' '), '-o', join(outputDirectory.path, 'module.cubin')];
  const mergedPath = join(outputDirectory.path, 'merged.ptx');
  // One process for each file: given several input files, ptxas 13.0 can abort with heap corruption.
  const getDiagnostics = (path) =>
    promisify(execFile)('ptxas', [...args, path]).then(({ stderr }) => stderr, String);
  for (const batch of batchIterator) {
    if (batch.length > 1) {
      writeFileSync(mergedPath, mergeModules(batch));
      if ((await getDiagnostics(mergedPath)) === '') continue;
    }
    // A batch with diagnostics is assembled again module by module, so that the failure names the module and its line.
    for (const { path } of batch) expect.soft(await getDiagnostics(path), path).toBe('');
  }
}

async function assembleInParallel(batches, flags) {
  const batchIterator = batches.values();
  await Promise.all(
    Array.from({ length: availableParallelism() }, () => assembleBatches(batchIterator, flags)),
  );
}

/** Assembles the distinct `modules` for which no passing run with this ptxas and these `flags` is recorded. */
async function assembleNewModules(modules, flags, hasPassed) {
  const recordDirectory = join(CACHE_DIRECTORY, hash('sha256', ptxasVersion + flags));
  mkdirSync(recordDirectory, { recursive: true });
  const groups = Map.groupBy(modules, hashModuleCode);
  for (const digest of readdirSync(recordDirectory)) groups.delete(digest);
  await assembleInParallel(createBatches([...groups.values()].map(([first]) => first)), flags);
  if (hasPassed()) for (const digest of groups.keys()) writeFileSync(join(recordDirectory, digest), '');
}

test.skipIf(!ptxasVersion && !process.env.CI).for(requestedBuilds ?? ['-arch=sm_90 -O0'])(
  'ptxas %s assembles all emitted PTX without a warning (skipped where it is not installed)',
  { timeout: 900_000 },
  async (flags, { task }) => {
    const modules = readModules(flags);
    expect(modules.length).toBeGreaterThan(0);
    if (requestedBuilds)
      await assembleInParallel(
        modules.map((module) => [module]),
        flags,
      );
    else await assembleNewModules(modules, flags, () => !task.result?.errors?.length);
  },
);
