// Turns a tiling into the arguments and the launch configuration of a kernel.
import { kernel, memoizeKernels, type Device, type DeviceArray, type KernelOptions } from 'warpstep';
import type { TilingProblem } from './cost-model.js';
import type { LoopKernel, RuleCost, RuleKernels } from './kernels.js';
import { chooseTiling, completeTiling } from './planner.js';
import type { TileGrid } from './tiles/tile.js';
import { getProduct } from './tiles/tile-layout.js';
import { countTiles, createTileGrid, type TilePlan } from './tile-plan.js';
import type { StencilTiling } from './types.js';

/** The simulator runs blocks one by one, so more gain nothing. These few still exercise the grid barrier. */
const MAX_SIMULATED_BLOCKS = 5;
const VECTOR_ALIGNMENT = 16;

/** The kernel of a whole run with its launch configuration, and its tiles. */
interface LoopLaunch {
  readonly loopKernel: LoopKernel;
  readonly tileGrid?: TileGrid;
}

/** Returns the plan for `requestedTiling`, or else the fastest, which is undefined if that has no tiles. */
export function getTilePlan(
  { rule }: RuleKernels,
  cost: RuleCost | undefined,
  device: Device,
  shape: readonly number[],
  buffers: Pick<TilingProblem, 'isAligned' | 'maxResidentTiles'>,
  requestedTiling?: StencilTiling,
): TilePlan | undefined {
  const problem = cost && { ...rule, ...cost, shape, ...buffers };
  if (!requestedTiling) return problem && chooseTiling(problem, device);
  if (problem) return completeTiling(problem, device, requestedTiling);
  throw new TypeError(
    'This stencil cannot have a tiling: its radius is too large, or update or until has a side effect or a loop ' +
      'that is not unrolled, or always fails. Omit tiling to run one round at a time.',
  );
}

const emptyKernel = kernel(() => {}).with({ blocks: 1, threadsPerBlock: 1 });

/** Returns how many blocks of any size `device` is sure to hold at once. A simulator may be limited to very few. */
function countCoResidentBlocks(device: Device): number {
  const { cooperativeLaunch, multiprocessors } = device.limits;
  if (!cooperativeLaunch) return 0;
  if (device.kind !== 'sim') return multiprocessors;
  return Math.min(emptyKernel.with({ device }).getResourceUsage().residentBlocks, MAX_SIMULATED_BLOCKS);
}

/** `hasGridBarrier` says whether the blocks must be co-resident. */
export function selectLaunchConfig(
  device: Device,
  { blockShape }: TilePlan,
  tileGrid: TileGrid,
  hasGridBarrier: boolean,
): KernelOptions {
  const [threadsPerBlock, tileCount] = [getProduct(blockShape.threadsPerBlock), countTiles(tileGrid)];
  if (blockShape.isResident) return { threadsPerBlock, blocks: tileCount };
  if (device.kind === 'sim') {
    const blocks = Math.min(tileCount, MAX_SIMULATED_BLOCKS);
    return { threadsPerBlock, blocks, residency: hasGridBarrier ? 'discover' : undefined };
  }
  // Unless `blocks` is given, the runtime fills the device.
  const canRunAll = !hasGridBarrier || tileCount <= countCoResidentBlocks(device);
  return { threadsPerBlock, blocks: canRunAll ? tileCount : undefined };
}

function createLoopLaunch(
  kernels: RuleKernels,
  device: Device,
  shape: readonly number[],
  cost: RuleCost | undefined,
  isAligned: boolean,
  requestedTiling?: StencilTiling,
): LoopLaunch {
  const buffers = { isAligned, maxResidentTiles: countCoResidentBlocks(device) };
  const plan = getTilePlan(kernels, cost, device, shape, buffers, requestedTiling);
  if (!plan) return { loopKernel: kernels.plainKernels.loopKernel };
  const tileGrid = createTileGrid(kernels.rule, shape, plan);
  const config = selectLaunchConfig(device, plan, tileGrid, true);
  return { loopKernel: kernels.getTiledKernels(plan.blockShape).loopKernel.with(config), tileGrid };
}

const getChosenLaunch = memoizeKernels(
  (
    kernels: RuleKernels,
    cost: RuleCost | undefined,
    device: Device,
    isAligned: boolean,
    ...shape: number[]
  ) => createLoopLaunch(kernels, device, shape, cost, isAligned),
);

/** Returns the launch that runs `kernels` on `fields`, with `requestedTiling` or else with the fastest. */
export function getLoopLaunch(
  kernels: RuleKernels,
  fields: DeviceArray[],
  parameters: unknown,
  shape: readonly number[],
  requestedTiling: StencilTiling | undefined,
): LoopLaunch {
  const cost = kernels.getCost(fields, parameters);
  const { device } = fields[0];
  const isAligned = fields.every(({ alignment }) => alignment >= VECTOR_ALIGNMENT);
  if (!requestedTiling) return getChosenLaunch(kernels, cost, device, isAligned, ...shape);
  return createLoopLaunch(kernels, device, shape, cost, isAligned, requestedTiling);
}
