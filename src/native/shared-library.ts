// Finds and loads one of NVIDIA's optional libraries.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Koffi from 'koffi';

export interface LibraryDescription {
  /** As in messages, such as `cuBLAS`. */
  readonly name: string;
  /** The environment variable that may hold the path of the library's file. */
  readonly pathVariable: string;
  /** The supported versions of the file, the newest first. */
  readonly fileNames: readonly string[];
  /** A sentence that says how to install it. */
  readonly installation: string;
}

export type NativeFunction = (...args: unknown[]) => number;

export interface SharedLibrary {
  /** The name or path under which it was loaded. */
  readonly path: string;
  /** Returns the function that the C `declaration` declares, or throws if the library is too old to have it. */
  bindFunction<F extends Function = NativeFunction>(declaration: string): F;
  /** Lets declarations pass the struct `name`, of `length` bytes, by value. Its argument is `{ bytes }`. */
  defineByteStruct(name: string, length: number): void;
}

function listCandidatePaths({ pathVariable, fileNames }: LibraryDescription): string[] {
  const { [pathVariable]: explicitPath, CUDA_HOME, CUDA_PATH } = process.env;
  if (explicitPath) return [explicitPath];
  const toolkits = new Set([CUDA_HOME, CUDA_PATH, '/usr/local/cuda'].flatMap((directory) => directory || []));
  const subdirectories = process.platform === 'win32' ? ['bin/x64', 'bin'] : ['lib64', 'lib'];
  const directories = [...toolkits].flatMap((toolkit) => subdirectories.map((each) => join(toolkit, each)));
  return ['', ...directories].flatMap((directory) => fileNames.map((name) => join(directory, name)));
}

/** Returns the error for the library at `path`, of which `problem` says why it is too old. */
export function createOldLibraryError(description: LibraryDescription, path: string, problem: string): Error {
  const { name, installation, pathVariable } = description;
  return new Error(
    `${name} (${path}) is too old: ${problem}. ${installation} ${pathVariable} selects a file.`,
  );
}

/** Loads the file that `description.pathVariable` names, or else the first on the loader's path or in the CUDA toolkit. */
export function loadSharedLibrary(description: LibraryDescription): SharedLibrary {
  const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
  const { name, pathVariable, fileNames, installation } = description;
  const errors: Error[] = [];
  for (const path of listCandidatePaths(description)) {
    let handle: Koffi.LibraryHandle;
    try {
      handle = koffi.load(path);
    } catch (error) {
      errors.push(error as Error);
      continue;
    }
    return {
      path,
      defineByteStruct: (structName, length) =>
        void koffi.struct(structName, { bytes: koffi.array('uint8', length) }),
      bindFunction<F>(declaration: string): F {
        try {
          return handle.func(declaration) as F;
        } catch (error) {
          throw createOldLibraryError(description, path, (error as Error).message);
        }
      },
    };
  }
  const problem = process.env[pathVariable]
    ? `${pathVariable} is set, but that file does not load: ${errors[0].message}`
    : `${fileNames.join(' or ')} is neither on the loader's path nor in the CUDA toolkit, and ${pathVariable} does not give its path`;
  throw new Error(`${name} was not found: ${problem}. ${installation}`, {
    cause: new AggregateError(errors),
  });
}
