// Finds the nearest package.json at or above a directory.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TransformError } from '../errors.js';
import { readSource } from '../files.js';

export interface PackageScope {
  readonly directory?: string;
  readonly name?: string;
  readonly type?: string;
}

export function findPackageScope(directory: string): PackageScope {
  const manifest = join(directory, 'package.json');
  if (!existsSync(manifest))
    return dirname(directory) === directory ? {} : findPackageScope(dirname(directory));
  try {
    const { name, type } = JSON.parse(readSource(manifest)) as PackageScope;
    return { directory, name, type };
  } catch (error) {
    throw new TransformError(`Cannot read ${manifest}: ${(error as Error).message}`);
  }
}
