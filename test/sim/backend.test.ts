// The device interface: streams, events, graphs, allocation and limits.
import { setTimeout as delay } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { OutOfMemoryError, type FaultObserver } from '../../src/abi/backend.js';
import { createSimulator } from '../../src/sim/index.js';
import { loadKernel, setDataPointer, createPtxModule, createLaunchConfig } from './harness.js';

const WAIT_FOR_FLAG = 'wait: ld.volatile.global.b32 %r0, [%data]; setp.eq.s32 %p0, %r0, 0; @%p0 bra wait;';
const COUNT = 'red.global.add.s32 [%data], 1;';

async function collectGarbage() {
  await delay(0);
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
}

function createFixture() {
  const backend = createSimulator({});
  const stream = backend.createStream();
  const cell = stream.allocateMemory(4);
  backend.pokeWord(cell, 0);
  return {
    backend,
    stream,
    cell,
    createKernel: (body: string, address = cell) =>
      setDataPointer(loadKernel(backend, createPtxModule(body)), address),
    peekCell: () => new Int32Array(backend.peekMemory(cell, 4))[0],
  };
}

test('timers fire while a kernel spins, and a poke reaches it', async () => {
  const { backend, stream, cell, createKernel } = createFixture();
  stream.launchKernel(createKernel(WAIT_FOR_FLAG), createLaunchConfig(300, 256), {});
  const event = stream.recordEvent(false);
  await delay(20);
  expect(event.isComplete()).toBe(false);
  backend.pokeWord(cell, 1);
  await event.waitForCompletion();
});

test('a spinning stream does not starve another, and blocks one that waits for it', async () => {
  const { backend, stream, cell, createKernel, peekCell } = createFixture();
  const [waitingStream, writingStream] = [backend.createStream(), backend.createStream()];
  stream.launchKernel(createKernel(WAIT_FOR_FLAG), createLaunchConfig(1, 1), {});
  waitingStream.waitForEvent(stream.recordEvent(false));
  waitingStream.fillMemory(cell, Uint8Array.of(9, 0, 0, 0), 1);
  await delay(5);
  expect(peekCell()).toBe(0);
  writingStream.launchKernel(createKernel(COUNT), createLaunchConfig(1, 1), {});
  await waitingStream.recordEvent(false).waitForCompletion();
  expect(peekCell()).toBe(9);
});

test('an abort request ends the grace period of a spinning launch that polls host memory', async () => {
  const { backend, stream, createKernel } = createFixture();
  const { buffer, address } = backend.allocatePinnedMemory(4);
  const observer = { isStoppable: true, isAbortRequested: false, fault: undefined };
  stream.launchKernel(createKernel(WAIT_FOR_FLAG, address), createLaunchConfig(1, 1), observer);
  await delay(50);
  new Int32Array(buffer)[0] = 1;
  observer.isAbortRequested = true;
  await stream.recordEvent(false).waitForCompletion();
  expect(observer.fault).toBeUndefined();
});

test('a stream that waits for an event does not poll it', async () => {
  const { backend, stream, createKernel } = createFixture();
  for (let index = 0; index < 100; index++)
    stream.launchKernel(createKernel(COUNT), createLaunchConfig(1, 1), {});
  const event = stream.recordEvent(false);
  const isComplete = vi.spyOn(event, 'isComplete');
  const waitingStream = backend.createStream();
  waitingStream.waitForEvent(event);
  await waitingStream.recordEvent(false).waitForCompletion();
  expect(isComplete.mock.calls.length).toBeLessThan(4);
  expect(event.isComplete()).toBe(true);
});

test('a graph runs only when launched, with the arguments that it was given', async () => {
  const { stream, createKernel, peekCell } = createFixture();
  const kernel = createKernel(COUNT);
  const graph = stream.captureGraph(() => stream.launchKernel(kernel, createLaunchConfig(1, 5), {}));
  setDataPointer(kernel, 0);
  stream.launchGraph(graph);
  stream.launchGraph(graph);
  graph.dispose();
  await stream.recordEvent(false).waitForCompletion();
  expect(peekCell()).toBe(10);
});

test('large fills and copies reach pinned memory', async () => {
  const { backend, stream } = createFixture();
  const count = 300_001;
  const address = stream.allocateMemory(8 * count);
  const host = backend.allocatePinnedMemory(8 * count);
  stream.fillMemory(address, new Uint8Array(Float64Array.of(Math.PI).buffer), count);
  stream.copyMemory(host.address, address, 8 * count);
  await stream.recordEvent(false).waitForCompletion();
  expect(new Float64Array(host.buffer).every((value) => value === Math.PI)).toBe(true);
});

test('kernels reach pinned memory, until its buffer is collected', async () => {
  const { backend, stream, createKernel } = createFixture();
  async function useAndDropBuffer(): Promise<number> {
    const { buffer, address } = backend.allocatePinnedMemory(4);
    stream.launchKernel(createKernel(COUNT, address), createLaunchConfig(1, 3), {});
    await stream.recordEvent(false).waitForCompletion();
    expect(new Int32Array(buffer)[0]).toBe(3);
    return address;
  }
  const address = await useAndDropBuffer();
  await collectGarbage();
  expect(() => backend.peekMemory(address, 4)).toThrow('not inside an allocation');
});

test('kernels that are dropped leave none of their code on the heap', async () => {
  const measureHeapAfter = async (kernels: number): Promise<number> => {
    for (let i = 0; i < kernels; i++) createFixture().createKernel(COUNT.repeat(40));
    await collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const before = await measureHeapAfter(100);
  expect(((await measureHeapAfter(300)) - before) / 300).toBeLessThan(3000);
});

test('a free runs in stream order, a dangling pointer faults, and the next launch runs', async () => {
  const { stream, createKernel, peekCell } = createFixture();
  const freedAddress = stream.allocateMemory(4);
  const observers: FaultObserver[] = [{}, {}, {}];
  stream.launchKernel(createKernel(COUNT, freedAddress), createLaunchConfig(1, 1), observers[0]);
  stream.freeMemory(freedAddress);
  stream.launchKernel(createKernel(COUNT, freedAddress), createLaunchConfig(1, 1), observers[1]);
  stream.launchKernel(createKernel(COUNT), createLaunchConfig(1, 1), observers[2]);
  await stream.recordEvent(false).waitForCompletion();
  expect(observers.map(({ fault }) => fault?.kind)).toEqual([undefined, 'bounds', undefined]);
  expect(peekCell()).toBe(1);
});

test('memory runs out, and fresh memory is not zeroed', () => {
  const { backend, stream } = createFixture();
  expect(() => stream.allocateMemory(backend.limits.memoryBytes)).toThrow(OutOfMemoryError);
  expect(new Int32Array(backend.peekMemory(stream.allocateMemory(4), 4))[0]).not.toBe(0);
});

test('residency is that of an H100 unless capped', () => {
  const { backend, stream, createKernel } = createFixture();
  const kernel = createKernel('');
  const { maxSharedBytes } = backend.limits;
  expect([1024, 256, 1, 1025].map((threads) => kernel.getResidentBlockCount(threads, 0))).toEqual([
    264, 1056, 4224, 0,
  ]);
  expect([maxSharedBytes, maxSharedBytes + 1].map((bytes) => kernel.getResidentBlockCount(1, bytes))).toEqual(
    [132, 0],
  );
  expect(
    loadKernel(createSimulator({ residentBlocks: 3 }), createPtxModule('')).getResidentBlockCount(32, 0),
  ).toBe(3);
  expect(() =>
    stream.launchKernel(kernel, { ...createLaunchConfig(265, 1024), cooperative: true }, {}),
  ).toThrow('264 fit at once');
});

test('invalid options are rejected', () => {
  expect(() => createSimulator({ residentBlocks: 0 })).toThrow('residentBlocks');
  expect(() => createSimulator({ seed: 0.5 })).toThrow('seed');
});
