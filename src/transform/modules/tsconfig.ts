// Reads the tsconfig.json that applies to a file.
import { dirname } from 'node:path';
import { createPathsMatcher, getTsconfig, type PathsMatcher, type TsConfigJson } from 'get-tsconfig';
import { TransformError } from '../errors.js';
import { isDependency } from '../files.js';

interface ProjectConfig {
  readonly compilerOptions: TsConfigJson.CompilerOptions;
  readonly pathsMatcher?: PathsMatcher | null;
}

const fileCache = new Map<string, string>();
const configsByDirectory = new Map<string, ProjectConfig>();

function findConfig(file: string): ProjectConfig {
  if (isDependency(file)) return { compilerOptions: {} };
  return configsByDirectory.getOrInsertComputed(dirname(file), (directory) => {
    try {
      const tsconfig = getTsconfig(directory, 'tsconfig.json', fileCache);
      const compilerOptions = tsconfig?.config.compilerOptions ?? {};
      return { compilerOptions, pathsMatcher: compilerOptions.paths && createPathsMatcher(tsconfig!) };
    } catch (error) {
      throw new TransformError(`Cannot read the tsconfig.json for ${file}: ${(error as Error).message}`);
    }
  });
}

export function getCompilerOptions(file: string): TsConfigJson.CompilerOptions {
  return findConfig(file).compilerOptions;
}

/** Returns the paths that `paths` maps `specifier` to in `importer`, in the order in which to try them. */
export function matchPaths(specifier: string, importer: string): string[] {
  return findConfig(importer).pathsMatcher?.(specifier) ?? [];
}
