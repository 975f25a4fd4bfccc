// The kernels of a stencil: one that is only compiled, to measure the rule, and those that run it.
import {
  kernel,
  memoizeKernels,
  relaxed,
  warp,
  type DeviceArray,
  type i32,
  type Kernel,
  type TypedArray,
} from 'warpstep';
import { runPlainLoop, runTiledLoop, type RunBuffers } from './device-loop.js';
import type { Pass, SlabWindow } from './pass.js';
import { runPlainPass } from './plain-pass.js';
import { speculateRule, type Rule } from './rule.js';
import type { TileGrid } from './tiles/tile.js';
import { createTileLayout, freezeDeeply, type BlockShape, type TileLayout } from './tiles/tile-layout.js';
import { createTileProgram } from './tiles/tile-program.js';
import { castVotes, runTiledPass } from './tiles/tiled-pass.js';
import type { StencilResult } from './types.js';
import { createRunState, FAILURE_VOTE, type RunState } from './votes.js';

// In the type of a kernel's parameter, a list must be a tuple or of unknown type.
type AxesArgument = [i32, i32?, i32?];
type TileGridArgument = {
  tileCounts: AxesArgument;
  halos: AxesArgument;
  depth: i32;
  segmentLength: i32;
  segmentCount: i32;
};
type PassArgument = { sources: unknown; targets: unknown; shape: AxesArgument; window: SlabWindow };

/** Runs up to `maxRounds` rounds. */
export type LoopKernel = Kernel<
  [
    fields: TypedArray[],
    spares: TypedArray[],
    shape: readonly number[],
    maxRounds: number,
    parameters: unknown,
    tileGrid?: TileGrid,
    progress?: Int32Array,
  ],
  StencilResult
>;

/** Which rounds a pass runs. */
export type PassRounds = Pick<RunState, 'rounds' | 'isExhaustive'> & { roundCount: i32 };

/** Runs one pass over a slab, and adds its votes to `votes[0]`. */
export type PassKernel = Kernel<
  [pass: Pass, rounds: PassRounds, votes: Int32Array, parameters: unknown, tileGrid?: TileGrid],
  void
>;

export interface KernelPair {
  readonly loopKernel: LoopKernel;
  readonly passKernel: PassKernel;
}

/** The size of one evaluation of `update`. */
export interface RuleCost {
  readonly operationCount: number;
  readonly loadCount: number;
  readonly canStream: boolean;
}

/** A neighbourhood is a tuple for each axis, and a tuple that is indexed at run time has at most 64 elements. */
const MAX_TILED_RADIUS = 31;
/** The elements within the radius of one cell, above which tiles take too long to compile. */
const MAX_TILED_NEIGHBOURHOOD = 384;

/** The type of `kernel` rejects a parameter of unknown type, which takes the type of its argument. */
function createUntypedKernel(fn: (...args: never[]) => unknown): unknown {
  return kernel<() => void>(fn);
}

/** Returns kernels with tiles of `layout`, or without tiles. Neither is compiled before its first launch. */
function createKernels(rule: Rule, layout?: TileLayout): KernelPair {
  function runStencil(
    fields: unknown,
    spares: unknown,
    shape: AxesArgument,
    maxRounds: i32,
    parameters?: unknown,
    tileGrid?: TileGridArgument,
    progress?: Int32Array,
  ): StencilResult {
    'use gpu';
    const run = { fields, spares, shape, progress } as RunBuffers;
    const boundRule = { ...rule, fields: run.fields, parameters };
    const state: RunState = createRunState(maxRounds);
    const program = layout && createTileProgram(boundRule, layout, run, tileGrid as TileGrid);
    if (program) runTiledLoop(program, run, tileGrid!.depth, state);
    if (!program || program.canFail) runPlainLoop(boundRule, run, state);
    return { rounds: state.rounds, hasConverged: state.hasConverged };
  }

  function runStencilPass(
    buffers: PassArgument,
    { rounds, isExhaustive, roundCount }: PassRounds,
    votes: Int32Array,
    parameters?: unknown,
    tileGrid?: TileGridArgument,
  ): void {
    'use gpu';
    const pass = buffers as Pass;
    const boundRule = { ...rule, fields: pass.sources, parameters };
    if (!layout) {
      if (!warp.all(runPlainPass(boundRule, pass, rounds)) && warp.rank === 0) relaxed.or(votes, 0, 1);
      return;
    }
    const program = createTileProgram(boundRule, layout, pass, tileGrid as TileGrid);
    if (!program) relaxed.or(votes, 0, FAILURE_VOTE);
    else castVotes(program, votes, 0, runTiledPass(program, pass, roundCount, isExhaustive));
  }

  return {
    loopKernel: createUntypedKernel(runStencil) as LoopKernel,
    passKernel: createUntypedKernel(runStencilPass) as PassKernel,
  };
}

/** Returns the cost of `rule`, or undefined if it cannot be tiled. It only compiles, so it needs no device. */
function measureRule(rule: Rule, fields: DeviceArray[], parameters: unknown): RuleCost | undefined {
  const { radius, axisCount, arrayTypes } = rule;
  if (radius > MAX_TILED_RADIUS) return undefined;
  if ((2 * radius + 1) ** axisCount * arrayTypes.length > MAX_TILED_NEIGHBOURHOOD) return undefined;
  // A constant string in a kernel's result is part of its manifest.
  function runStencil(fields: unknown, parameters?: unknown): string | undefined {
    'use gpu';
    const speculative = speculateRule({ ...rule, fields: fields as TypedArray[], parameters });
    if (!speculative) return undefined;
    const { update, canStream } = speculative;
    return `[${update.operationCount}, ${update.loadCount}, ${canStream}]`;
  }
  const costKernel = createUntypedKernel(runStencil) as Kernel<[object, unknown], string>;
  const [result] = costKernel.manifest(fields, parameters as object).results;
  if (result?.kind !== 'constant' || !result.value) return undefined;
  const [operationCount, loadCount, canStream] = JSON.parse(result.value) as [number, number, boolean];
  return { operationCount, loadCount, canStream };
}

/** The kernels of one rule. */
export class RuleKernels {
  readonly rule: Rule;
  readonly plainKernels: KernelPair;
  /** Takes a `BlockShape` as JSON. */
  readonly #getTiledKernels: (blockShape: string) => KernelPair;
  #measurement: { cost: RuleCost | undefined } | undefined;

  constructor(rule: Rule) {
    this.rule = freezeDeeply(rule);
    this.plainKernels = createKernels(rule);
    this.#getTiledKernels = memoizeKernels((blockShape: string) =>
      createKernels(rule, createTileLayout(JSON.parse(blockShape) as BlockShape, rule.radius)),
    );
  }

  getTiledKernels(blockShape: BlockShape): KernelPair {
    return this.#getTiledKernels(JSON.stringify(blockShape));
  }

  /** Returns the cost of the rule for the first `fields` and `parameters`. It affects only the choice of a tiling. */
  getCost(fields: DeviceArray[], parameters: unknown): RuleCost | undefined {
    return (this.#measurement ??= { cost: measureRule(this.rule, fields, parameters) }).cost;
  }
}

/** Takes the fields of a `Rule` as separate arguments, so that equal rules share their compiled kernels. */
const getMemoizedKernels = memoizeKernels(
  (
    update: Rule['update'],
    until: Rule['until'],
    radius: number,
    boundary: Rule['boundary'],
    axisCount: number,
    hasTupleCells: boolean,
    ...arrayTypes: Rule['arrayTypes']
  ) => new RuleKernels({ update, until, radius, boundary, axisCount, hasTupleCells, arrayTypes }),
);

export type Definition = Pick<Rule, 'radius' | 'boundary' | 'update' | 'until'>;

/** Returns the kernels that run `definition` on `fieldArgument`, a device array or a tuple of them, in `axisCount` axes. */
export function getRuleKernels(
  { update, until, radius, boundary }: Definition,
  fieldArgument: DeviceArray | DeviceArray[],
  axisCount: number,
): RuleKernels {
  const arrayTypes = [fieldArgument].flat().map(({ type }) => globalThis[type]);
  return getMemoizedKernels(
    update,
    until,
    radius,
    boundary,
    axisCount,
    Array.isArray(fieldArgument),
    ...arrayTypes,
  );
}
