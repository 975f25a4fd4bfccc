// Drives the simulator's backend with small PTX kernels.
import type {
  Backend,
  DeviceFault,
  Dim3,
  FaultObserver,
  BackendLaunchConfig,
  LoadedKernel,
} from '../../src/abi/backend.js';
import { createSimulator, type SimulatorOptions } from '../../src/sim/index.js';

/**
 * Returns a module with one entry, `main`, whose parameter `data` is a pointer. The body starts with the pointer
 * in %data, the thread's index in its block and in the grid in %thread and %rank, and the address of
 * the 32-bit word at that rank in %mine.
 */
export function createPtxModule(body: string, declarations = ''): string {
  return `.version 8.0
.target sm_90
.address_size 64
.file 1 "app.ts"
${declarations}
.visible .entry main(.param .u64 data)
{
  .reg .pred %p<8>;
  .reg .b32 %r<16>, %thread, %block, %threads, %rank;
  .reg .b64 %rd<8>, %data, %mine;
  ld.param.u64 %data, [data];
  mov.u32 %thread, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mad.lo.s32 %rank, %block, %threads, %thread;
  mad.wide.s32 %mine, %rank, 4, %data;
  ${body}
  ret;
}`;
}

export function loadKernel(
  backend: Backend,
  ptx: string,
  checksRaces = false,
  isExternal = false,
): LoadedKernel {
  const checked = checksRaces ? { parameters: [], dynamicShared: [] } : undefined;
  return backend.loadKernel(ptx, {
    name: 'main',
    parameterOffsets: [0],
    parameterBytes: 8,
    checked,
    isExternal,
  });
}

export function setDataPointer(kernel: LoadedKernel, address: number): LoadedKernel {
  kernel.parameters.setBigUint64(0, BigInt(address), true);
  return kernel;
}

export function createLaunchConfig(
  blocks: number | Dim3,
  threads: number | Dim3,
  dynamicSharedBytes = 0,
): BackendLaunchConfig {
  const toDim3 = (size: number | Dim3): Dim3 => (typeof size === 'number' ? [size, 1, 1] : size);
  return { blocks: toDim3(blocks), threadsPerBlock: toDim3(threads), dynamicSharedBytes, cooperative: false };
}

export interface RunOptions extends SimulatorOptions {
  readonly blocks?: number | Dim3;
  readonly threads?: number | Dim3;
  readonly dynamicSharedBytes?: number;
  readonly declarations?: string;
  readonly checksRaces?: boolean;
  readonly isExternal?: boolean;
  readonly observer?: FaultObserver;
  /** The memory that the `data` parameter points to. It is updated in place. By default, 64 zero words. */
  readonly data?: ArrayBufferView;
}

export interface RunResult {
  readonly words: number[];
  readonly fault?: DeviceFault;
  readonly milliseconds: number;
}

export async function runPtx(body: string, options: RunOptions = {}): Promise<RunResult> {
  const { blocks = 1, threads = 1, dynamicSharedBytes, declarations, data = new Int32Array(64) } = options;
  const backend = createSimulator(options);
  const stream = backend.createStream();
  const host = backend.allocatePinnedMemory(data.byteLength);
  new Uint8Array(host.buffer).set(new Uint8Array(data.buffer));
  const address = stream.allocateMemory(data.byteLength);
  const kernel = setDataPointer(
    loadKernel(backend, createPtxModule(body, declarations), options.checksRaces, options.isExternal),
    address,
  );
  const { observer = {} } = options;

  stream.copyMemory(address, host.address, data.byteLength);
  const start = stream.recordEvent(true);
  stream.launchKernel(kernel, createLaunchConfig(blocks, threads, dynamicSharedBytes), observer);
  const end = stream.recordEvent(true);
  stream.copyMemory(host.address, address, data.byteLength);
  await stream.recordEvent(false).waitForCompletion();

  new Uint8Array(data.buffer).set(new Uint8Array(host.buffer));
  const words = Array.from(new Int32Array(host.buffer));
  return { words, fault: observer.fault, milliseconds: end.getMillisecondsSince(start) };
}

/** Runs `body` in one block of `threads` threads, and returns each thread's final %r0. */
export async function runPerThread(
  body: string,
  threads: number,
  options: RunOptions = {},
): Promise<number[]> {
  const data = new Int32Array(threads);
  const { words, fault } = await runPtx(`${body}\nst.global.b32 [%mine], %r0;`, {
    ...options,
    threads,
    data,
  });
  if (fault) throw new Error(fault.message);
  return words;
}

export function createArray<Item>(count: number, createItem: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => createItem(index));
}

/** Crosses a grid barrier `rounds` times on the counter in word 0. Word 1 counts the rounds of thread 0. */
export function createGridBarrierLoop(rounds: number): string {
  return `
    .shared .align 4 .b8 seen[4];
    mov.u32 %r1, 0;
    mov.u32 %r2, %nctaid.x;
    mov.u32 %r3, 0;
    setp.eq.s32 %p0, %thread, 0;
  round:
    setp.ge.s32 %p1, %rank, 1;
    @%p1 bra idle;
    red.global.add.s32 [%data+4], 1;
  idle:
    bar.red.or.pred %p2, 0, !%p1;
    add.s32 %r3, %r3, %r2;
    @!%p0 bra wait;
    red.release.gpu.global.add.u32 [%data], 1;
  spin:
    ld.acquire.gpu.global.u32 %r4, [%data];
    setp.lt.u32 %p3, %r4, %r3;
    @%p3 bra spin;
    ld.global.s32 %r4, [%data+4];
    st.shared.s32 [seen], %r4;
  wait:
    bar.red.and.pred %p2, 0, %p2;
    ld.shared.s32 %r5, [seen];
    add.s32 %r1, %r1, 1;
    setp.lt.s32 %p4, %r5, %r1;
    @%p4 trap;
    setp.lt.s32 %p4, %r1, ${rounds};
    @%p4 bra round;`;
}
