// Small random kernels: a list of operations, each by one thread of two blocks, and its PTX.
import type { Choices } from '../property/choices.js';

export const BLOCKS = 2;
export const THREADS = 33;
/** Two lanes of one warp, and one of another. The other threads only arrive at the block's barriers. */
const ACTIVE_THREADS = [0, 1, 32];
export const ACTIVE_RANKS = [0, 1].flatMap((block) =>
  ACTIVE_THREADS.map((thread) => block * THREADS + thread),
);
const [DATA, FLAGS] = [
  ['data+0', 'data+4', 'cells+0'],
  ['data+8', 'data+12', 'cells+4'],
];
/** Several weak stores write this value, so that some of them do not change memory. */
const COMMON_VALUE = 7;

export type Order = 'weak' | 'relaxed' | 'acquire' | 'release' | 'acq_rel' | 'sc';

export interface Operation {
  readonly kind: 'load' | 'store' | 'exchange' | 'reduce' | 'fence' | 'block barrier' | 'warp sync';
  /** Ranks in the grid. Only a barrier or a sync has several. */
  readonly threads: readonly number[];
  readonly order?: Order;
  readonly scope?: 'cta' | 'gpu';
  readonly address?: string;
  readonly value?: number;
}

export const getBlockIndex = (thread: number) => Math.floor(thread / THREADS);

function createBlockBarrier(block: number): Operation {
  return { kind: 'block barrier', threads: ACTIVE_RANKS.filter((rank) => getBlockIndex(rank) === block) };
}

/** Shared memory is written first, so that no read finds it uninitialized. */
export const PROLOGUE: Operation[] = [0, 1].flatMap((block) => [
  ...['cells+0', 'cells+4'].map((address): Operation => ({
    kind: 'store',
    threads: [block * THREADS],
    order: 'weak',
    address,
    value: 0,
  })),
  createBlockBarrier(block),
]);

export function generateOperations(choices: Choices): Operation[] {
  const ranks = choices.generateList(2, 4, () => choices.pickElement(ACTIVE_RANKS));
  const [data, flags] = [DATA, FLAGS].map((all) =>
    choices.generateList(1, 2, () => choices.pickElement(all)),
  );
  const narrowShare = choices.pickElement([0, 0.1, 0.5]);
  const pickScope = () => (choices.drawBoolean(narrowShare) ? 'cta' : 'gpu');
  const pickFlag = () => choices.pickElement(choices.drawBoolean(0.9) ? flags : data);
  // Without releases, the detector drops the reads that two others make redundant.
  const strongShare = choices.pickElement([0, 1, 1, 1, 1]);
  let rank = ranks[0];
  return choices.generateList(20, 60, (index) => {
    if (choices.drawBoolean(0.3)) rank = choices.pickElement(ranks);
    const [threads, value] = [[rank], 2 ** 20 + 1000 * index * (index + 1)];
    const defineStrongAccess = (kind: Operation['kind'], orders: string) => (): Operation => ({
      kind,
      threads,
      order: choices.pickWord(orders) as Order,
      scope: pickScope(),
      address: kind === 'fence' ? undefined : pickFlag(),
      value,
    });
    const defineWeakAccess = (kind: Operation['kind'], stored?: number) => (): Operation => ({
      kind,
      threads,
      order: 'weak',
      address: choices.pickElement(choices.drawBoolean(0.9) ? data : flags),
      value: stored,
    });
    const first = getBlockIndex(rank) * THREADS;
    return choices.pickWeightedOption<Operation>([
      [4, defineWeakAccess('load')],
      [3, defineWeakAccess('store', value)],
      [1, defineWeakAccess('store', COMMON_VALUE)],
      [4 * strongShare, defineStrongAccess('load', 'relaxed acquire')],
      [3 * strongShare, defineStrongAccess('store', 'relaxed release')],
      [3 * strongShare, defineStrongAccess('exchange', 'relaxed acquire release acq_rel')],
      [strongShare, defineStrongAccess('reduce', 'relaxed release')],
      [3 * strongShare, defineStrongAccess('fence', 'acq_rel sc')],
      [0.5, () => createBlockBarrier(getBlockIndex(rank))],
      [0.5, () => ({ kind: 'warp sync', threads: [first, first + 1] })],
    ]);
  });
}

function formatInstruction({ kind, order, scope, address = '', value }: Operation): string {
  const isShared = address.startsWith('cells');
  const modifiers = `${order === 'weak' ? '' : `.${order}.${scope}`}.${isShared ? 'shared' : 'global'}`;
  const at = `[${isShared ? '' : '%'}${address}]`;
  return {
    load: `ld${modifiers}.b32 %r0, ${at}`,
    store: `st${modifiers}.b32 ${at}, ${value}`,
    exchange: `atom${modifiers}.exch.b32 %r0, ${at}, ${value}`,
    reduce: `red${modifiers}.add.u32 ${at}, ${value}`,
    fence: `fence.${order}.${scope}`,
    'block barrier': 'barrier.sync 0',
    'warp sync': 'bar.warp.sync 3',
  }[kind];
}

/** Source line k + 1 is operation k. All threads yield between operations, so that they run roughly in that order. */
export function formatKernelBody(operations: readonly Operation[]): string {
  const lines = operations.map((operation, index) => {
    const [first] = operation.threads;
    const count = operation.kind === 'block barrier' ? THREADS : operation.threads.length;
    const test = `sub.u32 %r1, %rank, ${first}; setp.lt.u32 %p0, %r1, ${count};`;
    return `.loc 1 ${index + 1} 1\n${test} @%p0 ${formatInstruction(operation)}; nanosleep.u32 1;`;
  });
  return ['.shared .align 4 .b8 cells[8];', ...lines].join('\n');
}
