// Warp syncs, block barriers and grid barriers that are missing or can never complete.
import { atomic, block, grid, gridDim, kernel, ptx, shared, warp } from 'warpstep';

export const createWarpSynchronous = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const tile = shared(Int32Array, 32);
    tile[warp.rank] = warp.rank;
    warp.sync();
    for (let half = 16; half > 0; half >>= 1) {
      if (warp.rank < half) tile[warp.rank] += tile[warp.rank + half]; // @warpSynchronous
      if (fixed) warp.sync();
    }
    if (warp.rank === 0) out[0] = tile[0];
  });

export const createNoBlockBarrier = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const tile = shared(Int32Array, 64);
    tile[block.rank] = 0;
    block.sync();
    tile[block.rank] = block.rank; // @noBlockBarrier
    if (fixed) block.sync();
    out[block.rank] = tile[63 - block.rank]; // @noBlockBarrier
  });

export const createWarpSyncAcrossWarps = (fixed) =>
  kernel((data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    data[block.rank] = block.rank; // @warpSyncAcrossWarps
    (fixed ? block : warp).sync();
    out[block.rank] = data[63 - block.rank]; // @warpSyncAcrossWarps
  });

export const createBarrierReuse = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const tile = shared(Int32Array, 64);
    for (let round = 0; round < 3; round++) {
      tile[block.rank] = round * block.rank; // @barrierReuse
      block.sync();
      out[block.rank] += tile[63 - block.rank]; // @barrierReuse
      if (fixed) block.sync();
    }
  });

export const createNoGridBarrier = (fixed) =>
  kernel((data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    data[grid.rank] = grid.rank; // @noGridBarrier
    (fixed ? grid : block).sync();
    out[grid.rank] = data[63 - grid.rank]; // @noGridBarrier
  });

export const createChangedFlag = (fixed) =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (block.rank % 3 === 0) flags[0] = 42; // @changedFlag
    if (fixed) block.sync();
    if (block.rank === 1) out[0] = flags[0]; // @changedFlag
  });

export const createDifferentBarriers = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    if (fixed || block.rank < 32) {
      block.sync(); // @differentBarriers
    } else {
      ptx('void', 'write')`bar.sync 1;`; // @differentBarriers
    }
    if (block.rank === 0) out[0] = 42;
  });

export const createShuffleWaitsForLane = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    let value = 42 - warp.rank;
    if (fixed || warp.rank < 16) value = warp.shuffle(value, 0); // @shuffleWaitsForLane
    block.sync(); // @shuffleWaitsForLane
    if (warp.rank === 1) out[0] = value;
  });

export const createShuffleReadsAbsentLane = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    if (warp.rank >= 16) return;
    const value = warp.shuffle(27 + warp.rank, fixed ? 15 : 16); // @shuffleReadsAbsentLane
    if (warp.rank === 0) out[0] = value;
  });

export const createCustomGridBarrier = () =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    atomic.add(flags, 0, 1);
    while (atomic.load(flags, 0) < gridDim.x); // @customGridBarrier
    if (grid.rank === 0) out[0] = 42;
  });

export const createLongSpin = (fixed) =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (grid.rank === 0) {
      // Memory does not change during this loop, but the loop terminates.
      for (let polls = 0; polls < 10_000 && atomic.load(flags, 1) === 0;) polls++;
      atomic.store(flags, fixed ? 0 : 2, 1);
    } else {
      while (atomic.load(flags, 0) === 0); // @longSpin
      out[0] = 42;
    }
  });
