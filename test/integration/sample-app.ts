// One program with kernels, which every way of setting Warpstep up must run with the same result.
import { expect } from 'vitest';
import type { Files } from './project.js';

const KERNELS = `import { grid, kernel as gpu, typeOf } from './gpu';
import type { Params } from './params.js';
import double from './double.js';
import Scaler from './scaler.js';

const größe = { plus(x: number) { return x + OFFSET; } };
const OFFSET = 1;
class Shifter extends Scaler { #offset = OFFSET; shift(x: number) { return super.scale(x) + this.#offset - 1; } }
const identity = new Shifter(1);
function map(f: (x: number) => number) {
  return gpu((data: Int32Array) => {
    for (const i of grid.range(data.length)) data[i] = f(data[i]);
  });
}
const overrun = gpu((data: Int32Array) => {
  /* 😀é */ for (const i of grid.range(data.length)) data[i + 1] = 0;
});

export async function report(): Promise<string> {
  const data = Int32Array.of(1, 2, 3);
  await map((x) => größe.plus(double(new Shifter(1).shift(identity.shift(x))))).run(data);
  const { kind, file, line, column } = await overrun.run(new Int32Array(3)).catch((error: unknown) => error);
  const frame: string = /* é */ Error().stack!.split('\\n')[1];
  const type = await gpu((p: Params) => typeOf(p.dt)).with({ blocks: 1, threadsPerBlock: 1 }).run({ dt: 0.1 });
  return JSON.stringify({ type, data: [...data], failure: { kind, file, line, column }, frame });
}
`;

export const SAMPLE_APP: Files = {
  'src/gpu.ts': "export { grid, kernel, typeOf, type f32 } from 'warpstep';",
  'src/params.ts': "import type { f32 } from './gpu.js';\nexport interface Params { dt: f32 }",
  'src/double.ts': "export default function double(x: number): number {\n  'use gpu';\n  return 2 * x;\n}",
  'src/scaler.ts':
    "'use gpu';\nexport default class Scaler {\n  #factor: number;\n  constructor(factor: number) { this.#factor = factor; }\n  scale(x: number): number { return x * this.#factor; }\n}",
  'src/kérnels.ts': `\uFEFF${KERNELS.replaceAll('\n', '\r\n')}`,
  'src/main.ts': "import { report } from './kérnels.js';\nvoid report().then(console.log);",
};

function findPosition(snippet: string): { line: number; column: number } {
  const lines = KERNELS.slice(0, KERNELS.indexOf(snippet)).split('\n');
  return { line: lines.length, column: lines[lines.length - 1].length + 1 };
}

/** `file` is how the failure should name the file with the kernels. */
export function expectResults(report: string, file: string): void {
  expect(JSON.parse(report)).toMatchObject({
    type: 'f32',
    data: [3, 5, 7],
    failure: { kind: 'bounds', file, ...findPosition('data[i + 1]') },
  });
}

export function expectMappedStack(report: string): void {
  const { line, column } = findPosition('Error()');
  const { frame } = JSON.parse(report) as { frame: string };
  expect(decodeURI(frame)).toContain(`kérnels.ts:${line}:${column}`);
}
