// A run over several ranks. The host queues one pass at a time, with one halo exchange and one vote for all its rounds.
import { crc32 } from 'node:zlib';
import { DeviceArray, type KernelOptions, type TypedArray } from 'warpstep';
import { getRuleKernels, type Definition, type RuleKernels } from './kernels.js';
import { getTilePlan, selectLaunchConfig } from './launch-plan.js';
import { Slab } from './slab.js';
import { getProduct } from './tiles/tile-layout.js';
import { createTileGrid, type TilePlan } from './tile-plan.js';
import type { StencilCommunicator, StencilResult, StencilRunOptions } from './types.js';
import { MAX_INT32, parseFields } from './validation.js';
import { applyVotes, createRunState, FAILURE_VOTE, MAX_DEPTH, type RunState } from './votes.js';

type RunOptions = StencilRunOptions<unknown>;

/** The vote of a rank whose launch was rejected. */
const ERROR_VOTE = -1;
/**
 * The rows that are advanced before the exchange starts, in halos from each end. With two, the pass over the other rows
 * shares no row with the exchange, so they overlap in time.
 */
const EDGE_HALOS = 2;
/** The third parameter of `update` is the cell's index. */
const INDEX_PARAMETER_COUNT = 3;

/** Returns `value` with a device array, which `resources` frees, in place of each typed array. */
function uploadArrays(
  value: unknown,
  communicator: StencilCommunicator,
  resources: DisposableStack,
): unknown {
  if (ArrayBuffer.isView(value)) return resources.use(communicator.device.array(value as TypedArray));
  if (typeof value !== 'object' || value === null || value instanceof DeviceArray) return value;
  const entries = Object.entries(value).map(([key, each]) => [
    key,
    uploadArrays(each, communicator, resources),
  ]);
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

/** Resolves to the elements of each rank's `input`. */
async function gatherRows(
  communicator: StencilCommunicator,
  input: DeviceArray<Int32Array>,
): Promise<number[][]> {
  using output = communicator.device.array(Int32Array, communicator.size * input.length);
  await communicator.allGather(input, output);
  const words = await output.read();
  return Array.from({ length: communicator.size }, (_, rank) => [
    ...words.subarray(rank * input.length, (rank + 1) * input.length),
  ]);
}

/** Resolves to each rank's row count, and the depth that all can run, which is 0 if they run without tiles. */
async function negotiateGeometry(
  communicator: StencilCommunicator,
  { rule }: RuleKernels,
  { shape, maxRounds }: RunOptions,
  ownDepth: number,
): Promise<{ rowCounts: number[]; depth: number }> {
  const { radius, boundary, until, update, arrayTypes } = rule;
  const settings = [shape.slice(1), maxRounds, radius, boundary, !until, arrayTypes.map(({ name }) => name)];
  const signature = crc32(JSON.stringify(settings)) | 0;
  using proposal = communicator.device.array(Int32Array.of(shape[0], ownDepth, signature));
  const proposals = await gatherRows(communicator, proposal);
  const differingRank = proposals.findIndex((each) => each[2] !== signature);
  if (differingRank >= 0) {
    throw new TypeError(
      `Ranks ${communicator.rank} and ${differingRank} differ in their stencil, their element types, maxRounds, or an ` +
        'extent of shape after the first.',
    );
  }
  const rowCounts = proposals.map(([rowCount]) => rowCount);
  const minRows = Math.min(...rowCounts);
  if (minRows < radius)
    throw new RangeError(`Every slab needs at least radius = ${radius} rows, and one has ${minRows}.`);
  const cellCount = rowCounts.reduce((a, b) => a + b) * getProduct(shape.slice(1));
  if (cellCount > MAX_INT32 && update.length >= INDEX_PARAMETER_COUNT)
    throw new RangeError(
      `update takes an index, so the field may have ${MAX_INT32} cells, not ${cellCount}.`,
    );
  return { rowCounts, depth: Math.min(...proposals.map((each) => each[1]), Math.floor(minRows / radius)) };
}

/** What stays the same for all passes of a run. */
interface SlabRun {
  readonly communicator: StencilCommunicator;
  readonly kernels: RuleKernels;
  readonly slab: Slab;
  readonly shape: readonly number[];
  readonly parameters: unknown;
  readonly votes: DeviceArray<Int32Array>;
}

/** Queues a pass of `roundCount` rounds with the exchange of its results, and resolves once both have completed. */
async function runTiledSlabPass(
  run: SlabRun,
  plan: TilePlan,
  state: RunState,
  roundCount: number,
): Promise<void> {
  const { communicator, kernels, slab, parameters, votes } = run;
  const { passKernel } = kernels.getTiledKernels({ ...plan.blockShape, isPrefetching: false });
  const queueRows = (start: number, end: number): Promise<void> => {
    const { rowCount, ...buffers } = slab.createPass(state.isInSpares, start, end);
    const shape = [rowCount, ...run.shape.slice(1)];
    const tileGrid = createTileGrid(kernels.rule, shape, plan);
    // Blocks that need not be co-resident can start beside the communicator's kernel.
    const config = selectLaunchConfig(communicator.device, plan, tileGrid, false);
    const rounds = { rounds: state.rounds, isExhaustive: state.isExhaustive, roundCount };
    return passKernel
      .with(config)
      .run({ ...buffers, shape } as never, rounds, votes, parameters as never, tileGrid);
  };
  const edgeRows = EDGE_HALOS * plan.depth * kernels.rule.radius;
  const innerEnd = slab.rowCount - edgeRows;
  const hasInterior = edgeRows > 0 && innerEnd > edgeRows;
  await Promise.all([
    ...(hasInterior
      ? [queueRows(0, edgeRows), queueRows(innerEnd, slab.rowCount)]
      : [queueRows(0, slab.rowCount)]),
    slab.exchangeHalos(!state.isInSpares),
    ...(hasInterior ? [queueRows(edgeRows, innerEnd)] : []),
  ]);
}

/** Runs one round without tiles. It exchanges nothing, since a rank that fails has no results. */
function runPlainSlabPass(run: SlabRun, state: RunState, options: KernelOptions): Promise<void> {
  const { kernels, slab, parameters, votes } = run;
  const { rowCount, ...buffers } = slab.createPass(state.isInSpares, 0, slab.rowCount);
  const pass = { ...buffers, shape: [rowCount, ...run.shape.slice(1)] };
  const rounds = { rounds: state.rounds, isExhaustive: true, roundCount: 1 };
  return kernels.plainKernels.passKernel.with(options).run(pass as never, rounds, votes, parameters as never);
}

/** Runs passes until `state` has ended. A failure, a timeout or an abort on one rank makes all of them reject. */
async function runSlabPasses(
  run: SlabRun,
  tilePlan: TilePlan | undefined,
  state: RunState,
  { signal, onProgress }: RunOptions,
  getTimeoutMs: () => number | undefined,
): Promise<void> {
  const { communicator, slab, votes } = run;
  let plan = tilePlan;
  await slab.exchangeHalos(false);
  while (state.rounds < state.endRound) {
    const roundCount = Math.min(plan?.depth ?? 1, state.endRound - state.rounds);
    // A tiled pass is never stopped, since other ranks wait for its exchange. The plain pass after it reports the stop.
    votes.fill(plan && (signal?.aborted || getTimeoutMs() === 0) ? FAILURE_VOTE : 0);
    let error: unknown;
    if (plan) await runTiledSlabPass(run, plan, state, roundCount);
    else {
      state.isExhaustive = true;
      await runPlainSlabPass(run, state, { signal, timeoutMs: getTimeoutMs() }).catch((caught: unknown) => {
        error = caught;
        votes.fill(ERROR_VOTE);
      });
    }
    const rankVotes = (await gatherRows(communicator, votes)).flat();
    if (rankVotes.includes(ERROR_VOTE))
      throw error ?? new Error(`The stencil failed or was stopped on rank ${rankVotes.indexOf(ERROR_VOTE)}.`);
    const allVotes = rankVotes.reduce((a, b) => a | b);
    if ((allVotes & FAILURE_VOTE) !== 0) {
      plan = undefined;
      continue;
    }
    const previousRounds = state.rounds;
    applyVotes(state, run.kernels.rule.until !== undefined, allVotes, roundCount);
    if (!plan) await slab.exchangeHalos(state.isInSpares);
    if (state.rounds > previousRounds) onProgress?.(state.rounds);
  }
}

/** Runs `definition` on a field of which `fieldArgument` is this rank's slab. The options have been validated. */
export async function runAcrossRanks(
  definition: Definition,
  fieldArgument: unknown,
  communicator: StencilCommunicator,
  options: RunOptions,
): Promise<StencilResult> {
  const { maxRounds = Infinity, timeoutMs, tiling } = options;
  const shape = [...options.shape];
  const startTime = performance.now();
  const getTimeoutMs = (): number | undefined =>
    timeoutMs === undefined ? undefined : Math.max(0, startTime + timeoutMs - performance.now());
  using resources = new DisposableStack();
  using uploadedFields = new DisposableStack();
  const deviceFields = uploadArrays(fieldArgument, communicator, uploadedFields) as DeviceArray;
  const parameters = uploadArrays(options.parameters, communicator, resources);
  const fields = parseFields(deviceFields, shape, parameters);
  const kernels = getRuleKernels(definition, deviceFields, shape.length);
  // The tiles must cover the slab with its halos. Rows of one cell have no useful alignment.
  const maxShape = shape.with(0, shape[0] + 2 * MAX_DEPTH * definition.radius);
  const cost = kernels.getCost(fields, parameters);
  const buffers = { isAligned: shape.length > 1, maxResidentTiles: 0 };
  const ownPlan = getTilePlan(kernels, cost, communicator.device, maxShape, buffers, tiling);
  const { rowCounts, depth } = await negotiateGeometry(communicator, kernels, options, ownPlan?.depth ?? 0);
  const geometry = {
    rowCounts,
    cellsPerRow: getProduct(shape.slice(1)),
    haloRows: Math.max(depth, 1) * definition.radius,
    isPeriodic: definition.boundary === 'periodic',
  };
  const slab = new Slab(communicator, geometry, fields, resources);
  uploadedFields.dispose();
  const votes = resources.use(communicator.device.array(Int32Array, 1));
  const state = createRunState(Math.min(maxRounds, MAX_INT32));
  const plan = depth > 0 ? { ...ownPlan!, depth } : undefined;
  await runSlabPasses(
    { communicator, kernels, slab, shape, parameters, votes },
    plan,
    state,
    options,
    getTimeoutMs,
  );

  const results = slab.getRows(state.isInSpares, 0, slab.rowCount);
  for (const [index, field] of ([fieldArgument].flat() as (DeviceArray | TypedArray)[]).entries()) {
    if (field instanceof DeviceArray) field.write(results[index]);
    else await results[index].read(field);
  }
  return { rounds: state.rounds, hasConverged: state.hasConverged };
}
