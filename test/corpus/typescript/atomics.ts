// Counters, last-block reductions and locks.
import { atomic, block, blockIdx, fence, grid, gridDim, kernel, relaxed, scratch, withLock } from 'warpstep';

export const createLostUpdate = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    if (fixed) relaxed.add(out, 0, 1);
    else out[0] += 1; // @lostUpdate
  });

export const createBlockScopeAdd = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    relaxed.add(out, 0, 1, fixed ? 'device' : 'block'); // @blockScopeAdd
  });

export const createLastBlockNoRelease = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    const total = block.sum(grid.rank);
    if (block.rank !== 0) return;
    data[blockIdx.x] = total; // @lastBlockNoRelease
    if (fixed) fence();
    if (relaxed.add(flags, 0, 1) !== gridDim.x - 1) return;
    fence();
    for (let i = 0; i < gridDim.x; i++) out[0] += data[i]; // @lastBlockNoRelease
  });

export const createLastBlockNoAcquire = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    const total = block.sum(grid.rank);
    if (block.rank !== 0) return;
    data[blockIdx.x] = total; // @lastBlockNoAcquire
    fence();
    if (relaxed.add(flags, 0, 1) !== gridDim.x - 1) return;
    if (fixed) fence();
    for (let i = 0; i < gridDim.x; i++) out[0] += data[i]; // @lastBlockNoAcquire
  });

export const createLockNoAcquire = (fixed) =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    while ((fixed ? atomic : relaxed).compareExchange(flags, 0, 0, 1) !== 0);
    out[0] += 1; // @lockNoAcquire
    atomic.store(flags, 0, 0);
  });

export const createLockNoRelease = (fixed) =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    while (atomic.compareExchange(flags, 0, 0, 1) !== 0);
    out[0] += 1; // @lockNoRelease
    (fixed ? atomic : relaxed).store(flags, 0, 0);
  });

export const createLockOrder = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const locks = scratch(BigUint64Array, 2);
    const first = fixed ? 0 : blockIdx.x;
    for (let i = 0; i < 21; i++) {
      withLock(locks, first, () => {
        withLock(locks, 1 - first, () => (out[0] += 1)); // @lockOrder
      });
    }
  });
