// A thread's indices within the launch.
import { MAX_LENGTH, WARP_SIZE } from '../../abi/scalars.js';
import type { LaunchRegister } from '../../abi/manifest.js';
import { isDiscovering, readLaunchRegister, declareThreadStorage } from './primitives.js';
import type { i32 } from './scalars.js';

export interface Coordinates {
  readonly x: i32;
  readonly y: i32;
  readonly z: i32;
}

/**
 * With discovery, the blocks that joined form a one-dimensional grid of `count` blocks, in which this one has `rank`.
 */
export const discoveredGrid = declareThreadStorage({ rank: 0, count: 1 });

function readCoordinate(register: LaunchRegister, axis: 0 | 1 | 2): i32 {
  if (register === 'blockIdx' && isDiscovering()) return axis === 0 ? discoveredGrid.rank : 0;
  if (register === 'gridDim' && isDiscovering()) return axis === 0 ? discoveredGrid.count : 1;
  return readLaunchRegister(register, axis);
}

function createCoordinates(register: LaunchRegister): Coordinates {
  return Object.freeze({
    get x() {
      return readCoordinate(register, 0);
    },
    get y() {
      return readCoordinate(register, 1);
    },
    get z() {
      return readCoordinate(register, 2);
    },
  });
}

/**
 * This thread's index in its block, as in CUDA.
 * @example const x = blockIdx.x * blockDim.x + threadIdx.x;
 */
export const threadIdx = createCoordinates('threadIdx');
/**
 * This block's index in the grid, as in CUDA.
 * @example if (block.rank === 0) partials[blockIdx.x] = total;
 */
export const blockIdx = createCoordinates('blockIdx');
/**
 * The block's extent in threads, as in CUDA.
 * @example const tile = shared(Float32Array, blockDim.x);
 */
export const blockDim = createCoordinates('blockDim');
/**
 * The grid's extent in blocks, as in CUDA.
 * @example const partials = scratch(Float32Array, gridDim.x);
 */
export const gridDim = createCoordinates('gridDim');

/**
 * Returns `a * b + c` for thread indices and counts, without an overflow check: the runtime rejects a grid that large.
 */
export function multiplyAddIndex(a: i32, b: i32, c: i32): i32 {
  'use gpu';
  return (Math.imul(a, b) + c) & MAX_LENGTH;
}

// The library inlines the functions below hundreds of times in one kernel, and each nested call adds to the compile time.
// They therefore read the registers directly, and test the constant extents of the block first.

function linearizeIndex(index: LaunchRegister, extent: LaunchRegister): i32 {
  const row = multiplyAddIndex(
    readLaunchRegister(index, 2),
    readLaunchRegister(extent, 1),
    readLaunchRegister(index, 1),
  );
  return multiplyAddIndex(row, readLaunchRegister(extent, 0), readLaunchRegister(index, 0));
}

function computeVolume(extent: LaunchRegister): i32 {
  const rowCount = multiplyAddIndex(readLaunchRegister(extent, 2), readLaunchRegister(extent, 1), 0);
  return multiplyAddIndex(rowCount, readLaunchRegister(extent, 0), 0);
}

function isBlockLinear(): boolean {
  return readLaunchRegister('blockDim', 1) === 1 && readLaunchRegister('blockDim', 2) === 1;
}

export function getRankInBlock(): i32 {
  'use gpu';
  return isBlockLinear() ? readLaunchRegister('threadIdx', 0) : linearizeIndex('threadIdx', 'blockDim');
}

export function getBlockSize(): i32 {
  'use gpu';
  return isBlockLinear() ? readLaunchRegister('blockDim', 0) : computeVolume('blockDim');
}

export function getBlockRank(): i32 {
  'use gpu';
  return isDiscovering() ? discoveredGrid.rank & MAX_LENGTH : linearizeIndex('blockIdx', 'gridDim');
}

export function getBlockCount(): i32 {
  'use gpu';
  return isDiscovering() ? discoveredGrid.count & MAX_LENGTH : computeVolume('gridDim');
}

export function getLaneIndex(): i32 {
  'use gpu';
  return getRankInBlock() % WARP_SIZE;
}

export function getWarpIndex(): i32 {
  'use gpu';
  return Math.floor(getRankInBlock() / WARP_SIZE);
}

export function getWarpsPerBlock(): i32 {
  'use gpu';
  return Math.ceil(getBlockSize() / WARP_SIZE);
}

/** Returns the number of lanes in this warp: fewer than 32 in the last warp if the block size is no multiple of 32. */
export function getLaneCount(): i32 {
  'use gpu';
  return Math.min(WARP_SIZE, getBlockSize() - getWarpIndex() * WARP_SIZE);
}

export function isFirstThread(): boolean {
  'use gpu';
  return (getRankInBlock() | getBlockRank()) === 0;
}

/** Returns the current values of `threadIdx`, `grid.rank` and the like, under the names by which a kernel reads them. */
export function getThreadIndices(): object {
  'use gpu';
  const blockSize = getBlockSize();
  return {
    threadIdx: { ...threadIdx },
    blockIdx: { ...blockIdx },
    blockDim: { ...blockDim },
    gridDim: { ...gridDim },
    warp: { rank: getLaneIndex(), size: getLaneCount() },
    block: { rank: getRankInBlock(), size: blockSize },
    grid: {
      rank: multiplyAddIndex(getBlockRank(), blockSize, getRankInBlock()),
      size: multiplyAddIndex(getBlockCount(), blockSize, 0),
    },
  };
}
