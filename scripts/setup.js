// Installs dependencies if any is missing and builds if dist/ is stale. Otherwise it prints nothing.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, listTree, ROOT } from './layout.js';

function runOrExit(command) {
  const { status } = spawnSync(command, { cwd: ROOT, stdio: 'inherit', shell: true });
  if (status !== 0) process.exit(status ?? 1);
}

function getModificationTime(path) {
  return statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

const { dependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const packages = Object.keys({ ...dependencies, ...devDependencies });
if (!packages.every((name) => existsSync(join(ROOT, 'node_modules', name, 'package.json')))) {
  runOrExit('npm install --include=dev --ignore-scripts --no-audit --no-fund');
}

// Directories are included, because deleting a file updates the modification time of its directory.
const sources = ['scripts', 'src'].flatMap((directory) => [
  directory,
  ...listTree(join(ROOT, directory)).map((path) => join(directory, path)),
]);
const inputs = ['package.json', 'tsconfig.json', 'tsconfig.build.json', ...sources];
const buildTimestamp = getModificationTime(join('dist', CLI));
if (inputs.some((path) => getModificationTime(path) > buildTimestamp)) runOrExit('npm run --silent build');
