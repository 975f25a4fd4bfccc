// A `debugger` statement in a kernel, as a client of Node's inspector sees it.
/* oxlint-disable no-debugger */
import { expect, test } from 'vitest';
import { grid, kernel } from 'warpstep';
import { CLI, createPackageJson, Project, SLOW } from './project.js';

const PROGRAM = `
import inspector from 'node:inspector';
import { inspect } from 'node:util';
import { block, grid, kernel, local, openDevice, shared, u32, type f32, type i32 } from 'warpstep';

const OFFSET = 100;
class Counter {
  #count: i32 = 0;
  addCount(amount: i32) {
    this.#count += amount;
    debugger; // method
  }
}

const update = kernel((values: Float32Array, options: { scale: f32; width: number }) => {
  const tile = shared(Int32Array, 2);
  const own = local(Uint8Array, 2);
  tile[block.rank] = grid.rank;
  block.sync();
  let previous: number | undefined;
  for (const i of grid.range(values.length)) {
    own[1] = i;
    const mixed = { big: -BigInt(i), unsigned: u32(-i), half: i / 2, isOdd: i % 2 === 1, row: i % options.width };
    const pair = [values[i] * options.scale, i > 3 ? 'late' : 'early'] as const;
    values[i] = pair[0] + OFFSET;
    if (i === 3 || i === 7) debugger; // loop
    previous = i;
  }
  if (grid.rank === 1) new Counter().addCount(grid.size);
}).with({ blocks: 2, threadsPerBlock: 2 });

const gather = kernel((values: Float32Array) => {
  for (const i of grid.range(values.length)) {
    if (i === 1) debugger; // failure
    values[i] = values[i + values.length - 1];
  }
});

const EXPRESSIONS = {
  loop: '[i, previous, mixed, pair, options, OFFSET, values[i], tile, own, threadIdx.x, blockIdx, grid, warp]',
  method: 'this',
  failure: 'i',
};
const session = new inspector.Session();
session.connect();
session.post('Debugger.enable');
globalThis.format = (value) => inspect(value, { breakLength: Infinity, compact: true });
session.on('Debugger.paused', ({ params: { callFrames: [{ callFrameId, functionName, location }] } }) => {
  const label = SOURCE_LINES[location.lineNumber].split('// ')[1];
  const expression = 'format(' + EXPRESSIONS[label] + ')';
  session.post('Debugger.evaluateOnCallFrame', { callFrameId, expression }, (error, { result }) =>
    console.log(label, 'in', functionName, result.value ?? result.description),
  );
  session.post('Debugger.resume');
});
const SOURCE_LINES = process.getBuiltinModule('node:fs').readFileSync('app.ts', 'utf8').split('\\n');

using values = openDevice().array(Float32Array, 8);
async function runUpdate() {
  values.write(Float32Array.of(0, 1, 2, 3, 4, 5, 6, 7));
  await update.run(values, { scale: 0.5, width: 3 });
  console.log((await values.read()).join());
}
await runUpdate();
await gather.run(values.subarray(0, 1));
await gather.run(values.subarray(0, 1));
inspector.open(0, '127.0.0.1');
await runUpdate();
await gather.run(values.subarray(0, 2)).catch((error) => console.log(error.kind));
session.disconnect();
inspector.close();
`;

test('pauses the threads that reach it, only while the inspector is open', SLOW, async () => {
  const project = Project.createLinkedProject({ ...createPackageJson('module'), 'app.ts': PROGRAM });
  const output = await project.getOutput(process.execPath, CLI, 'run', 'app.ts');
  const result = '100,100.5,101,101.5,102,102.5,103,103.5';
  const indices = '1, { x: 1, y: 0, z: 0 }, { rank: 3, size: 4 }, { rank: 1, size: 2 }';
  expect(output.split('\n')).toEqual([
    result,
    "method in addCount { '#count': 4 }",
    'loop in update [ 3, undefined, { big: -3n, unsigned: 4294967293, half: 1.5, isOdd: true, row: 0 }, ' +
      "[ 1.5, 'early' ], { scale: 0.5, width: 3 }, 100, 101.5, Int32Array(2) [ 2, 3 ], Uint8Array(2) [ 0, 3 ], " +
      `${indices} ]`,
    'loop in update [ 7, 3, { big: -7n, unsigned: 4294967289, half: 3.5, isOdd: true, row: 1 }, ' +
      "[ 3.5, 'late' ], { scale: 0.5, width: 3 }, 100, 103.5, Int32Array(2) [ 2, 3 ], Uint8Array(2) [ 0, 7 ], " +
      `${indices} ]`,
    result,
    'failure in gather 1',
    'bounds',
  ]);
});

test('adds no instruction to the PTX for a GPU', () => {
  const withStatement = kernel(function double(values: Float32Array) {
    for (const i of grid.range(values.length)) {
      if (i === 3) debugger;
      values[i] *= 2;
    }
  });
  const withoutStatement = kernel(function double(values: Float32Array) {
    for (const i of grid.range(values.length)) values[i] *= 2;
  });
  const [actual, expected] = [withStatement, withoutStatement].map((each) =>
    each.getSpecializedPtx(new Float32Array(8)).replaceAll(/^ *\.loc .*\n/gm, ''),
  );
  expect(actual).toBe(expected);
});
