// Runs a function as a kernel of one thread.
import { expect } from 'vitest';
import * as warpstep from 'warpstep';
import { loadModule } from './load.js';

export const ONE_THREAD = { blocks: 1, threadsPerBlock: 1 };

/** `fn` must come from a file that is marked 'use gpu'. */
export function runKernel(fn, ...args) {
  return warpstep
    .kernel(fn)
    .with(ONE_THREAD)
    .run(...args);
}

/** For each of `argumentLists`, expects `fn` to give the same result and array contents as a kernel and on the host. */
export async function expectSameAsHost(fn, ...argumentLists: unknown[][]) {
  for (const args of argumentLists) {
    const copies = structuredClone(args);
    expect({ result: await runKernel(fn, ...copies), args: copies }).toEqual({ result: fn(...args), args });
  }
}

interface ModuleOptions {
  /** Code at the top level of the module. */
  readonly outside?: string;
  readonly parameters?: string;
}

/** Returns a module whose kernel `app` has `body`. It imports each Warpstep export that it names. */
export function createModuleText(
  body: string,
  { outside = '', parameters = 'a: Int32Array, x: i32' }: ModuleOptions = {},
) {
  const names = Object.keys(warpstep).filter((name) =>
    new RegExp(`\\b${name}\\b`).test(`kernel ${outside} ${body}`),
  );
  return [
    `import { ${names.join(', ')} } from 'warpstep';`,
    outside,
    `export const app = kernel((${parameters}) => {`,
    `  ${body}`,
    '});',
  ].join('\n');
}

/** Returns the message of the `CompileError` for a kernel with `body`. */
export function getCompileError(
  body: string,
  moduleOptions: ModuleOptions & { options?: warpstep.KernelOptions } = {},
): string {
  const { app } = loadModule(createModuleText(body, moduleOptions));
  try {
    app.with(moduleOptions.options ?? ONE_THREAD).ptx(new Int32Array(4), 1);
  } catch (error) {
    if (!(error instanceof warpstep.CompileError)) throw error;
    expect(error.message).toContain(`(${error.file}:${error.line}:${error.column})`);
    return error.message;
  }
  throw new Error('Expected a CompileError, but the kernel compiled.');
}
