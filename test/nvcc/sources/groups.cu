// Cooperative groups and the warp intrinsics.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

extern "C" __global__ void reduceTiles(int *out) {
  auto block = cg::this_thread_block();
  auto tileOfEight = cg::tiled_partition<8>(block);
  auto warp = cg::tiled_partition<32>(block);
  int rank = block.thread_rank();
  int *results = out + 4 * rank;
  results[0] = cg::reduce(tileOfEight, rank, cg::plus<int>());
  results[1] = cg::reduce(warp, float(rank), cg::greater<float>());
  results[2] = cg::inclusive_scan(tileOfEight, 1);
  block.sync();
  results[3] = tileOfEight.shfl(rank, 3);
}

extern "C" __global__ void syncMultiWarpTiles(int *out) {
  __shared__ cg::block_tile_memory<128> memory;
  auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
  __shared__ int staged[128];
  staged[threadIdx.x] = threadIdx.x;
  tile.sync();
  out[threadIdx.x] = staged[threadIdx.x ^ 32];
}

extern "C" __global__ void partitionByLabel(int *out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  auto partition = cg::labeled_partition(warp, threadIdx.x % 3);
  int isAllSame;
  __match_all_sync(~0u, 5ll << 40, &isAllSame);
  out[threadIdx.x] = 1000 * isAllSame + cg::reduce(partition, int(threadIdx.x), cg::plus<int>());
}

extern "C" __global__ void syncGrid(int *values, int rounds) {
  auto grid = cg::this_grid();
  int rank = grid.thread_rank();
  for (int round = 0; round < rounds; round++) {
    int next = values[(rank + 33) % grid.size()];
    grid.sync();
    values[rank] = next;
    grid.sync();
  }
}

extern "C" __global__ void electThread(int *out) {
  cg::invoke_one(cg::tiled_partition<32>(cg::this_thread_block()), [&] { atomicAdd(out, 1); });
}

extern "C" __global__ void copyAsync(int4 *values) {
  __shared__ int4 staged[64];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, values, 32 * sizeof(int4));
  cg::wait(block);
  __pipeline_memcpy_async(&staged[32 + threadIdx.x], &values[threadIdx.x], 16, 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  int4 other = staged[threadIdx.x ^ 1], own = staged[32 + threadIdx.x];
  values[threadIdx.x] = make_int4(other.x, other.w, own.y, own.z);
}

extern "C" __global__ void useSplitBarrier(int *values, bool shouldWait) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (int round = 0; round < 3; round++) {
    int next = values[(threadIdx.x + 33) % blockDim.x];
    auto token = barrier.arrive();
    if (shouldWait) barrier.wait(std::move(token));
    values[threadIdx.x] = next;
    barrier.arrive_and_wait();
  }
}

extern "C" __global__ void reuseBarrierEarly(int *out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int staged[64];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (int round = 0; round < 2; round++) {
    if (threadIdx.x == 63) staged[0] = round + 1;
    barrier.arrive_and_wait();
    if (threadIdx.x == 0) out[round] = staged[0];
  }
}
