// Builds the substitute libcudart with the user's nvcc, so that it matches the headers of their toolkit.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CUDA_INCLUDES, generateLibrary, type GeneratedLibrary } from '../../../cudart/glue/generator.js';
import { runNvcc } from '../nvcc.js';
import type { Workspace } from '../workspace.js';

const SUBJECT = 'the substitute CUDA runtime';

/** Creates the library in `directory`, under its own name and that of the driver. */
export async function buildRuntimeLibrary(
  workspace: Workspace,
  directory: string,
): Promise<GeneratedLibrary> {
  const [sourceFile, headerFile] = [join(directory, 'cudart.c'), join(directory, 'cudart.i')];
  writeFileSync(sourceFile, CUDA_INCLUDES);
  await runNvcc(workspace, ['-E', sourceFile], headerFile, SUBJECT);
  const library = generateLibrary(readFileSync(headerFile, 'utf8'));
  const { source, soname } = library;
  writeFileSync(sourceFile, source);
  const flags = `-shared -w --no-device-link -cudart none -cudadevrt none -Xcompiler -fPIC,-pthread -Xlinker -soname=${soname},--default-symver`;
  await runNvcc(workspace, [...flags.split(' '), sourceFile], join(directory, soname), SUBJECT);
  symlinkSync(soname, join(directory, 'libcuda.so.1'));
  return library;
}
