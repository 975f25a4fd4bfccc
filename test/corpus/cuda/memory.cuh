// Uninitialized, out-of-bounds and misaligned accesses.

KERNEL(uninitializedShared) {
  __shared__ int tile[64];
  if (threadIdx.x < 40) tile[threadIdx.x] = 1;
  else if (fixed) tile[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x == 0) for (int i = 0; i < 64; i++) out[0] += tile[i]; // @uninitializedShared
}

KERNEL(globalOutOfBounds) {
  for (int i = threadIdx.x; i < LENGTH + !fixed; i += blockDim.x) data[i] = 42; // @globalOutOfBounds
  if (threadIdx.x == 0) out[0] = data[0];
}

KERNEL(sharedOutOfBounds) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[(fixed ? 63 : 64) - threadIdx.x]; // @sharedOutOfBounds
}

KERNEL(misaligned) {
  *(int2 *)(data + (fixed ? 2 : 1)) = make_int2(42, 42); // @misaligned
  out[0] = data[2];
}
