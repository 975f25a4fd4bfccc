// Finds the loops that could be spin waits, and the state that determines a lane's behavior in each.

import type { Instruction, Register } from '../../ptx/syntax.js';
import { findBranchTarget, listRegisters, listResults } from '../analysis/data-flow.js';
import { isAbortFlagLoad } from '../analysis/hints.js';
import { isClockRead, isCollective, isLoad, isStrongAccess } from '../analysis/instruction-kinds.js';
import { sliceLoop } from '../analysis/loop-slice.js';
import type { Layout } from '../linker/layout.js';
import type { Warp } from '../machine/warp.js';

/** A loop that could be a spin wait. While memory is unchanged, a lane's behavior in it depends only on its state. */
export interface Loop {
  /** Its loads and atomics, strong ones first. A loop with none can only wait for lanes that have some. */
  readonly reads: readonly Instruction[];
  readonly hasCollectives: boolean;
  /** Whether it also depends on a clock. Its state then leaves out the values that come from the clock. */
  readonly dependsOnClock: boolean;
  /** Returns the state of `lane` at the back edge from step `from` to step `to`, unless that iteration may have run nothing of the slice. */
  serializeState(warp: Warp, lane: number, from: number, to: number): string | undefined;
}

/** Returns the loop from step `first` to a back edge in step `last`, unless it cannot be waiting. */
export type LoopFinder = (first: number, last: number) => Loop | undefined;

/** Whether `instruction` reads memory that another thread of the launch can write. */
function isSharedStateRead(instruction: Instruction): boolean {
  const { name, space = 'global' } = instruction.opcode;
  const isRead = (isLoad(instruction) && !isAbortFlagLoad(instruction)) || name === 'atom';
  return isRead && (space === 'global' || space === 'shared');
}

/** Returns the registers whose values the instructions of `slice` compute from a clock. */
function findClockValues(slice: readonly Instruction[]): Set<Register> {
  const values = new Set(slice.filter(isClockRead).flatMap(listResults));
  for (let size = 0; size < values.size;) {
    size = values.size;
    for (const instruction of slice)
      if (listRegisters(instruction, instruction.operands.slice(1)).some((register) => values.has(register)))
        for (const register of listResults(instruction)) values.add(register);
  }
  return values;
}

function serializeLocalMemory(warp: Warp, lane: number): string {
  const { buffer, byteOffset, byteLength } = warp.getLocalSegment(lane).view;
  return Buffer.from(buffer, byteOffset, byteLength).toString('latin1');
}

export function createLoopFinder(
  instructions: readonly Instruction[],
  superblocks: readonly { start: number; end: number }[],
  liveAt: readonly ReadonlySet<Register>[],
  layout: Layout,
): LoopFinder {
  function serializeRegister({ words, predicates }: Warp, lane: number, register: Register): string {
    const slot = layout.getSlot(register);
    if (register.width === 1) return `${(predicates[slot] >>> lane) & 1}`;
    return register.width === 64
      ? `${words[slot + 2 * lane]},${words[slot + 2 * lane + 1]}`
      : `${words[slot + lane]}`;
  }

  function analyzeLoop(first: number, last: number): Loop | undefined {
    const { start } = superblocks[first];
    const code = instructions.slice(start, superblocks[last].end);
    // The instructions after the last back edge in the last step are outside the loop.
    const end = code.findLastIndex((instruction, index) => {
      const target = findBranchTarget(instruction) ?? -1;
      return target >= start && target <= start + index;
    });
    const body = code.slice(0, end < 0 ? undefined : end + 1);
    const reads = body.filter(isSharedStateRead);
    const hasCollectives = body.some(isCollective);
    if (reads.length === 0 && !hasCollectives && !body.some(isClockRead)) return undefined;
    const { kept, registers, findIdleInstructions } = sliceLoop(body, start);
    const slice = body.filter((instruction) => kept.has(instruction));
    // The active mask can differ between iterations that have the same registers and memory.
    if (slice.some(({ opcode }) => opcode.name === 'activemask')) return undefined;
    const clockValues = findClockValues(slice);
    const dependsOnClock = clockValues.size > 0;
    if (reads.length === 0 && !hasCollectives && !dependsOnClock) return undefined;

    const compared = new Map<number, Register[] | undefined>();
    /**
     * Returns undefined for the back edge of an inner loop that can skip the whole slice: a repeat there proves
     * nothing.
     */
    function listStateRegisters(from: number, to: number): Register[] | undefined {
      const header = superblocks[to].start;
      const branches = instructions.slice(superblocks[from].start, superblocks[from].end);
      const idle = findIdleInstructions(header);
      const isIteration = !branches.some((branch) => findBranchTarget(branch) === header && idle.has(branch));
      return isIteration
        ? [...liveAt[to]].filter((register) => registers.has(register) && !clockValues.has(register))
        : undefined;
    }
    return {
      reads: reads.toSorted((a, b) => Number(isStrongAccess(b)) - Number(isStrongAccess(a))),
      hasCollectives,
      dependsOnClock,
      serializeState(warp, lane, from, to) {
        const edge = from * superblocks.length + to;
        if (!compared.has(edge)) compared.set(edge, listStateRegisters(from, to));
        const start = `${to}${layout.comparesLocals && !dependsOnClock ? serializeLocalMemory(warp, lane) : ''}`;
        return compared
          .get(edge)
          ?.reduce((state, register) => `${state},${serializeRegister(warp, lane, register)}`, start);
      },
    };
  }

  const loops = new Map<number, Loop | undefined>();
  return (first, last) => {
    const key = first * superblocks.length + last;
    return loops.getOrInsertComputed(key, () => analyzeLoop(first, last));
  };
}
