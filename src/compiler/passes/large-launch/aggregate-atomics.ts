// Aggregates atomics within each block. Updates whose results are unused go to a table in shared memory, which the block
// adds to the array as it ends. Nothing else in the kernel may access the array, so no thread can observe the delay.
import { MAX_THREADS_PER_BLOCK } from '../../../abi/scalars.js';
import { ControlBuilder } from '../../ir/control-builder.js';
import { isIntrinsic } from '../../ir/effects.js';
import type { Atomic, Instruction, KernelIr, Value } from '../../ir/ir.js';
import { WORD_BYTES } from '../../ir/vector-access.js';
import { cloneBody, flattenInstructions, rewriteBodies } from '../../ir/walk.js';
import { getMaxTripCount, matchInductionVariable, matchLoopForm } from '../../analysis/loop-form.js';
import { removeDeadCode } from '../dead-code.js';
import { simplifyInstructions } from '../simplify.js';
import {
  createArgumentFinder,
  emitDisjointTest,
  findAccumulations,
  isPureComputation,
  type ArrayExtent,
} from './accesses.js';
import { AggregationTable } from './aggregation-table.js';
import { createBlockSize, emitRankInBlock, requestLargeLaunch } from './launch.js';
import { StrideAnalysis } from './streams.js';

/** Below this many iterations, contention costs less than the rest of a launch. */
const MIN_RANGE_LENGTH = 2 ** 15;
/** The tables take at most 64 KB of a full multiprocessor, which leaves most of its L1 cache. */
const TABLE_BYTES_PER_THREAD = 32;
const MAX_TABLE_COUNT = 4;
const MAX_VERSIONED_SIZE = 1000;

/** Returns the address if `instruction` accesses global memory. The vector accesses are inline PTX. */
function getGlobalAddress(instruction: Instruction): Value | undefined {
  if ('space' in instruction) return instruction.space === 'global' ? instruction.args[0] : undefined;
  return instruction.kind === 'inlineAsm' && instruction.isPlainAccess ? instruction.args[0] : undefined;
}

/**
 * Whether `instruction` allows a block barrier at the kernel's end, and cannot tell the host that updates are complete.
 * A thread that returns early would wait at that barrier, where a collective expects it to have exited.
 */
function allowsAggregation(instruction: Instruction): boolean {
  if (instruction.args.some(({ input }) => input?.kind === 'shared' || input?.kind === 'dynamicShared'))
    return false;
  if (!isIntrinsic(instruction)) return true;
  if (instruction.kind === 'atomic') return instruction.scope !== 'sys';
  return instruction.kind === 'inlineAsm' && (instruction.isPlainAccess || isPureComputation(instruction));
}

/** Returns the atomics among `instructions` that are likely to contend, and whose delay the host would not notice. */
function findCandidates(instructions: readonly Instruction[]): Set<Instruction> {
  const accumulations = findAccumulations(instructions);
  const repeated = new Set<Instruction>();
  let mayRunLong = false;
  for (const loop of instructions.filter((each) => each.kind === 'loop')) {
    const form = matchLoopForm(loop);
    mayRunLong ||= !loop.isGridRange && (!form || getMaxTripCount(form) === undefined);
    const variable = loop.isGridRange ? form && matchInductionVariable(form) : undefined;
    const strides = variable && new StrideAnalysis(loop, loop.label.parameters[variable.index]);
    for (const atomic of flattenInstructions(loop.body).filter((each) => accumulations.has(each))) {
      repeated.add(atomic);
      if (strides?.findPosition(atomic.args[0])) accumulations.delete(atomic);
    }
  }
  // A fixed element in a long loop may be a progress counter, which the host reads with `peek`.
  const isCandidate = (atomic: Instruction): boolean => {
    const { definition, input } = atomic.args[0];
    const isFixed = input !== undefined || definition?.args[1]?.constant !== undefined;
    return repeated.has(atomic) ? !(isFixed && mayRunLong) : isFixed;
  };
  return new Set(accumulations.values().filter(isCandidate));
}

/** Maps each array argument that the kernel accesses to those accesses. */
function groupAccessesByArray(
  kernel: KernelIr,
  instructions: readonly Instruction[],
): [Map<ArrayExtent, Instruction[]>, Set<Instruction>] {
  const findArguments = createArgumentFinder(kernel, instructions);
  const groups = new Map<ArrayExtent, Instruction[]>();
  const ambiguous = new Set<Instruction>();
  for (const instruction of instructions) {
    const address = getGlobalAddress(instruction);
    const arrays = address ? findArguments(address) : [];
    for (const array of arrays) groups.getOrInsert(array, []).push(instruction);
    if (arrays.length > 1) ambiguous.add(instruction);
  }
  return [groups, ambiguous];
}

export function aggregateAtomics(kernel: KernelIr): Instruction[] {
  const instructions = flattenInstructions(kernel.body);
  if (!instructions.some(({ kind }) => kind === 'atomic') || !instructions.every(allowsAggregation))
    return kernel.body;
  const [groups, ambiguous] = groupAccessesByArray(kernel, instructions);
  const candidates = findCandidates(instructions).difference(ambiguous);
  const targets = (
    [...groups].filter(([, accesses]) => accesses.every((each) => candidates.has(each))) as [
      ArrayExtent,
      Atomic[],
    ][]
  )
    .filter(([, atomics]) => atomics.every(({ operation }) => operation === atomics[0].operation))
    .filter(([{ elementBytes }, [{ operation }]]) => elementBytes === WORD_BYTES || operation === 'add')
    .slice(0, MAX_TABLE_COUNT);
  if (
    targets.length === 0 ||
    !requestLargeLaunch(kernel, { minLength: MIN_RANGE_LENGTH, aggregatesAtomics: true })
  )
    return kernel.body;

  const builder = new ControlBuilder(targets[0][1][0].location);
  const threads = { first: emitRankInBlock(builder, kernel), step: createBlockSize(kernel) };
  const maxBytes =
    (TABLE_BYTES_PER_THREAD * Number(threads.step.constant ?? MAX_THREADS_PER_BLOCK)) / targets.length;
  const tableByAtomic = new Map<Instruction, AggregationTable>();
  const tables = targets.map(([array, atomics]) => {
    const isEnabled = builder.emitConjunction(
      emitDisjointTest(
        builder,
        [array],
        [...groups.keys()].filter((other) => other !== array),
      ),
    );
    const table = new AggregationTable(builder, { array, atomics, maxBytes, isEnabled, threads });
    for (const atomic of atomics) tableByAtomic.set(atomic, table);
    return table;
  });
  const emitBarrier = (): unknown => builder.emitIntrinsic({ kind: 'barrier', mode: 'block' }, []);
  for (const table of tables) table.emitInitialization();
  emitBarrier();
  const replaceAtomic = (instruction: Instruction): Instruction[] => {
    const table = tableByAtomic.get(instruction);
    return table ? builder.collectInstructions(() => table.emitUpdate(instruction as Atomic)) : [instruction];
  };
  const body = rewriteBodies(kernel.body, (list) => list.flatMap(replaceAtomic));
  // The simplifier specializes the first copy to its condition.
  builder.emitBlock([], (done) => {
    const emitCopy = (): void => {
      for (const instruction of cloneBody(body, new Map())) builder.body.push(instruction);
      builder.emitJump(done);
    };
    if (instructions.length <= MAX_VERSIONED_SIZE)
      builder.emitIf(
        builder.emitConjunction(tables.map(({ fastPathCondition }) => fastPathCondition)),
        emitCopy,
      );
    emitCopy();
  });
  emitBarrier();
  for (const table of tables) table.emitFlush();
  return removeDeadCode(simplifyInstructions(builder.body));
}
