// The passes, in order, and the driver that runs, verifies and prints them.
import { channel } from 'node:diagnostics_channel';
import type { Instruction, KernelIr } from '../ir/ir.js';
import { printKernel } from '../ir/printer.js';
import { verifyKernel } from '../ir/verifier.js';
import { flattenInstructions, replaceLoops, rewriteBodies } from '../ir/walk.js';
import { convergePolls } from './converge-polls.js';
import { removeDeadCode } from './dead-code.js';
import { demoteFloats } from './demote-floats.js';
import { EXPANSIONS } from './expand.js';
import { flattenControlFlow } from './flatten-control-flow.js';
import { foldFullWarps } from './fold-full-warps.js';
import { hoistLoopHeader } from './hoist-headers.js';
import { hoistLoopInvariants } from './hoist-invariants.js';
import { aggregateAtomics } from './large-launch/aggregate-atomics.js';
import { vectorizeRanges } from './large-launch/vectorize-ranges.js';
import { forwardExitLoads } from './loops/forward-exit-loads.js';
import { versionLoops } from './loops/loop-versioning.js';
import { hoistInvariantLoads } from './loops/hoist-loads.js';
import { predicateChecks } from './loops/predicate-checks.js';
import { unswitchGuards } from './loops/unswitch-guards.js';
import { batchLoads } from './loops/batch-loads.js';
import { mergeExitTests } from './loops/merge-exit-tests.js';
import { splitExitTests } from './loops/split-exit-tests.js';
import { mergeJoins } from './merge-joins.js';
import { removeCoveredPoll, removeShortLoopPoll } from './polls.js';
import { prefetchLoads } from './prefetch-loads.js';
import { scheduleChecks } from './schedule-checks.js';
import { simplifyInstructions } from './simplify.js';
import { stripMineLoops } from './loops/strip-mine.js';
import { unrollCountedLoops } from './unroll-counted.js';
import { unrollLoops } from './unroll.js';
import { insertWarpSyncs } from './warp-sync.js';

export interface Pass {
  readonly name: string;
  /** Returns the kernel's new body. It may modify and reuse the instructions of `kernel.body`. */
  readonly run: (kernel: KernelIr) => Instruction[];
}

const MAX_SIMPLE_KERNEL_SIZE = 27;

/**
 * Whether `kernel` is a simple elementwise kernel that has another version for large launches. In this one a thread runs
 * few iterations, so transforming its loop would only delay the first call.
 */
function isSmallLaunch({ largeLaunch, isForLargeLaunch, body }: KernelIr): boolean {
  return !!largeLaunch && !isForLargeLaunch && flattenInstructions(body).length <= MAX_SIMPLE_KERNEL_SIZE;
}

/** These run before the launch requirements are read from the IR, which needs folded lengths. */
export const CANONICALIZATION_PASSES: readonly Pass[] = [
  { name: 'simplify', run: ({ body }) => simplifyInstructions(body) },
  { name: 'remove-dead-code', run: ({ body }) => removeDeadCode(body) },
];

export const OPTIMIZATION_PASSES: readonly Pass[] = [
  { name: 'remove-covered-polls', run: ({ body }) => replaceLoops(body, removeCoveredPoll) },
  {
    name: 'remove-annotations',
    run: ({ body }) => rewriteBodies(body, (list) => list.filter(({ kind }) => kind !== 'annotation')),
  },
  { name: 'fold-full-warps', run: foldFullWarps },
  { name: 'demote-floats', run: ({ body }) => demoteFloats(body) },
  { name: 'split-exit-tests', run: ({ body }) => replaceLoops(body, splitExitTests) },
  { name: 'hoist-loop-headers', run: ({ body }) => replaceLoops(body, hoistLoopHeader) },
  { name: 'hoist-invariant-loads', run: ({ body }) => replaceLoops(body, hoistInvariantLoads) },
  // The interval of a loop parameter depends on that of its step, which is known only after the first simplification.
  { name: 'simplify-loops', run: ({ body }) => removeDeadCode(simplifyInstructions(body)) },
  { name: 'unroll-loops', run: ({ body }) => unrollLoops(body) },
  { name: 'remove-short-loop-polls', run: ({ body }) => replaceLoops(body, removeShortLoopPoll) },
  { name: 'prefetch-loads', run: ({ body }) => prefetchLoads(body) },
  { name: 'vectorize-ranges', run: vectorizeRanges },
  { name: 'aggregate-atomics', run: aggregateAtomics },
  {
    name: 'version-loops',
    run: (kernel) => (isSmallLaunch(kernel) ? kernel.body : versionLoops(kernel.body)),
  },
  { name: 'unswitch-guards', run: unswitchGuards },
  { name: 'merge-exit-tests', run: ({ body }) => replaceLoops(body, mergeExitTests) },
  { name: 'predicate-checks', run: ({ body }) => predicateChecks(body) },
  {
    name: 'strip-mine-loops',
    run: (kernel) => (isSmallLaunch(kernel) ? kernel.body : stripMineLoops(kernel)),
  },
  { name: 'unroll-counted-loops', run: unrollCountedLoops },
  { name: 'forward-exit-loads', run: ({ body }) => forwardExitLoads(body) },
  // This is the last pass that may rely on intervals: later ones move operations to where those may not hold.
  { name: 'expand', run: ({ body }) => removeDeadCode(simplifyInstructions(body, EXPANSIONS)) },
  { name: 'hoist-loop-invariants', run: ({ body }) => replaceLoops(body, hoistLoopInvariants) },
  { name: 'schedule-checks', run: ({ body }) => scheduleChecks(body) },
  { name: 'batch-loads', run: ({ body }) => replaceLoops(body, batchLoads) },
  // The rest work around bugs in ptxas. They come last, because they depend on the final control flow.
  { name: 'insert-warp-syncs', run: ({ body }) => insertWarpSyncs(body) },
  { name: 'merge-joins', run: mergeJoins },
  { name: 'converge-polls', run: convergePolls },
  { name: 'flatten-control-flow', run: flattenControlFlow },
];

/** `stage` is `lower` or the name of a pass. Subscribers run synchronously, and may replace `kernel.body`. */
export interface StageEvent {
  readonly stage: string;
  readonly kernel: KernelIr;
}

/** Publishes a `StageEvent` after each stage. Tests subscribe to it to inspect or mutate the IR. */
export const stageChannel = channel('warpstep:compiler:stage');

/** Prints `kernel` if WARPSTEP_DUMP_IR is `1` or lists `stage`, and verifies it if WARPSTEP_VERIFY_IR is set. */
export function finishStage(stage: string, kernel: KernelIr): void {
  const { WARPSTEP_DUMP_IR: dumpedStages, WARPSTEP_VERIFY_IR: shouldVerify } = process.env;
  if (dumpedStages === '1' || dumpedStages?.split(',').includes(stage))
    process.stderr.write(`; IR after ${stage}\n${printKernel(kernel)}\n\n`);
  if (shouldVerify) verifyKernel(kernel, stage);
  if (stageChannel.hasSubscribers) stageChannel.publish({ stage, kernel } satisfies StageEvent);
}

export function runPasses(passes: readonly Pass[], kernel: KernelIr): void {
  for (const { name, run } of passes) {
    kernel.body = run(kernel);
    finishStage(name, kernel);
  }
}
