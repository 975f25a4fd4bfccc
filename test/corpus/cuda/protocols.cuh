// Complete synchronization protocols, each with one step omitted in the buggy kernel.

// Mellor-Crummey and Scott's lock: each waiting thread spins on its own flag.
KERNEL(queueLock) {
  int node = getGridRank() + 1, *next = data, *isWaiting = data + 32;
  Atomic tail(flags[0]);
  for (int round = 0; round < 2; round++) {
    next[node] = 0;
    isWaiting[node] = 1;
    if (int predecessor = tail.exchange(node, acquireRelease)) {
      Atomic(next[predecessor]).store(node, release);
      while (Atomic(isWaiting[node]).load(fixed ? acquire : relaxed));
    }
    out[0] += 1; // @queueLock
    int expectedTail = node, successor;
    if (tail.compare_exchange_strong(expectedTail, 0, release, relaxed)) continue;
    while (!(successor = Atomic(next[node]).load(acquire)));
    Atomic(isWaiting[successor]).store(0, release);
  }
}

KERNEL(readersAndWriters) {
  Atomic readers(flags[0]);
  for (int round = 0; round < 2; round++) {
    int observed;
    if (threadIdx.x == round) {
      do observed = 0;
      while (!readers.compare_exchange_weak(observed, -1, acquire, relaxed));
      data[0] = out[0] += 1; // @readersAndWriters
      readers.store(0, release);
    } else {
      do observed = readers.load(relaxed);
      while (observed < 0 || !readers.compare_exchange_weak(observed, observed + 1, acquire, relaxed));
      data[1 + getGridRank()] = data[0]; // @readersAndWriters
      readers.fetch_sub(1, fixed ? release : relaxed);
    }
  }
}

KERNEL(petersonLock) {
  int other = 1 - blockIdx.x;
  Atomic ownFlag(flags[blockIdx.x]), otherFlag(flags[other]), turn(flags[2]);
  for (int round = 0; round < 21; round++) {
    ownFlag.store(1, fixed ? sequential : release);
    turn.store(other, fixed ? sequential : release);
    while (otherFlag.load(fixed ? sequential : acquire) && turn.load(acquire) == other);
    out[0] += 1; // @petersonLock
    ownFlag.store(0, release);
  }
}

KERNEL(sequenceLock) {
  Atomic version(flags[0]), first(data[0]), second(data[1]);
  for (int value = 1; blockIdx.x == 0 && value <= 10; value++) {
    version.store(2 * value - 1, relaxed);
    cuda::atomic_thread_fence(release, cuda::thread_scope_device);
    first.store(value, relaxed);
    second.store(value, relaxed);
    version.store(2 * value, release);
  }
  while (blockIdx.x != 0) {
    int startVersion = version.load(acquire), a = first.load(relaxed), b = second.load(relaxed);
    if (fixed) cuda::atomic_thread_fence(acquire, cuda::thread_scope_device);
    if (startVersion % 2 || startVersion != version.load(relaxed)) continue;
    assert(a == b && "the pair is torn"); // @sequenceLock
    if (a == 10) return (void)atomicAdd(out, a);
  }
}

KERNEL(ringBuffer) {
  Atomic written(flags[0]), consumed(flags[1]);
  for (int i = 0; i < 12; i++) {
    if (blockIdx.x == 0) {
      while (i - consumed.load(fixed ? acquire : relaxed) >= 4);
      data[i % 4] = i; // @ringBuffer
      written.store(i + 1, release);
    } else {
      while (written.load(acquire) == i);
      out[0] += data[i % 4]; // @ringBuffer
      consumed.store(i + 1, release);
    }
  }
}

// Merrill and Garland's scan: a tile sums its predecessors, back to the first that has published its inclusive prefix.
KERNEL(lookBackScan) {
  enum { PENDING, AGGREGATE, PREFIX };
  volatile int *states = flags;
  int tile = __shfl_sync(ALL_LANES, threadIdx.x == 0 ? atomicAdd(flags + 63, 1) : 0, 0);
  int other = tile - 1 - threadIdx.x, state = AGGREGATE, prefix = 0;
  for (int newState : {AGGREGATE, PREFIX}) {
    if (threadIdx.x == 0) {
      data[2 * tile + newState] = prefix + 1; // @lookBackScan
      __threadfence();
      states[tile] = newState;
    }
    if (newState == PREFIX) break;
    do state = other < 0 ? AGGREGATE : states[other];
    while (__any_sync(ALL_LANES, state == PENDING));
    if (fixed) __threadfence();
    int value = other < 0 ? 0 : data[2 * other + state]; // @lookBackScan
    unsigned nearerPrefixes = __ballot_sync(ALL_LANES, state == PREFIX) & ((1u << threadIdx.x) - 1);
    prefix = __reduce_add_sync(ALL_LANES, nearerPrefixes ? 0 : value);
  }
  if (threadIdx.x == 0) out[tile] = prefix;
}

// The second thread to reach a node continues with the sum of both children.
KERNEL(treeReduction) {
  for (int node = 32 + getGridRank(), total = node - 32;; node /= 2) {
    if (node == 1) return (void)(out[0] = total);
    data[node] = total; // @treeReduction
    if (Atomic(flags[node / 2]).fetch_add(1, fixed ? acquireRelease : acquire) == 0) return;
    total += data[node ^ 1]; // @treeReduction
  }
}

KERNEL(flagBeforeBarrier) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x; // @flagBeforeBarrier
    if (fixed) __syncthreads();
    if (threadIdx.x == 0) Atomic(flags[0]).store(1, release);
  } else {
    while (Atomic(flags[0]).load(acquire) == 0);
    out[threadIdx.x] = data[63 - threadIdx.x]; // @flagBeforeBarrier
  }
}

KERNEL(noBarrierAfterWait) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = threadIdx.x; // @noBarrierAfterWait
    __syncthreads();
    if (threadIdx.x == 0) Atomic(flags[0]).store(1, release);
  } else {
    while (threadIdx.x == 0 && Atomic(flags[0]).load(acquire) == 0);
    if (fixed) __syncthreads();
    out[threadIdx.x] = data[63 - threadIdx.x]; // @noBarrierAfterWait
  }
}

// Every thread executes a fence, and after the barrier one thread increments the counter.
KERNEL(fenceBeforeBarrier) {
  data[getGridRank()] = getGridRank(); // @fenceBeforeBarrier
  if (fixed) __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(flags, 1) == gridDim.x - 1)) return;
  __threadfence();
  for (int i = threadIdx.x; i < LENGTH; i += blockDim.x) atomicAdd(out, data[i]); // @fenceBeforeBarrier
}

// Double buffering, with one named barrier for "full" and one for "empty" per buffer.
KERNEL(producerWarp) {
  __shared__ int buffers[2][32];
  auto arriveAtBarrier = [](int barrier) { asm volatile("bar.arrive %0, 64;" ::"r"(barrier) : "memory"); };
  auto waitAtBarrier = [](int barrier) { asm volatile("bar.sync %0, 64;" ::"r"(barrier) : "memory"); };
  int lane = threadIdx.x % 32;
  for (int round = 0; round < 6; round++) {
    int full = 1 + round % 2, empty = 3 + round % 2;
    if (threadIdx.x >= 32) {
      if (round >= 2) waitAtBarrier(empty);
      buffers[round % 2][lane] = round * lane; // @producerWarp
      arriveAtBarrier(full);
    } else {
      waitAtBarrier(full);
      if (!fixed && round < 4) arriveAtBarrier(empty);
      out[lane] += buffers[round % 2][31 - lane]; // @producerWarp
      if (fixed && round < 4) arriveAtBarrier(empty);
    }
  }
}

KERNEL(tileReduction) {
  __shared__ int tile[64];
  auto tileOfEight = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
  tile[threadIdx.x] = threadIdx.x;
  for (int half = 4; half > 0; half >>= 1) {
    if (fixed || half == 4) tileOfEight.sync();
    if (tileOfEight.thread_rank() < half) tile[threadIdx.x] += tile[threadIdx.x + half]; // @tileReduction
  }
  if (tileOfEight.thread_rank() == 0) out[threadIdx.x / 8] = tile[threadIdx.x];
}

KERNEL(cubStorageReuse) {
  using Reduce = cub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  for (int round = 0; round < 2; round++) {
    int total = Reduce(storage).Sum(round + 1); // @cubStorageReuse
    if (threadIdx.x == 0) out[round] = total;
    if (fixed) __syncthreads();
  }
}

KERNEL(zeroThenCount) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0; // @zeroThenCount
  if (fixed) __syncthreads();
  atomicAdd(&count, 1); // @zeroThenCount
  __syncthreads();
  out[0] = count;
}

KERNEL(countWithoutZeroing) {
  __shared__ int bins[2];
  if (fixed && threadIdx.x < 2) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 2], 1); // @countWithoutZeroing
  __syncthreads();
  if (threadIdx.x < 2) out[threadIdx.x] = bins[threadIdx.x];
}

KERNEL(barrierInLoop) {
  int length = 96 + flags[0];
  for (int start = 0; start + (fixed ? 0 : threadIdx.x) < length; start += 64) {
    __syncthreads(); // @barrierInLoop
    data[threadIdx.x] += 21;
  }
  __syncthreads(); // @barrierInLoop
  out[0] = data[0];
}

KERNEL(barrierUnderLock) {
  while (Atomic(flags[0]).exchange(1, acquire)); // @barrierUnderLock
  out[0] += 1;
  if (fixed) Atomic(flags[0]).store(0, release);
  // Without this sync, ptxas 13.0 reconverges the warp for the barrier before that store, and a GPU hangs.
  if (fixed) __syncwarp();
  __syncthreads(); // @barrierUnderLock
  if (!fixed) Atomic(flags[0]).store(0, release);
}

KERNEL(intoNextArray) {
  __shared__ int small[fixed ? 64 : 32], large[64];
  large[threadIdx.x] = 0;
  small[threadIdx.x] = threadIdx.x; // @intoNextArray
  __syncthreads();
  out[threadIdx.x] = small[threadIdx.x] + large[threadIdx.x];
}

KERNEL(blockWaitsForever) {
  __shared__ int flagValue;
  if (blockIdx.x == 1) return (void)atomicExch(flags + !fixed, 42);
  int pollCount = 0;
  while (threadIdx.x == 0 && !(flagValue = Atomic(flags[0]).load(relaxed))) // @blockWaitsForever
    if (++pollCount > 16) __nanosleep(100);
  __syncthreads(); // @blockWaitsForever
  out[0] = flagValue;
}

// The producer must wait at barrier 2 until the consumer has passed barrier 1.
KERNEL(producerArrivesTwice) {
#pragma unroll 1
  for (int round = 0; round < 8; round++) {
    if (threadIdx.x < 32) {
      asm volatile("bar.arrive 1, 64;" ::: "memory"); // @producerArrivesTwice
      if (fixed) asm volatile("bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      if (threadIdx.x == 32) out[0]++;
      if (fixed) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

KERNEL(narrowFenceForAtomics) {
  if (blockIdx.x == 0) {
    atomicExch(data, 42);
    fixed ? __threadfence() : __threadfence_block();
    atomicAdd(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0);
    fixed ? __threadfence() : __threadfence_block();
    out[0] = atomicAdd(data, 0);
    assert(out[0] == 42 && "the atomic is stale"); // @narrowFenceForAtomics
  }
}

KERNEL(clocksOfTwoBlocks) {
  auto readTime = [] {
    long long time = clock64();
    if (fixed) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  long long *start = (long long *)data;
  if (blockIdx.x == 0) {
    *start = readTime();
    Atomic(*flags).store(1, release);
  } else {
    while (Atomic(*flags).load(acquire) == 0);
    assert(readTime() >= *start && "time ran backwards"); // @clocksOfTwoBlocks
    out[0] = 42;
  }
}

// The race needs the last block to take the lock before the first.
KERNEL(lastBlockLocksFirst) {
  while (atomicExch(flags, 1) == 1);
  if (fixed || blockIdx.x > 0) __threadfence();
  out[0] += 21; // @lastBlockLocksFirst
  __threadfence();
  atomicExch(flags, 0);
}

// Warp 0 multiplies a matrix that both warps fill, and reads the product with no sync of its own.
KERNEL(matrixOfTwoWarps) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) unsigned char matrix[256];
  __shared__ __align__(32) int product[256];
  for (int i = threadIdx.x; i < 256; i += 64) matrix[i] = i / 16; // @matrixOfTwoWarps
  if (fixed) __syncthreads();
  if (threadIdx.x >= 32) return;
  fragment<matrix_a, 16, 16, 16, unsigned char, row_major> a;
  fragment<matrix_b, 16, 16, 16, unsigned char, row_major> b;
  fragment<accumulator, 16, 16, 16, int> sums;
  fill_fragment(sums, 1);
  load_matrix_sync(a, matrix, 16), load_matrix_sync(b, matrix, 16); // @matrixOfTwoWarps
  mma_sync(sums, a, b, sums);
  store_matrix_sync(product, sums, 16, mem_col_major);
  if (threadIdx.x < 16) out[threadIdx.x] = product[threadIdx.x];
}
