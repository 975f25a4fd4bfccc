// Builds dist/ from src/. Files are generated in a staging directory and then moved, so dist/ is usable during a
// build.
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { bundlePage } from './bundle-page.js';
import { bundleLibrary } from './bundle-library.js';
import { CLI, listTree, ROOT } from './layout.js';

/** The directories of src/ that have device functions. */
const KERNEL_LIBRARIES = ['lang', 'algorithms', 'sparse', 'cublas'];

const startTime = new Date();
const distDirectory = join(ROOT, 'dist');
// A sibling of dist/, so that the relative paths in source maps remain valid after the move.
const stagingDirectory = fs.mkdtempSync(join(ROOT, '.dist-'));

function runNode(script, ...args) {
  return spawnSync(process.execPath, [script, ...args], { cwd: ROOT, stdio: 'inherit' }).status === 0;
}

/** Replaces tsc's JavaScript for src/`name` with that of `warpstep build`, and returns whether that succeeded. */
function transformKernelLibrary(cliPath, name) {
  const outputDirectory = join(stagingDirectory, name);
  // `warpstep build` overwrites only the files that it generated.
  for (const path of fs.globSync('**/*.js', { cwd: outputDirectory })) fs.rmSync(join(outputDirectory, path));
  const succeeded = runNode(cliPath, 'build', `src/${name}`, '--out-dir', outputDirectory, '--library');
  // The list of generated files is not part of the package.
  fs.rmSync(join(outputDirectory, '.warpstep-build.json'), { force: true });
  return succeeded;
}

function moveIntoDist() {
  const builtPaths = new Set(listTree(stagingDirectory).filter((path) => path !== '.gitignore'));
  for (const path of builtPaths) {
    if (fs.statSync(join(stagingDirectory, path)).isDirectory()) continue;
    fs.mkdirSync(dirname(join(distDirectory, path)), { recursive: true });
    fs.renameSync(join(stagingDirectory, path), join(distDirectory, path));
  }
  for (const path of listTree(distDirectory)) {
    if (!builtPaths.has(path)) fs.rmSync(join(distDirectory, path), { recursive: true, force: true });
  }
}

try {
  fs.writeFileSync(join(stagingDirectory, '.gitignore'), '*\n');
  const cliPath = join(stagingDirectory, CLI);
  // tsc writes its output even when it reports errors, so the later steps still run.
  const compiled = runNode(
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    '-p',
    'tsconfig.build.json',
    '--outDir',
    stagingDirectory,
  );
  const transformed = KERNEL_LIBRARIES.every((name) => transformKernelLibrary(cliPath, name));
  bundlePage(join(stagingDirectory, 'trace-page.html'));
  await bundleLibrary(stagingDirectory);
  const succeeded = compiled && transformed;
  fs.chmodSync(cliPath, 0o755);
  // setup.js rebuilds if any source file is newer than this timestamp.
  const buildTimestamp = succeeded ? startTime : new Date(0);
  fs.utimesSync(cliPath, buildTimestamp, buildTimestamp);
  // The kernel library does not work without its function records, so if the transform failed, keep the previous
  // build.
  if (transformed) moveIntoDist();
  process.exitCode = succeeded ? 0 : 1;
} finally {
  fs.rmSync(stagingDirectory, { recursive: true, force: true });
}
