// The CUDA C++ corpus. The source of each pair is compiled twice, with `fixed` false and true.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) __global__ void name(int *data, int *flags, int *out)

constexpr int LENGTH = 64;
constexpr unsigned ALL_LANES = 0xffffffff;

using Atomic = cuda::atomic_ref<int, cuda::thread_scope_device>;
constexpr auto relaxed = cuda::memory_order_relaxed;
constexpr auto acquire = cuda::memory_order_acquire;
constexpr auto release = cuda::memory_order_release;
constexpr auto acquireRelease = cuda::memory_order_acq_rel;
constexpr auto sequential = cuda::memory_order_seq_cst;

__device__ int getGridRank() { return blockIdx.x * blockDim.x + threadIdx.x; }

namespace buggy {
constexpr bool fixed = false;
#include "pairs.cuh"
}

namespace corrected {
constexpr bool fixed = true;
#include "pairs.cuh"
}

#include "race-free.cuh"
