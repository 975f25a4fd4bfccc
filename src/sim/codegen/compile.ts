// Compiles an entry of a PTX module into a `Program`.
import { PtxError, type EntryPoint } from '../../abi/backend.js';
import { isFromCub, findSourcePosition } from '../../ptx/line-table.js';
import {
  UnsupportedInstructionError,
  rejectInstruction,
  getRegister,
  type Instruction,
  type Operand,
  type Register,
} from '../../ptx/syntax.js';
import type { SiteLists } from '../analysis/access-sites.js';
import { DataFlow } from '../analysis/data-flow.js';
import { createDiscardFinder } from '../analysis/discards.js';
import { canHaveSecondResult, canReadStale, isClockRead, JUMPS } from '../analysis/instruction-kinds.js';
import { findLiveRegisters, type Flow } from '../analysis/liveness.js';
import { createReachFinder } from '../analysis/read-sharing.js';
import { classifyVolatileLoads } from '../analysis/volatile-loads.js';
import { createLoopFinder } from '../detectors/spin-loops.js';
import { Layout } from '../linker/layout.js';
import { linkEntry } from '../linker/linker.js';
import type { LoadedModule } from '../linker/loaded-module.js';
import { MAX_THREADS_PER_BLOCK } from '../machine/hardware.js';
import type { Memory } from '../machine/memory.js';
import type { Step } from '../machine/warp.js';
import type { Program } from '../scheduler/program.js';
import { CollectiveOperands } from './collective-operands.js';
import { emitInstruction } from './instructions.js';
import { LaneCode } from './lane-code.js';
import { Operands } from './operands.js';
import { ParameterRegisters } from './parameter-registers.js';
import { evaluateSteps, renderStep } from './render.js';
import { splitIntoSuperblocks, getJumpTarget, type Superblock } from './superblocks.js';
import { isStatefulCall } from './system-calls.js';

export function compileProgram(module: LoadedModule, entryPoint: EntryPoint, isSeeded: boolean): Program {
  try {
    return compileEntry(module, entryPoint, isSeeded);
  } catch (error) {
    if (!(error instanceof UnsupportedInstructionError)) throw error;
    throw new PtxError(error.message, error.ptxLine, findSourcePosition(module.syntax, error.instruction));
  }
}

function compileEntry(module: LoadedModule, entryPoint: EntryPoint, isSeeded: boolean): Program {
  const { syntax, memory } = module;
  const entry = linkEntry(syntax, entryPoint);
  const { instructions } = entry;
  const unsupported = instructions.find(
    (instruction) => instruction.secondResult && !canHaveSecondResult(instruction),
  );
  if (unsupported) rejectInstruction(unsupported, 'the simulator gives it no second result');

  const layout = new Layout(entry, module);
  layout.assignParameterOffsets(entry.parameters, entryPoint);
  const superblocks = splitIntoSuperblocks(instructions, isSeeded);
  const { checked } = entryPoint;
  const flow = checked && new DataFlow(instructions);
  // With a seed, accesses are instrumented even without checks if the memory model can choose stale values.
  const sites =
    (checked ?? (isSeeded && instructions.some(canReadStale)))
      ? {
          accesses: [],
          fences: [],
          flow,
          loadPurposes: flow && classifyVolatileLoads(instructions, flow),
          findReach: checked && createReachFinder(instructions),
          isFromCub: (instruction: Instruction) => isFromCub(syntax, instruction),
        }
      : undefined;
  const { steps, liveAt } = new StepBuilder(
    instructions,
    superblocks,
    layout,
    sites,
    entryPoint.hostFunctions,
  ).buildSteps(memory);
  return {
    steps,
    costs: Int32Array.from(superblocks, ({ start, end }) => Math.max(end - start, 1)),
    registerWords: layout.registerWords,
    predicateCount: layout.predicateCount,
    staticSharedBytes: layout.staticSharedBytes,
    localBytes: entry.localBytes,
    moduleData: module,
    maxThreadsPerBlock: Math.min(entry.maxThreads, MAX_THREADS_PER_BLOCK),
    variables: layout.listNamedVariables(),
    checked,
    isExternal: entryPoint.isExternal === true,
    pauseAtBreakpoint: entryPoint.pauseAtBreakpoint,
    isRepeatable: !instructions.some(
      (instruction) => isClockRead(instruction) || isStatefulCall(instruction),
    ),
    sites,
    findLoop: createLoopFinder(instructions, superblocks, liveAt, layout),
    canDiscardShuffle: createDiscardFinder(instructions),
    findSourcePosition: (instruction) => findSourcePosition(syntax, instruction),
  };
}

interface CollectiveStep extends Flow {
  readonly step: Step;
}

class StepBuilder {
  readonly #parameters: ParameterRegisters;
  readonly #stepStartingAt = new Map<number | undefined, number>();
  readonly #instructions: readonly Instruction[];
  readonly #superblocks: readonly Superblock[];
  readonly #layout: Layout;
  readonly #hostFunctions: EntryPoint['hostFunctions'];
  readonly #sites: SiteLists | undefined;

  constructor(
    instructions: readonly Instruction[],
    superblocks: readonly Superblock[],
    layout: Layout,
    sites: SiteLists | undefined,
    hostFunctions: EntryPoint['hostFunctions'],
  ) {
    this.#hostFunctions = hostFunctions;
    this.#instructions = instructions;
    this.#superblocks = superblocks;
    this.#layout = layout;
    this.#sites = sites;
    this.#parameters = new ParameterRegisters(instructions);
    superblocks.forEach(({ start }, step) => {
      if (!this.#stepStartingAt.has(start)) this.#stepStartingAt.set(start, step);
    });
  }

  buildSteps(memory: Memory): { steps: Step[]; liveAt: Set<Register>[] } {
    const parts = this.#superblocks.map((superblock, step) => this.#translateSuperblock(superblock, step));
    const liveAt = findLiveRegisters(parts);
    const sources = parts.map((part, step) =>
      part instanceof LaneCode ? renderStep(part, step, liveAt) : 'null',
    );
    const generated = evaluateSteps(sources, this.#instructions, memory, this.#sites);
    return {
      steps: parts.map((part, step) => (part instanceof LaneCode ? generated[step] : part.step)),
      liveAt,
    };
  }

  #translateSuperblock(
    { start, end, collective, isGuardTest }: Superblock,
    index: number,
  ): LaneCode | CollectiveStep {
    const next = index + 1 < this.#superblocks.length ? index + 1 : undefined;
    const first = this.#instructions[start];
    if (collective) {
      const operands = new CollectiveOperands(first, index + 1, this.#layout);
      const step = collective(operands);
      return { step, inputs: operands.inputs, exits: [{ target: next, written: operands.written }] };
    }

    const code = new LaneCode(this.#layout, this.#sites, this.#hostFunctions, this.#parameters);
    if (isGuardTest && first.guard) emitBranch(code, first, first.guard, false, index + 2);
    for (let position = start; position < end; position++) {
      const instruction = this.#instructions[position];
      if (!JUMPS.has(instruction.opcode)) {
        emitInstruction(new Operands(code, instruction, position));
        continue;
      }
      const target = this.#stepStartingAt.get(getJumpTarget(instruction));
      if (!instruction.guard) {
        code.addExit(target);
        return code;
      }
      emitBranch(code, instruction, instruction.guard, true, target);
    }
    code.addExit(next);
    return code;
  }
}

/** Emits an exit to step `target` for the lanes in which `guard` evaluates to `outcome`. */
function emitBranch(
  code: LaneCode,
  instruction: Instruction,
  guard: Operand,
  outcome: boolean,
  target?: number,
): void {
  const negated = guard.kind === 'name' && guard.negated;
  code.addConditionalExit(getRegister(instruction, guard, 1), negated === outcome, target);
}
