// Kernels that look buggy but are correct.

// Chase and Lev's deque: block 0 pushes and pops at the bottom, and the other blocks steal from the top.
KERNEL(workStealing) {
  Atomic top(flags[0]), bottom(flags[1]), done(out[0]);
  int *queue = flags + 32;
  for (int task = 0; blockIdx.x == 0 && task < 30; task++) {
    int end = bottom.load(relaxed);
    data[task] = 1;
    Atomic(queue[end]).store(task, relaxed);
    bottom.store(end + 1, release);
    if (task % 3 != 0) continue;
    bottom.store(end, release);
    __threadfence();
    int start = top.load(relaxed);
    bool isLast = start >= end;
    if (!isLast || (start == end && top.compare_exchange_strong(start, start + 1))) done += data[task]--;
    if (isLast) bottom.store(end + 1, release);
  }
  while (blockIdx.x != 0 && done.load(relaxed) < 30) {
    int start = top.load(acquire);
    __threadfence();
    if (start >= bottom.load(acquire)) continue;
    int task = Atomic(queue[start]).load(relaxed);
    if (top.compare_exchange_strong(start, start + 1)) done += data[task]--;
  }
}

// The last block to arrive resets the count with a plain store.
KERNEL(resettingBarrier) {
  Atomic generation(flags[1]);
  for (int round = 0; round < 4; round++) {
    out[(getGridRank() + 7 * round) % LENGTH] += 1;
    __syncthreads();
    if (threadIdx.x == 0 && Atomic(flags[0]).fetch_add(1, acquireRelease) == gridDim.x - 1) {
      flags[0] = 0;
      generation.store(round + 1, release);
    }
    while (threadIdx.x == 0 && generation.load(acquire) == round);
    __syncthreads();
  }
}

// The last block's atomic reads the other blocks' updates of the counter, so its plain store is ordered after them.
KERNEL(lastBlockResets) {
  if (atomicAdd(flags, 1) != gridDim.x - 1) return;
  flags[0] = 0;
  out[0] = 42;
}

KERNEL(aggregatedAtomics) {
  if (getGridRank() % 3 != 0) return;
  auto group = cooperative_groups::coalesced_threads();
  int start = group.thread_rank() == 0 ? atomicAdd(out, group.size()) : 0;
  data[group.shfl(start, 0) + group.thread_rank()] = getGridRank();
}

// Some lanes shuffle from lanes outside the mask, and discard the result.
KERNEL(maskedShuffles) {
  unsigned mask = __ballot_sync(ALL_LANES, threadIdx.x < 20);
  if (threadIdx.x >= 20) return;
  int total = 1;
  for (int half = 16; half > 0; half >>= 1) {
    int other = __shfl_down_sync(mask, total, half);
    if (threadIdx.x + half < 20) total += other;
  }
  if (threadIdx.x == 0) out[0] = total;
}

// A 16-bit atomic swaps the containing 32-bit word, while another thread stores to the other half of that word.
KERNEL(neighbouringBytes) {
  __shared__ __align__(16) char bytes[64];
  auto halves = (unsigned short *)(out + 1);
  cuda::atomic_ref<unsigned short, cuda::thread_scope_device>(halves[0]).fetch_add(1, relaxed);
  if (threadIdx.x == 33) halves[1] = 7;
  bytes[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x >= 4) return;
  uint4 words = ((uint4 *)bytes)[threadIdx.x];
  atomicAdd(out, __popc(words.x) + __popc(words.y) + __popc(words.z) + __popc(words.w));
}

KERNEL(sameBitsFlag) {
  __shared__ bool changed;
  int rounds = 0;
  do {
    __syncthreads();
    changed = false;
    __syncthreads();
    if (threadIdx.x > 20 * rounds++) changed = true;
    __syncthreads();
  } while (changed);
  out[0] = rounds;
}

KERNEL(writerHasReturned) {
  data[threadIdx.x] = threadIdx.x;
  if (threadIdx.x >= 32) return;
  __syncthreads();
  out[threadIdx.x] = data[63 - threadIdx.x];
}

// nvcc loads all four fields with one vector load.
KERNEL(unusedVectorElement) {
  __shared__ int4 points[32];
  if (threadIdx.x < 32) points[threadIdx.x] = {1, 1, 1, 0};
  __syncthreads();
  int4 &point = points[31 - threadIdx.x % 32];
  if (threadIdx.x < 32) out[threadIdx.x] = point.x + point.y + point.z;
  else point.w = 5;
}

// nvcc hoists the load above the condition, so every thread executes it.
KERNEL(speculativeLoad) {
  __shared__ int value[2];
  if (threadIdx.x == 0) value[flags[0]] = 42;
  out[threadIdx.x] = threadIdx.x == 0 ? value[0] : 0;
}

KERNEL(partlyWrittenBitField) {
  __shared__ struct { unsigned lane : 5, rest : 27; } words[32];
  words[threadIdx.x].lane = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = words[31 - threadIdx.x].lane;
}

KERNEL(swappedBuffers) {
  __shared__ int a[32], b[32];
  int *from = a, *to = b;
  from[threadIdx.x] = 0;
  for (int round = flags[0]; round < 5; round++) {
    __syncthreads();
    to[threadIdx.x] = from[31 - threadIdx.x] + 1;
    cuda::std::swap(from, to);
  }
  out[threadIdx.x] = from[threadIdx.x];
}

KERNEL(cubScanWithPadding) {
  using Scan = cub::BlockScan<int, 200>;
  __shared__ Scan::TempStorage storage;
  int total;
  Scan(storage).InclusiveSum(1, total);
  if (threadIdx.x == 199) out[0] = total;
}

// The header synchronizes lanes with only a shuffle.
KERNEL(tileOfTwoWarps) {
  namespace groups = cooperative_groups;
  auto tile = groups::tiled_partition<64>(groups::this_thread_block());
  out[threadIdx.x / 64] = groups::reduce(tile, 1, groups::plus<int>());
}

// nvcc widens the loads of this 12-byte array to one 16-byte load.
KERNEL(widenedLoad) {
  __shared__ __align__(16) int parts[3];
  if (threadIdx.x < 3) parts[threadIdx.x] = 14;
  __syncthreads();
  out[0] = parts[0] + parts[1] + parts[2];
}

__device__ void addByCas(int *total, int value) {
  int observed = *total, expected;
  do {
    expected = observed;
    observed = atomicCAS(total, expected, expected + value);
  } while (observed != expected);
}

KERNEL(plainReadBeforeCas) {
  __shared__ int count;
  count = 0;
  __syncthreads();
  addByCas(&count, 1);
  __syncthreads();
  if (threadIdx.x == 0) addByCas(out, count);
}

KERNEL(plainReadBeforeCasAtOffset) { addByCas(out + 1, 1); }

KERNEL(spinCountedByOneLane) {
  for (int polls = 0; !__syncthreads_or(*(volatile int *)flags || (threadIdx.x == 40 && ++polls > 300)););
  out[0] = 42;
}

KERNEL(spinCountedInMemory) {
  int polls[4] = {};
  while (!*(volatile int *)flags && ++polls[data[0]] < 1000);
  out[0] = polls[0] - 958;
}

KERNEL(spinUntilDeadline) {
  for (long long start = clock64(); !*(volatile int *)flags && clock64() - start < 100000;);
  out[0] = 42;
}

KERNEL(volatileToken) {
  volatile int *token = flags;
  int turn;
  while ((turn = *token) != blockIdx.x);
  __threadfence();
  out[0] += 14;
  __threadfence();
  *token = turn + 1;
}

KERNEL(volatileTicketLock) {
  volatile int *serving = flags + 1, *total = out;
  for (int ticket = atomicAdd(flags, 1); *serving != ticket;);
  __threadfence();
  *total += 14;
  __threadfence();
  *serving = *serving + 1;
}

KERNEL(volatileEarlyExit) {
  volatile int *isFound = flags;
  if (*isFound) return;
  *isFound = blockIdx.x + 1;
  atomicMax(out, 42);
}

KERNEL(volatileFlagSelects) {
  volatile int *isBusy = flags;
  if (blockIdx.x == 0) *isBusy = 1;
  else data[0] = *isBusy ? 3 : 5;
  out[0] = 42;
}

KERNEL(volatileFlagBroadcast) {
  __shared__ int isReady;
  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) *(volatile int *)flags = 1;
    return;
  }
  do {
    __syncthreads();
    if (threadIdx.x == 0) isReady = *(volatile int *)flags;
    __syncthreads();
  } while (!isReady);
  out[0] = 42;
}

KERNEL(volatileSequenceLock) {
  volatile int *pair = data, *version = flags;
  if (blockIdx.x == 0) {
    *version = 1;
    __threadfence();
    pair[0] = 5;
    pair[1] = -5;
    __threadfence();
    *version = 2;
    return;
  }
  int before, sum;
  do {
    before = *version;
    __threadfence();
    sum = pair[0] + pair[1];
    __threadfence();
  } while (*version != before || before == 1);
  out[0] = sum + 42;
}

KERNEL(longSpinOnClock) {
  for (long long start = clock64(); clock64() - start < 20000000;);
  out[0] = 42;
}
