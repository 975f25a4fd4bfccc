// Vector clocks for a whole grid, as immutable trees of blocks, warps and lanes that share their unchanged parts.
import { WARP_SIZE } from '../machine/hardware.js';
import { createLowMask, countSetBits } from '../semantics/bits.js';

/** For each thread in the subtree, the epoch up to which its accesses happen before the owner of the clock. */
export interface VectorClock {
  /** A lower bound of the epochs of all threads in the subtree. */
  readonly minEpoch: number;
  /** An upper bound of those epochs. */
  readonly maxEpoch: number;
  /** The mask of the children that exceed `minEpoch` and are stored. `validMask` has those that exist in the grid. */
  readonly childMask: number;
  readonly validMask: number;
  readonly children: readonly VectorClock[];
}

const NO_CHILDREN: readonly VectorClock[] = [];
const DIGIT_BITS = 5;
const DIGIT_MASK = WARP_SIZE - 1;
/** Merges may visit this many nodes in a burst. Each synchronizing operation adds `MERGE_BUDGET_PER_OPERATION`. */
const MAX_MERGE_BUDGET = 2 ** 22;
const MERGE_BUDGET_PER_OPERATION = 96;

export function createUniformClock(epoch: number): VectorClock {
  return { minEpoch: epoch, maxEpoch: epoch, childMask: 0, validMask: 0, children: NO_CHILDREN };
}

export const EMPTY_CLOCK = createUniformClock(0);

function createNode(
  minEpoch: number,
  childMask: number,
  validMask: number,
  children: readonly VectorClock[],
): VectorClock {
  let maxEpoch = minEpoch;
  let childMinEpoch = childMask === validMask ? children[0].minEpoch : minEpoch;
  for (const child of children) {
    maxEpoch = Math.max(maxEpoch, child.maxEpoch);
    childMinEpoch = Math.min(childMinEpoch, child.minEpoch);
  }
  if (childMinEpoch >= maxEpoch) return createUniformClock(maxEpoch);
  return { minEpoch: Math.max(minEpoch, childMinEpoch), maxEpoch, childMask, validMask, children };
}

/** The operations on the vector clocks of one launch. A thread is identified by its rank in the grid. */
export class VectorClocks {
  /** The bit position of the root's digit in a block index. The shifts -5 and -10 select the warp and the lane. */
  readonly #topShift: number;
  #mergeBudget = MAX_MERGE_BUDGET;
  /** Memoizes the last join, since the lanes of a warp mostly request the same one consecutively. */
  #lastLeft = EMPTY_CLOCK;
  #lastRight = EMPTY_CLOCK;
  #lastResult = EMPTY_CLOCK;
  readonly #blocks: number;

  constructor(
    blocks: number,
    readonly threadsPerBlock: number,
  ) {
    this.#blocks = blocks;
    this.#topShift = DIGIT_BITS * (Math.ceil((32 - Math.clz32(blocks - 1)) / DIGIT_BITS) - 1);
  }

  getBlockIndex(thread: number): number {
    return (thread / this.threadsPerBlock) | 0;
  }

  hasEpoch(clock: VectorClock, thread: number, epoch: number): boolean {
    if (epoch > clock.maxEpoch) return false;
    if (epoch <= clock.minEpoch) return true;
    const block = this.getBlockIndex(thread);
    const inBlock = thread - block * this.threadsPerBlock;
    for (let node = clock, shift = this.#topShift; epoch > node.minEpoch; shift -= DIGIT_BITS) {
      const digit = (shift >= 0 ? block >>> shift : inBlock >>> (shift + 2 * DIGIT_BITS)) & DIGIT_MASK;
      if (((node.childMask >>> digit) & 1) === 0) return false;
      node = node.children[countSetBits(node.childMask & ~(-1 << digit))];
    }
    return true;
  }

  /** Returns the clock with `lanes` of `warp` at `epoch`, and the rest of `block` at `blockEpoch`. */
  createLaneClock(
    block: number,
    blockEpoch: number,
    warp: number,
    lanes: number,
    epoch: number,
  ): VectorClock {
    const { threadsPerBlock } = this;
    const blocks = this.#blocks;
    const topShift = this.#topShift;
    const allLanes = createLowMask(threadsPerBlock - warp * WARP_SIZE);
    let node = createUniformClock(epoch);
    if (lanes !== allLanes)
      node = createNode(0, lanes, allLanes, new Array<VectorClock>(countSetBits(lanes)).fill(node));
    node = createNode(blockEpoch, 1 << warp, createLowMask(Math.ceil(threadsPerBlock / WARP_SIZE)), [node]);
    for (let shift = 0; shift <= topShift; shift += DIGIT_BITS) {
      const index = block >>> shift;
      const siblings = ((blocks - 1) >>> shift) - (index & ~DIGIT_MASK) + 1;
      node = createNode(0, 1 << (index & DIGIT_MASK), createLowMask(siblings), [node]);
    }
    return node;
  }

  replenishMergeBudget(): void {
    this.#mergeBudget = Math.min(this.#mergeBudget + MERGE_BUDGET_PER_OPERATION, MAX_MERGE_BUDGET);
  }

  /**
   * Returns the pointwise maximum of `a` and `b`. When the merge budget is exhausted, it returns an upper bound: a
   * race may be missed, but none is falsely reported.
   */
  joinClocks(a: VectorClock, b: VectorClock): VectorClock {
    if (a === b || a.maxEpoch <= b.minEpoch) return b;
    if (b.maxEpoch <= a.minEpoch) return a;
    if (a !== this.#lastLeft || b !== this.#lastRight) {
      this.#lastResult =
        this.#mergeBudget > 0 ? this.#mergeTrees(a, b) : createUniformClock(Math.max(a.maxEpoch, b.maxEpoch));
      this.#lastLeft = a;
      this.#lastRight = b;
    }
    return this.#lastResult;
  }

  /** Returns `a` or `b` itself where possible, since shared nodes keep later merges short. */
  #mergeTrees(a: VectorClock, b: VectorClock): VectorClock {
    if (a === b || a.maxEpoch <= b.minEpoch) return b;
    if (b.maxEpoch <= a.minEpoch) return a;
    const minEpoch = Math.max(a.minEpoch, b.minEpoch);
    const children: VectorClock[] = [];
    let [isA, isB] = [a.minEpoch === minEpoch, b.minEpoch === minEpoch];
    let [childMask, inA, inB] = [0, 0, 0];
    for (let rest = a.childMask | b.childMask; rest !== 0; rest &= rest - 1) {
      const bit = rest & (~rest + 1);
      const childOfA = a.childMask & bit ? a.children[inA++] : EMPTY_CLOCK;
      const childOfB = b.childMask & bit ? b.children[inB++] : EMPTY_CLOCK;
      const child = this.#mergeTrees(childOfA, childOfB);
      if (child.maxEpoch <= minEpoch) continue;
      isA &&= child === childOfA;
      isB &&= child === childOfB;
      childMask |= bit;
      children.push(child);
    }
    this.#mergeBudget -= children.length;
    if (isA || isB) return isB ? b : a;
    return createNode(minEpoch, childMask, a.validMask | b.validMask, children);
  }
}
