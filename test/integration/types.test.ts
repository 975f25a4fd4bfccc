import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createPackageJson, Project, ROOT } from './project.js';

const PROGRAM = `import { assert, block, grid, kernel, openDevice, relaxed, shared, warp, type DeviceArray, type f32, type i32 } from 'warpstep';

interface Job { data: Float32Array; at: [i32, i32]; bias?: number }
const scale = kernel((job: Job, factor: f32, counts: BigInt64Array, rounds = 1) => {
  assert(rounds > 0);
  const tile = shared(Float32Array, 32);
  for (const i of grid.range(job.data.length)) job.data[i] = job.data[i]! * factor + tile[0]!;
  const old: bigint = relaxed.add(counts, 0, 1n);
  let total = warp.sum(1);
  total = block.argMax(factor, 0).value;
  return { old, pair: [total, true] as const };
});
const device = openDevice();
const data: DeviceArray<Float32Array> = device.array(Float32Array, 4);
const counts = device.array(new BigInt64Array(1));
const result: { old: bigint; pair: readonly [number, boolean] } = await scale.run({ data, at: [0, 1] }, 2, new BigInt64Array(1));
scale.with({ blocks: [2, 2], checks: false }).enqueue({ data, at: [0, 1] }, result.pair[0], counts.fill(1n), 3);
export const back: Float32Array = await data.read();
const pinned = device.pinned(BigInt64Array, 1);
export const same: typeof pinned = await counts.write(pinned).read(pinned);

let [front, rear] = [device.array(new Float32Array(4)), device.array(Float32Array, 4)];
[front, rear] = [rear, front];
rear = data.write(front).write(device.array(front.type, 4));
export const fresh: Float32Array<ArrayBuffer> = await device.array(front).read();
export const upload = <T extends Float32Array | Int32Array>(values: T): DeviceArray<T> => device.array(values);
export const rangeKernel = kernel((n: i32) => { for (const [y, x] of grid.range([1, 1], [n, n])) assert(y + x > 0); });
class Scale { factor = 2; apply(x: number) { return x * this.factor; } }
export const scaled: number = await kernel((by: Scale) => by.apply(3)).run(new Scale());

// @ts-expect-error a device array of another type
counts.write(data);
// @ts-expect-error too few arguments
void scale.run({ data, at: [0, 1] });
// @ts-expect-error a string for a number
void scale.run({ data, at: [0, 1] }, '2', counts);
// @ts-expect-error another kind of device array
void scale.run({ data: counts, at: [0, 1] }, 2, counts);
// @ts-expect-error a plain array for a typed one
void scale.run({ data: [1], at: [0, 1] }, 2, counts);
// @ts-expect-error a host array cannot be enqueued
scale.enqueue({ data, at: [0, 1] }, 2, new BigInt64Array(1));
// @ts-expect-error a number for a bigint element
counts.fill(1);
// @ts-expect-error another kind of typed array
counts.write(back);
// @ts-expect-error async
kernel(async (x: i32) => x);
// @ts-expect-error a string
kernel((name: string) => name.length);
// @ts-expect-error a string in an object
kernel((job: { name: string }) => job.name.length);
// @ts-expect-error a plain array
kernel((list: number[]) => list.length);
// @ts-expect-error an array as the result
kernel((list: Float32Array) => list);
// @ts-expect-error no bitwise atomics on floats
kernel((list: Float32Array) => relaxed.and(list, 0, 1));
`;

test("tsc accepts valid programs and rejects invalid ones, with the package's types checked and no others installed", async () => {
  const compilerOptions = {
    strict: true,
    noUncheckedIndexedAccess: true,
    exactOptionalPropertyTypes: true,
    lib: ['es2022'],
    target: 'es2022',
    module: 'nodenext',
    types: [],
    noEmit: true,
  };
  const project = Project.createLinkedProject({
    ...createPackageJson('module'),
    'tsconfig.json': JSON.stringify({ compilerOptions }),
    'main.ts': PROGRAM,
  });
  const { stdout, status } = await project.runCommand(join(ROOT, 'node_modules/.bin/tsc'));
  expect([stdout, status]).toEqual(['', 0]);
});
