// Asynchronous copies whose destination is used too early.

KERNEL(copyNotAwaited) {
  __shared__ int tile[32];
  data[threadIdx.x] = threadIdx.x;
  __threadfence();
  __pipeline_memcpy_async(&tile[threadIdx.x], &data[threadIdx.x], sizeof(int)); // @copyNotAwaited
  // A wait covers only the copies that have been committed.
  if (fixed) __pipeline_commit();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[threadIdx.x]; // @copyNotAwaited
}

KERNEL(copyAwaitedAfterBarrier) {
  __shared__ int tile[64];
  data[threadIdx.x] = threadIdx.x;
  __threadfence();
  __pipeline_memcpy_async(&tile[threadIdx.x], &data[threadIdx.x], sizeof(int)); // @copyAwaitedAfterBarrier
  __pipeline_commit();
  if (!fixed) __syncthreads();
  __pipeline_wait_prior(0);
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x]; // @copyAwaitedAfterBarrier
}

KERNEL(copyStageTooEarly) {
  __shared__ int stages[2][16];
  for (int i = threadIdx.x; i < LENGTH; i += 16) data[i] = i;
  __threadfence();
  int total = 0;
#pragma unroll 1
  for (int stage = 0; stage <= 4; stage++) {
    if (stage < 4) __pipeline_memcpy_async(&stages[stage % 2][threadIdx.x], &data[16 * stage + threadIdx.x], 4); // @copyStageTooEarly
    __pipeline_commit();
    __pipeline_wait_prior(fixed ? 1 : 2);
    __syncthreads();
    if (stage > 0) total += stages[(stage - 1) % 2][15 - threadIdx.x]; // @copyStageTooEarly
    __syncthreads();
  }
  out[threadIdx.x] = total;
}
