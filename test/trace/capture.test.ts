// What a trace records, on either device.
import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import {
  assert,
  block,
  captureTrace,
  grid,
  iterate,
  kernel,
  sleepNs,
  trace,
  warp,
  withLock,
  type i32,
} from 'warpstep';
import { device, catchKernelError, isOnGpu, createRange } from '../helpers.js';
import { Project } from '../integration/project.js';

const SMALL = { records: 4096 };
const ONE_WARP = { blocks: 1, threadsPerBlock: 32 };

async function captureLaunch(work, options = SMALL) {
  const { launches } = await captureTrace(work, options);
  expect(launches).toHaveLength(1);
  return launches[0];
}

const findEvents = ({ events }, name) => events.filter(({ site }) => site.name === name);
const getLaneMask = (events) => events.reduce((lanes, event) => (lanes | event.lanes) >>> 0, 0);

const marker = kernel((count: i32) => {
  for (let i = 0; i < count; i++) trace.mark('tick');
}).with(ONE_WARP);

test('an untraced kernel has the same PTX with and without its marks', () => {
  const marked = kernel((x: Float32Array) => {
    trace.mark('start');
    for (const i of grid.range(x.length)) {
      if (i % 2 === 0) trace.mark('even');
      x[i] = trace.span('square', () => x[i] * x[i]);
    }
    trace.span('barrier', () => grid.sync());
  });
  const plain = kernel((x: Float32Array) => {
    for (const i of grid.range(x.length)) {
      x[i] = x[i] * x[i];
    }
    grid.sync();
  });
  // All that may differ is the kernel's name, and the lines and columns that the marks have moved.
  const getNormalizedPtx = (k) =>
    k.ptx(new Float32Array(1)).replace(/(?<=\.loc \d+) .*|(?<=\.entry) \w+/g, '');
  expect(getNormalizedPtx(marked)).toBe(getNormalizedPtx(plain));
});

test('the warps of a 33-thread block have 32 lanes and one', async () => {
  const launch = await captureLaunch(() => marker.with({ blocks: 2, threadsPerBlock: 33 }).run(1));
  expect(launch.events.map(({ warp, lanes }) => [warp.block, warp.index, lanes])).toEqual([
    [0, 0, 0xffffffff],
    [0, 1, 1],
    [1, 0, 0xffffffff],
    [1, 1, 1],
  ]);
  expect(launch.isSimulated).toBe(!isOnGpu);
  expect(launch.warps[0].sm).toBe(launch.warps[1].sm);
  expect(launch.warps[0].sm).not.toBe(launch.warps[2].sm);
});

test('the sides of a branch have their own lanes, and spans give their results', async () => {
  const branch = kernel((out: Int32Array) => {
    if (warp.rank < 8) {
      out[warp.rank] = trace.span('few', () => 1);
    } else {
      out[warp.rank] = trace.span('many', () => 2);
    }
  }).with(ONE_WARP);
  const out = new Int32Array(32);
  const launch = await captureLaunch(() => branch.run(out));
  expect([...out]).toEqual(createRange(32).map((lane) => (lane < 8 ? 1 : 2)));
  expect([getLaneMask(findEvents(launch, 'few')), getLaneMask(findEvents(launch, 'many'))]).toEqual([
    0xff, 0xffffff00,
  ]);
  const getLineText = ({ file, line }) => launch.sources.get(file).split('\n')[line - 1];
  expect(getLineText(launch.lines.at(-1))).toContain("'many'");
  expect(launch.lines.map(({ share }) => share)).toEqual(isOnGpu ? [0.25, 0.75] : [1, 0.25, 0.75]);
});

test('lanes that leave a marked loop at different times reconverge', async () => {
  const uneven = kernel(() => {
    for (let iteration = 0; iteration < warp.rank * 10; iteration++) trace.mark('iteration');
    trace.mark('after');
  }).with(ONE_WARP);
  const launch = await captureLaunch(() => uneven.run());
  expect(findEvents(launch, 'iteration')).toHaveLength(310);
  expect(findEvents(launch, 'after').map(({ lanes }) => lanes)).toEqual([0xffffffff]);
});

test('barriers and sleeps are recorded automatically, on one time axis, with the last warp to arrive', async () => {
  const late = kernel(() => {
    if (grid.rank >> 5 === 5) sleepNs(200_000);
    grid.sync();
    if (block.rank < 32) sleepNs(200_000);
    block.sum(1);
  }).with({ blocks: 3, threadsPerBlock: 64 });
  const launch = await captureLaunch(() => late.run());
  const [{ last }, ...inBlocks] = launch.barriers;
  expect([last.site.name, last.warp.block, last.warp.index]).toEqual(['grid.sync', 2, 1]);
  expect(inBlocks.map(({ last }) => `${last.site.name} ${last.warp.index}`)).toEqual(
    Array(3).fill('block.sum 0'),
  );
  // No warp on any SM leaves before the last has arrived.
  for (const { endNs } of findEvents(launch, 'grid.sync')) expect(endNs).toBeGreaterThan(last.startNs);
  expect(findEvents(launch, 'sleepNs').map(({ site }) => site.kind)).toEqual(Array(4).fill('sleep'));
});

test.skipIf(isOnGpu)('times and cycles stay exact across sleeps that wrap 32 bits many times', async () => {
  const hour = 3600e9;
  const sleeping = kernel(() => {
    sleepNs(block.rank < 32 ? hour : 5e9);
    block.sync();
  }).with({ blocks: 1, threadsPerBlock: 64 });
  const launch = await captureLaunch(() => sleeping.run());
  const toSeconds = ({ startNs, endNs, cycles }) =>
    [endNs - startNs, (cycles * 1000) / device.limits.clockMHz].map((ns) => Math.round(ns / 1e6) / 1000);
  expect(launch.events.map(toSeconds)).toEqual([
    [3600, 3600],
    [0, 0],
    [5, 5],
    [3595, 3595],
  ]);
});

test('a lock is waited for and held by each lane in turn', async () => {
  const count = kernel((locks: BigUint64Array, total: Int32Array) => {
    withLock(locks, 0, () => total[0]++);
  }).with(ONE_WARP);
  const launch = await captureLaunch(() => count.run(new BigUint64Array(1), new Int32Array(1)));
  const held = findEvents(launch, 'lock held');
  expect([held.length, getLaneMask(held), getLaneMask(findEvents(launch, 'lock wait'))]).toEqual([
    32, 0xffffffff, 0xffffffff,
  ]);
  held
    .slice(1)
    .forEach(({ cycle }, i) => expect(cycle).toBeGreaterThanOrEqual(held[i].cycle + held[i].cycles));
});

test.each(['cooperative', 'discover'])(
  '%s rounds are numbered, and a mark in until adds no barrier',
  async (residency) => {
    const loop = kernel(() =>
      iterate({
        steps: [() => {}],
        until(round) {
          trace.mark('asked');
          return round === 3;
        },
      }),
    ).with({ blocks: 2, threadsPerBlock: 32, residency });
    const launch = await captureLaunch(() => loop.run());
    expect(findEvents(launch, 'round').map(({ round }) => round)).toEqual(
      launch.warps.flatMap(() => [0, 1, 2]),
    );
    expect(launch.barriers).toHaveLength(4);
  },
);

test('a failed launch shows where its warps were', async () => {
  const failing = kernel((limit: i32) => trace.span('failing', () => assert(warp.rank < limit))).with(
    ONE_WARP,
  );
  const launch = await captureLaunch(() => catchKernelError(failing.run(0)));
  expect(launch.events).toMatchObject([{ site: { name: 'failing' }, isUnfinished: true }]);
});

describe('the bounds', () => {
  test('a warp keeps its first records and counts the rest', async () => {
    const result = await captureTrace(() => marker.run(2000), { records: 1024 });
    // A warp's beginning and end are records too.
    expect(result.launches[0].events).toHaveLength(1022);
    expect(result.launches[0].droppedRecords).toBe(2002 - 1023);
    expect(result.losses).toEqual([expect.stringContaining('979 records')]);
    expect((await captureTrace(() => marker.run(1021), { records: 1024 })).losses).toEqual([]);
  });

  test('a large grid keeps its first blocks, and its barriers say that they are partial', async () => {
    const large = kernel(() => grid.sync()).with({ blocks: 40, threadsPerBlock: 32 });
    const launch = await captureLaunch(() => large.run(), { records: 1024 });
    expect([launch.warps.length, launch.droppedBlocks]).toEqual([32, 8]);
    expect(launch.barriers).toMatchObject([{ isPartial: true }]);
  });

  test('later launches are counted, even of a kernel that was being repeated', async () => {
    const enqueueLaunches = () => createRange(5).forEach(() => marker.enqueue(1));
    enqueueLaunches();
    const result = await captureTrace(enqueueLaunches, { ...SMALL, launches: 2 });
    expect([result.launches.length, result.droppedLaunches]).toEqual([2, 3]);
    enqueueLaunches();
    await device.sync();
  });

  test('a thousand queued launches are kept, in memory that follows their events', async () => {
    const allocate = vi.spyOn(device.backend, 'allocatePinnedMemory');
    const { launches, losses } = await captureTrace(
      () => {
        for (let index = 0; index < 1000; index++) marker.with(ONE_WARP).enqueue(1);
      },
      { records: 2 ** 14 },
    );
    const bufferCount = allocate.mock.calls.filter(([bytes]) => bytes > 2 ** 18).length;
    allocate.mockRestore();
    expect([losses, bufferCount <= 5]).toEqual([[], true]);
    expect(launches.map(({ number }) => number - 1)).toEqual(createRange(1000));
    expect(new Set(launches.map(({ events }) => events.length))).toEqual(
      new Set([launches[0].events.length]),
    );
  });

  test("the delays of streams and benchmarks are not the program's launches", async () => {
    const { launches, droppedLaunches } = await captureTrace(() => {
      device.delay(1);
      marker.enqueue(1);
    }, SMALL);
    expect([launches.map((launch) => launch.kernel), droppedLaunches]).toEqual([['marker'], 0]);
  });

  test('only the named kernels are traced', async () => {
    const { launches } = await captureTrace(() => marker.run(1), { kernels: ['other'] });
    expect(launches).toEqual([]);
  });
});

test('Chrome trace events name each SM and warp, and nest on each thread', async () => {
  const nested = kernel(() => {
    trace.span('outer', () => trace.span('inner', () => trace.mark('here')));
  }).with(ONE_WARP);
  const { traceEvents } = JSON.parse((await captureTrace(() => nested.run(), SMALL)).toChromeTrace());
  expect(traceEvents.map(({ ph, name }) => `${ph} ${name}`)).toEqual([
    'M process_name',
    'M thread_name',
    'X nested',
    'X outer',
    'X inner',
    'i here',
  ]);
  expect(traceEvents[0].args.name.includes('simulated')).toBe(!isOnGpu);
  expect(traceEvents.at(-1).args).toMatchObject({ lanes: '0xffffffff', active: 32 });
});

test('they still nest once starts and lengths are rounded to nanoseconds, as Perfetto does', async () => {
  const failing = kernel(() => {
    for (let iteration = 0; iteration <= warp.rank % 3; iteration++)
      trace.span('iteration', () => sleepNs(100 + block.rank));
    trace.span('outer', () => trace.span('inner', () => assert(grid.rank < 0)));
  }).with({ blocks: 20, threadsPerBlock: 96 });
  const run = await captureTrace(() => catchKernelError(failing.run()));
  const slices = JSON.parse(run.toChromeTrace()).traceEvents.filter(({ ph }) => ph === 'X');
  expect(slices.length).toBeGreaterThan(60);
  const inNs = slices.map(({ tid, ts, dur }) => {
    const start = Math.round(ts * 1000);
    return { tid, start, end: start + Math.round(dur * 1000) };
  });
  const isCrossing = (a, b) => a.tid === b.tid && a.start < b.start && b.start < a.end && a.end < b.end;
  expect(inNs.filter((a) => inNs.some((b) => isCrossing(a, b)))).toEqual([]);
});

test('save writes the same page and events that the strings hold', async () => {
  const marked = kernel(() => trace.mark('here')).with(ONE_WARP);
  const run = await captureTrace(() => marked.run(), SMALL);
  const project = new Project({});
  const saved = ['run.html', 'run.json'].map((name) => {
    run.save(project.getPath(name));
    return readFileSync(project.getPath(name), 'utf8');
  });
  expect(saved).toEqual([run.toHtml(), run.toChromeTrace()]);
  expect(saved[0]).toMatch(/^<!doctype html>/i);
});

test('invalid arguments are rejected, and leave no trace running', async () => {
  const unnamed = kernel(() => trace.mark(`lane ${warp.rank}`)).with(ONE_WARP);
  expect(() => unnamed.compile()).toThrow('must be a constant string');
  await expect(captureTrace(() => {}, { records: 5 })).rejects.toThrow('records must be an integer');
  await expect(captureTrace(() => captureTrace(() => {}))).rejects.toThrow('already being captured');
  const empty = await captureTrace(() => {});
  expect(() => empty.save('run.txt')).toThrow('must end in .html or .json');
});
