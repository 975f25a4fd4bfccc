// Counters, last-block reductions and locks.

KERNEL(lostUpdate) {
  if (fixed) atomicAdd(out, 1);
  else out[0] += 1; // @lostUpdate
}

KERNEL(blockScopeAdd) {
  if (fixed) atomicAdd(out, 1);
  else atomicAdd_block(out, 1); // @blockScopeAdd
}

KERNEL(lastBlockNoRelease) {
  int total = __reduce_add_sync(ALL_LANES, getGridRank());
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = total; // @lastBlockNoRelease
  if (fixed) __threadfence();
  if (atomicInc((unsigned *)flags, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  for (int i = 0; i < gridDim.x; i++) out[0] += data[i]; // @lastBlockNoRelease
}

KERNEL(lastBlockNoAcquire) {
  int total = __reduce_add_sync(ALL_LANES, getGridRank());
  if (threadIdx.x != 0) return;
  data[blockIdx.x] = total; // @lastBlockNoAcquire
  __threadfence();
  if (atomicInc((unsigned *)flags, gridDim.x) != gridDim.x - 1) return;
  if (fixed) __threadfence();
  for (int i = 0; i < gridDim.x; i++) out[0] += data[i]; // @lastBlockNoAcquire
}

KERNEL(lockNoAcquire) {
  while (atomicCAS(flags, 0, 1) != 0);
  if (fixed) __threadfence();
  out[0] += 1; // @lockNoAcquire
  __threadfence();
  atomicExch(flags, 0);
}

KERNEL(lockNoRelease) {
  while (atomicCAS(flags, 0, 1) != 0);
  __threadfence();
  out[0] += 1; // @lockNoRelease
  if (fixed) __threadfence();
  atomicExch(flags, 0);
}

KERNEL(lockOrder) {
  int first = fixed ? 0 : blockIdx.x;
  Atomic outer(flags[first]), inner(flags[1 - first]);
  for (int i = 0; i < 21; i++) {
    while (outer.exchange(1, acquire) != 0);
    while (inner.exchange(1, acquire) != 0); // @lockOrder
    out[0] += 1;
    inner.store(0, release);
    outer.store(0, release);
  }
}
