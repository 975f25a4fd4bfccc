// Lists the files that a build reads and writes, and rejects an output directory that contains the sources.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { TransformError } from '../errors.js';
import { DECLARATION_FILE, isFile, isInsideDirectory, needsCompiling } from '../files.js';
import { assertDirectoryOrAbsent } from '../output-files.js';
import { getCompiledName } from './rewrite-imports.js';

export interface BuildPlan {
  readonly sourceDirectory: string;
  readonly outputDirectory: string;
  /** Maps each output file, relative to `outputDirectory`, to its input, relative to `sourceDirectory`. */
  readonly files: ReadonlyMap<string, string>;
}

/** Lists the files to build from the directory `source` into the directory `output`. */
export function planBuild(source: string, output: string): BuildPlan {
  const sourceDirectory = getRealPath(resolve(source));
  const outputDirectory = getRealPath(resolve(output));
  if (!isDirectory(sourceDirectory))
    throw new TransformError(`Cannot build ${source}: it is not a directory.`);
  assertDirectoryOrAbsent(outputDirectory);
  const containsSources =
    isInsideDirectory(outputDirectory, sourceDirectory) ||
    (isInsideDirectory(sourceDirectory, outputDirectory) &&
      isDirectory(outputDirectory) &&
      listFiles(outputDirectory).some(isCompiledSource));
  if (containsSources) {
    throw new TransformError(
      `Cannot write to ${output}: it contains source files. Give --out-dir a separate directory.`,
    );
  }

  const files = new Map<string, string>();
  for (const input of listFiles(sourceDirectory, outputDirectory)) {
    // A copy of package.json would make the output a separate package, whose paths would be wrong.
    if (input === 'package.json') continue;
    const output = isCompiledSource(input) ? getCompiledName(input) : input;
    if (files.has(output))
      throw new TransformError(`${files.get(output)} and ${input} would both become ${output}.`);
    files.set(output, input);
  }
  return { sourceDirectory, outputDirectory, files };
}

function isCompiledSource(file: string): boolean {
  return needsCompiling(file) && !DECLARATION_FILE.test(file);
}

/** Lists the files under `directory`, following links. `ancestors` are the real paths of the directories around it. */
function listFiles(directory: string, excluded?: string, ancestors: readonly string[] = []): string[] {
  const real = realpathSync(directory);
  if (real === excluded) return [];
  if (ancestors.includes(real))
    throw new TransformError(`Cannot build ${directory}: it is a link to a directory that contains it.`);
  return readdirSync(directory).flatMap((name) => {
    const path = join(directory, name);
    if (name.startsWith('.') || name === 'node_modules') return [];
    if (!existsSync(path))
      throw new TransformError(`Cannot build ${path}: it is a dangling or looping link.`);
    if (isFile(path)) return [name];
    if (!isDirectory(path))
      throw new TransformError(`Cannot build ${path}: it is neither a file nor a directory.`);
    return listFiles(path, excluded, [...ancestors, real]).map((file) => join(name, file));
  });
}

function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** Resolves the symbolic links in `path`, even if its last components do not exist yet. */
function getRealPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(getRealPath(dirname(path)), basename(path));
}
