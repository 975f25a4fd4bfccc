// `warpstep compile`: writes the PTX and manifest of the kernels that a module exports.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Annotation } from '../abi/manifest.js';
import { ARRAY_TYPES } from '../abi/scalars.js';
import { Kernel } from '../internal.js';
import { TransformError } from '../transform/errors.js';
import {
  assertDirectoryOrAbsent,
  parseJsonObject,
  reportFileErrors,
  writeOutputFiles,
} from '../transform/output-files.js';
import { prepareProgram } from './run.js';

export interface CompileOptions {
  readonly outDir: string;
  readonly kernel?: readonly string[];
}

/** Ends the walk of a recursive type. No argument may be nested this deeply. */
const MAX_DEPTH = 16;

/**
 * Returns a value of the type `annotation` for the parameter `name`, since a kernel is compiled for the types of its
 * arguments.
 */
function createPlaceholder(annotation: Annotation, name: string, depth = 0): unknown {
  switch (annotation.kind) {
    case 'array':
      return new ARRAY_TYPES[annotation.type].create(0);
    case 'scalar':
      return annotation.type === 'bool' ? false : annotation.type.match(/^[iu]64/) ? 0n : 0;
    case 'number':
      return 0;
    case 'bigint':
      return 0n;
    case 'optional':
      return createPlaceholder(annotation.type, name, depth);
    case 'tuple':
    case 'object': {
      if (annotation.isOpen || depth > MAX_DEPTH) break;
      const fields = Object.entries(annotation.fields).map(
        ([key, field]) => [key, createPlaceholder(field, `${name}.${key}`, depth + 1)] as const,
      );
      return annotation.kind === 'tuple' ? fields.map(([, value]) => value) : Object.fromEntries(fields);
    }
    case 'unknown':
      if (annotation.createError) throw annotation.createError();
      break;
    default:
  }
  throw new TransformError(
    `the type of ${name} is generic, recursive or open-ended, so its kernel cannot be compiled ahead of a call`,
  );
}

export async function compileKernels(
  file: string,
  { outDir, kernel: requestedNames }: CompileOptions,
): Promise<void> {
  reportFileErrors(`Cannot write to ${outDir}`, () => assertDirectoryOrAbsent(outDir));
  const exported = Object.entries((await import(pathToFileURL(await prepareProgram(file)).href)) as object);
  const kernels = new Map(
    exported.filter((entry): entry is [string, Kernel<never[], unknown>] => entry[1] instanceof Kernel),
  );
  const names = requestedNames ?? [...kernels.keys()];
  const missing = names.find((name) => !kernels.has(name));
  if (kernels.size === 0) throw new TransformError(`${file} exports no kernel`);
  if (missing !== undefined)
    throw new TransformError(`${file} exports no kernel ${missing}, only ${[...kernels.keys()].join(', ')}`);
  // All kernels are compiled before any file is written, so that an error leaves the output directory unchanged.
  const outputs = names.flatMap((name) => {
    const kernel = kernels.get(name)!;
    const args = kernel.signature.parameters.map(
      ({ annotation, name: parameter }) => createPlaceholder(annotation, parameter) as never,
    );
    const path = join(outDir, encodeURIComponent(name));
    return [
      { path: `${path}.ptx`, content: kernel.ptx(...args), isGenerated: isGeneratedPtx },
      {
        path: `${path}.json`,
        content: `${JSON.stringify(kernel.manifest(...args), undefined, 2)}\n`,
        isGenerated: isGeneratedManifest,
      },
    ];
  });
  writeOutputFiles(outputs);
  for (const { path } of outputs) console.log(path);
}

function isGeneratedPtx(path: string): boolean {
  return /^\.visible \.entry warpstep_/m.test(readFileSync(path, 'utf8'));
}

function isGeneratedManifest(path: string): boolean {
  const { entry, parameters } = parseJsonObject(readFileSync(path, 'utf8'));
  return typeof entry === 'string' && entry.startsWith('warpstep_') && Array.isArray(parameters);
}
