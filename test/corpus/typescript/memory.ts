// Uninitialized, out-of-bounds and misaligned accesses.
import { addressOf, block, kernel, ptx, shared } from 'warpstep';

export const createUninitializedShared = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const tile = shared(Int32Array, 64);
    if (block.rank < 40) tile[block.rank] = 1;
    else if (fixed) tile[block.rank] = 0;
    block.sync();
    if (block.rank === 0) for (let i = 0; i < 64; i++) out[0] += tile[i]; // @uninitializedShared
  });

export const createGlobalOutOfBounds = (fixed) =>
  kernel((data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    for (let i = block.rank; i < data.length + (fixed ? 0 : 1); i += block.size) data[i] = 42; // @globalOutOfBounds
    if (block.rank === 0) out[0] = data[0];
  });

export const createSharedOutOfBounds = (fixed) =>
  kernel((_data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    const tile = shared(Int32Array, 64);
    tile[block.rank] = block.rank;
    block.sync();
    out[block.rank] = tile[(fixed ? 63 : 64) - block.rank]; // @sharedOutOfBounds
  });

export const createMisaligned = (fixed) =>
  kernel((data: Int32Array, _flags: Int32Array, out: Int32Array) => {
    ptx('void', 'write')`st.global.v2.b32 [${addressOf(data, fixed ? 2 : 1)}], {42, 42};`; // @misaligned
    out[0] = data[2];
  });
