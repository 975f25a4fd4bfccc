// Jacobi, hand-fused with the field in registers: a block owns some rows, and a thread one column of them.
// Edge rows are exchanged as (value, round) pairs in one word, so no fence is needed.
#pragma once
#include "loop-tuner.cuh"

constexpr int MAX_ON_CHIP_WIDTH = 1024;

template <int Rows>
__global__ void __launch_bounds__(MAX_ON_CHIP_WIDTH)
    runOnChipLoop(float* even, float* odd, int n, float tolerance, uint64_t* edges, Control* control) {
  __shared__ float tile[Rows][MAX_ON_CHIP_WIDTH + 2];
  const int width = n + 2, x = threadIdx.x + 1, y = blockIdx.x * Rows + 1;
  const auto getEdgeWord = [&](uint32_t round, int block, int side)->volatile uint64_t& {
    return edges[(((round & 1) * gridDim.x + block) * 2 + side) * n + threadIdx.x];
  };
  const auto receiveCell = [&](uint32_t round, int block, int side) {
    uint64_t word;
    do word = getEdgeWord(round, block, side);
    while (getHighHalf(word) != round);
    return __uint_as_float(getLowHalf(word));
  };

  float cells[Rows + 2];
  for (int row = 0; row < Rows + 2; row++) cells[row] = even[(y + row - 1) * width + x];
  for (int row = 0; row < Rows; row++) {
    tile[row][x] = cells[row + 1];
    const int border = threadIdx.x * (width - 1);
    if (threadIdx.x < 2) tile[row][border] = even[(y + row) * width + border];
  }
  __syncthreads();

  uint32_t trueCountInThisSlot = 0, trueCountInOtherSlot = 0, round = 0;
  for (bool shouldContinue = true; shouldContinue;) {
    bool moved = false, anyVote = false;
    float above = cells[0];
    for (int row = 1; row <= Rows; row++) {
      const float next = 0.25f * (tile[row - 1][x - 1] + tile[row - 1][x + 1] + above + cells[row + 1]);
      moved |= fabsf(next - cells[row]) > tolerance;
      above = cells[row];
      cells[row] = next;
    }
    round++;
    getEdgeWord(round, blockIdx.x, 0) = packHalves(__float_as_uint(cells[1]), round);
    getEdgeWord(round, blockIdx.x, 1) = packHalves(__float_as_uint(cells[Rows]), round);
    moved = __syncthreads_or(moved);
    unsigned long long* voteSlot = &control->voteSlots[round & 1].word;
    if (threadIdx.x == 0) atomicAdd(voteSlot, packHalves(1, moved));
    for (int row = 0; row < Rows; row++) tile[row][x] = cells[row + 1];
    if (blockIdx.x > 0) cells[0] = receiveCell(round, blockIdx.x - 1, 1);
    if (blockIdx.x + 1 < gridDim.x) cells[Rows + 1] = receiveCell(round, blockIdx.x + 1, 0);
    if (threadIdx.x == 0) {
      uint64_t observed;
      do observed = *static_cast<volatile unsigned long long*>(voteSlot);
      while (getLowHalf(observed) < (round + 1) / 2 * gridDim.x);
      anyVote = getHighHalf(observed) != trueCountInThisSlot;
      trueCountInThisSlot = trueCountInOtherSlot;
      trueCountInOtherSlot = getHighHalf(observed);
    }
    shouldContinue = __syncthreads_or(anyVote);
  }
  for (int row = 0; row < Rows; row++) (round & 1 ? odd : even)[(y + row) * width + x] = cells[row + 1];
  if (getGridRank() == 0) control->rounds = round;
}

// Adds a candidate for each row count that divides `n` into at most one block per multiprocessor. Returns the
// buffer for edge rows, which must be zeroed before each run.
inline Array<uint64_t> addOnChipKernels(LoopTuner& tuner, float* even, float* odd, int n, float tolerance) {
  const int maxBlocks = getMultiprocessorCount();
  const auto edges = Array<uint64_t>::allocateElements(2 * maxBlocks * 2 * MAX_ON_CHIP_WIDTH);
  const auto addVariant = [&](auto kernel, int rows) {
    if (n > MAX_ON_CHIP_WIDTH || n % rows != 0 || n / rows > maxBlocks) return;
    const LaunchConfig config{dim3(n / rows), dim3(n), true};
    tuner.addKernel("hand-fused on chip", kernel, config, even, odd, n, tolerance, edges.data);
  };
  addVariant(runOnChipLoop<2>, 2);
  addVariant(runOnChipLoop<4>, 4);
  addVariant(runOnChipLoop<8>, 8);
  return edges;
}
