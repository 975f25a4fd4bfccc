// Computes the backward slice of a loop from its exits, memory accesses and collectives. A spin counter, a back-off
// delay and the clock that drives it fall outside the slice, and so cannot hide a deadlock.
import type { Instruction, Register } from '../../ptx/syntax.js';
import { findBranchTarget, listRegisters, listResults } from './data-flow.js';
import { isAbortFlagLoad, isAbortFlagTest } from './hints.js';
import { isClockRead, isCollective, isLoad, isMemoryWrite } from './instruction-kinds.js';

const CONTROL_EFFECT_NAMES = new Set(['brx', 'ret', 'exit', 'trap', 'call']);
/** Sentinel indices: the paths from an instruction first reach several different instructions of the slice, or none. */
const [SEVERAL, NONE] = [-1, -2];

export interface LoopSlice {
  readonly kept: ReadonlySet<Instruction>;
  readonly registers: ReadonlySet<Register>;
  /** Returns the instructions that are reachable from kernel index `first` without executing any of the slice. */
  readonly findIdleInstructions: (first: number) => Set<Instruction>;
}

/** The carry flag is not tracked as a register, so the instructions that set it count too. */
function hasEffect(instruction: Instruction): boolean {
  const { name, modifiers } = instruction.opcode;
  if (isLoad(instruction)) return !isAbortFlagLoad(instruction);
  return (
    isMemoryWrite(instruction) ||
    isCollective(instruction) ||
    CONTROL_EFFECT_NAMES.has(name) ||
    modifiers.includes('cc')
  );
}

/** Slices the loop `body`, whose first instruction has the index `start` in the kernel. */
export function sliceLoop(body: readonly Instruction[], start: number): LoopSlice {
  const successors = body.map((instruction, index) => {
    const target = findBranchTarget(instruction);
    // An abort does not count as an exit from a deadlock.
    if (target === undefined || (index > 0 && isAbortFlagTest(body[index - 1]))) return [index + 1];
    const inside = target >= start && target < start + body.length;
    // Each exit target gets a distinct index past the end of the body.
    const taken = inside ? target - start : body.length + 1 + target;
    return instruction.guard ? [taken, index + 1] : [taken];
  });
  const writers = new Map<Register, Instruction[]>();
  for (const instruction of body)
    for (const register of listResults(instruction)) writers.getOrInsert(register, []).push(instruction);

  const kept = new Set<Instruction>();
  const registers = new Set<Register>();
  function addToSlice(instructions: readonly Instruction[]): void {
    const pending = new Set(instructions);
    for (const instruction of pending) {
      kept.add(instruction);
      for (const register of listRegisters(instruction, [instruction.guard, ...instruction.operands])) {
        if (!registers.has(register)) for (const writer of writers.get(register) ?? []) pending.add(writer);
        registers.add(register);
      }
    }
  }

  /** Returns the last branches that decide which instruction of the slice executes next. */
  function findDecisions(): Instruction[] {
    const firstKept = body.map((instruction, index) => (kept.has(instruction) ? index : NONE));
    const listFirstKeptAfter = (index: number): number[] =>
      successors[index].map((next) => firstKept[next] ?? next);
    for (let hasChanged = true; hasChanged;) {
      hasChanged = false;
      for (let index = body.length - 1; index >= 0; index--) {
        if (kept.has(body[index])) continue;
        const [first = NONE, second = first] = listFirstKeptAfter(index).filter((next) => next !== NONE);
        const joined = first === second ? first : SEVERAL;
        hasChanged ||= joined !== firstKept[index];
        firstKept[index] = joined;
      }
    }
    return body.filter(
      (_, index) => firstKept[index] === SEVERAL && listFirstKeptAfter(index).some((next) => next >= 0),
    );
  }

  function findIdleInstructions(first: number): Set<Instruction> {
    const isIdle = (index: number): boolean => index < body.length && !kept.has(body[index]);
    const reached = new Set([first - start].filter(isIdle));
    for (const index of reached) for (const next of successors[index].filter(isIdle)) reached.add(next);
    return new Set([...reached].map((index) => body[index]));
  }

  // A loop with no effect can only wait for a clock.
  let found = body.filter(body.some(hasEffect) ? hasEffect : isClockRead);
  for (; found.length > 0; found = findDecisions()) addToSlice(found);
  return { kept, registers, findIdleInstructions };
}
