// Warp syncs, block barriers and grid barriers that are missing or can never complete.

KERNEL(warpSynchronous) {
  __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  for (int half = 16; half > 0; half >>= 1) {
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half]; // @warpSynchronous
    if (fixed) __syncwarp();
  }
  if (threadIdx.x == 0) out[0] = tile[0];
}

KERNEL(noBlockBarrier) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x; // @noBlockBarrier
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x]; // @noBlockBarrier
}

KERNEL(warpSyncAcrossWarps) {
  data[threadIdx.x] = threadIdx.x; // @warpSyncAcrossWarps
  fixed ? __syncthreads() : __syncwarp();
  out[threadIdx.x] = data[63 - threadIdx.x]; // @warpSyncAcrossWarps
}

KERNEL(barrierReuse) {
  __shared__ int tile[64];
  for (int round = 0; round < 3; round++) {
    tile[threadIdx.x] = round * threadIdx.x; // @barrierReuse
    __syncthreads();
    out[threadIdx.x] += tile[63 - threadIdx.x]; // @barrierReuse
    if (fixed) __syncthreads();
  }
}

KERNEL(noGridBarrier) {
  auto grid = cooperative_groups::this_grid();
  int rank = getGridRank();
  data[rank] = rank; // @noGridBarrier
  fixed ? grid.sync() : __syncthreads();
  out[rank] = data[63 - rank]; // @noGridBarrier
}

KERNEL(changedFlag) {
  if (threadIdx.x % 3 == 0) flags[0] = 42; // @changedFlag
  if (fixed) __syncthreads();
  if (threadIdx.x == 1) out[0] = flags[0]; // @changedFlag
}

KERNEL(differentBarriers) {
  if (fixed || threadIdx.x < 32) {
    __syncthreads(); // @differentBarriers
  } else {
    asm volatile("bar.sync 1;"); // @differentBarriers
  }
  if (threadIdx.x == 0) out[0] = 42;
}

KERNEL(shuffleWaitsForLane) {
  int value = 42 - threadIdx.x;
  if (threadIdx.x < 16) value = __shfl_sync(fixed ? 0xffff : ALL_LANES, value, 0); // @shuffleWaitsForLane
  __syncthreads(); // @shuffleWaitsForLane
  if (threadIdx.x == 1) out[0] = value;
}

KERNEL(shuffleReadsAbsentLane) {
  if (threadIdx.x >= 16) return;
  out[0] = __shfl_sync(0xffff, 27 + threadIdx.x, fixed ? 15 : 16); // @shuffleReadsAbsentLane
}

KERNEL(customGridBarrier) {
  atomicAdd(flags, 1);
  while (*(volatile int *)flags < gridDim.x); // @customGridBarrier
  if (blockIdx.x == 0) out[0] = 42;
}

KERNEL(longSpin) {
  volatile int *flag = flags;
  if (blockIdx.x == 0) {
    // Memory does not change during this loop, but the loop terminates.
    for (int polls = 0; polls < 10000 && flag[1] == 0;) polls++;
    flag[fixed ? 0 : 2] = 1;
  } else {
    while (flag[0] == 0); // @longSpin
    out[0] = 42;
  }
}
