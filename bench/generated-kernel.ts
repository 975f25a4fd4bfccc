// Writes and imports kernels of any length, for timing the compiler.
import { randomInt } from 'node:crypto';
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Kernel } from 'warpstep';
import { BUILD_DIRECTORY } from './cuda-baselines.js';

export type GeneratedKernel = Kernel<[input: Float32Array, output: Float32Array], void>;

/** Returns a random constant, so that a kernel which uses it misses every cache in memory or on disk. */
export function createUniqueConstant(): number {
  return randomInt(2 ** 24);
}

/** Returns ten lines of checked loads, arithmetic, a branch and a loop, none of which is dead code. */
function generateStatementGroup(index: number): string[] {
  const sample = `sample${index}`;
  return [
    `hash = (Math.imul(hash, 31) + ${index}) | 0;`,
    `const ${sample} = input[hash & 1023];`,
    `if (${sample} > value) {`,
    `  value = value * 0.5 + ${sample};`,
    `} else {`,
    `  hash ^= hash >> ${1 + (index % 15)};`,
    `}`,
    `for (let step = 0; step < (hash & 3); step++) {`,
    `  value = Math.abs(value - input[i + step]);`,
    `}`,
  ];
}

function generateSource(lines: number): string {
  const body: string[] = [];
  while (body.length < lines) body.push(...generateStatementGroup(body.length));
  return `import { grid, kernel, type f32 } from 'warpstep';
export default kernel((input: Float32Array, output: Float32Array) => {
  for (const i of grid.range(output.length)) {
    let hash = i ^ ${createUniqueConstant()};
    let value: f32 = 0;
    ${body.join('\n    ')}
    output[i] = value;
  }
});
`;
}

/** Returns a kernel that no cache holds, with a body of `lines` lines. */
export async function generateKernel(lines: number): Promise<GeneratedKernel> {
  // Inside the package, where 'warpstep' resolves.
  await mkdir(BUILD_DIRECTORY, { recursive: true });
  await using directory = await mkdtempDisposable(join(BUILD_DIRECTORY, 'generated-'));
  const file = join(directory.path, 'kernel.ts');
  await writeFile(file, generateSource(lines));
  return ((await import(pathToFileURL(file).href)) as { default: GeneratedKernel }).default;
}
