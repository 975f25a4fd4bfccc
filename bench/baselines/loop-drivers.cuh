// CUDA C++ drivers that repeat a step over the whole grid until it converges.
//
// A Loop is a struct, passed by value, with:
//   static constexpr bool hasFrontier   whether each round finds the work of the next
//   void initializeState()              only with a frontier: prepares round 0
//   int countItems(int round)           the number of work items in `round`
//   bool runStep(int round, int items)  runs this thread's items; true if another round is needed
#pragma once
#include <cooperative_groups.h>

#include <cstdint>

#include "harness.cuh"

// Two counts in one word, so that a single access carries both.
__host__ __device__ inline uint64_t packHalves(uint32_t low, uint32_t high) {
  return low | uint64_t{high} << 32;
}
__host__ __device__ inline uint32_t getLowHalf(uint64_t word) { return static_cast<uint32_t>(word); }
__host__ __device__ inline uint32_t getHighHalf(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

// Arrivals in the low half and votes for another round in the high half, on a cache line of its own.
struct alignas(128) VoteSlot {
  unsigned long long word;
};

// The drivers' state in device memory. It is zero before each run.
struct Control {
  VoteSlot voteSlots[2];
  int shouldContinue[3];
  int rounds;
};

template <class Loop>
__global__ void initializeLoop(Loop loop) {
  loop.initializeState();
}

template <class Loop>
void launchInitialization(Loop loop) {
  if constexpr (Loop::hasFrontier) launchKernel(initializeLoop<Loop>, LaunchConfig{512, 256}, loop);
}

template <class Loop>
__device__ void initializeWithBarrier(Loop loop) {
  if constexpr (Loop::hasFrontier) {
    loop.initializeState();
    cooperative_groups::this_grid().sync();
  }
}

// For drivers with one launch per round. Returns true in one thread of the last block to finish, where
// `shouldContinue` becomes the vote of the whole grid. With `Ordered`, that thread also acquires the other
// blocks' writes.
template <bool Ordered>
__device__ bool arriveAtRoundEnd(Control* control, int round, bool& shouldContinue) {
  shouldContinue = __syncthreads_or(shouldContinue);
  if (threadIdx.x != 0) return false;
  if (gridDim.x > 1) {
    const uint64_t mine = packHalves(1, shouldContinue);
    uint64_t before;
    if constexpr (Ordered) {
      asm volatile("atom.acq_rel.gpu.add.u64 %0, [%1], %2;"
                   : "=l"(before)
                   : "l"(&control->voteSlots[0].word), "l"(mine)
                   : "memory");
    } else {
      before = atomicAdd(&control->voteSlots[0].word, mine);
    }
    if (getLowHalf(before + mine) < gridDim.x) return false;
    control->voteSlots[0].word = 0;
    shouldContinue = getHighHalf(before + mine) != 0;
  }
  control->rounds = round + 1;
  return true;
}

// Host loop: each round writes the size of the next directly into mapped host memory.

template <class Loop>
__global__ void runHostRound(Loop loop, Control* control, int round, int items, volatile uint64_t* mailbox) {
  bool shouldContinue = loop.runStep(round, items);
  if (arriveAtRoundEnd<Loop::hasFrontier>(control, round, shouldContinue)) {
    *mailbox = packHalves(shouldContinue ? loop.countItems(round + 1) : 0, round + 1);
  }
}

enum class HostWait { Synchronize, Poll };

inline volatile uint64_t* getHostMailbox() {
  static uint64_t* instance = nullptr;
  if (!instance) CHECK(cudaMallocHost(&instance, sizeof(uint64_t)));
  return instance;
}

inline int getBlockCount(int items, int threads) { return (items + threads - 1) / threads; }

template <class Loop>
Work createHostLoop(Loop loop, Control* control, LaunchConfig largest, int firstItems, HostWait wait) {
  volatile uint64_t* mailbox = getHostMailbox();
  return [=] {
    *mailbox = 0;
    launchInitialization(loop);
    for (int round = 0, items = firstItems; items > 0; round++) {
      const dim3 blocks = std::min<int>(getBlockCount(items, largest.threads.x), largest.blocks.x);
      launchKernel(runHostRound<Loop>, LaunchConfig{blocks, largest.threads}, loop, control, round, items,
                   mailbox);
      if (wait == HostWait::Synchronize) CHECK(cudaStreamSynchronize(getStream()));
      while (getHighHalf(*mailbox) != static_cast<uint32_t>(round + 1)) continue;
      items = getLowHalf(*mailbox);
    }
  };
}

// Graph WHILE node: one launch per round, whose last block sets the condition.

template <class Loop>
__global__ void runGraphRound(Loop loop, Control* control, cudaGraphConditionalHandle condition) {
  const int round = control->rounds;
  bool shouldContinue = loop.runStep(round, loop.countItems(round));
  if (arriveAtRoundEnd<false>(control, round, shouldContinue) && !shouldContinue)
    cudaGraphSetConditional(condition, 0);
}

template <class Loop>
Work createGraphLoop(Loop loop, Control* control, LaunchConfig config) {
  cudaGraph_t graph;
  CHECK(cudaGraphCreate(&graph, 0));
  cudaGraphConditionalHandle condition;
  CHECK(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));

  cudaGraphNodeParams whileNode = {cudaGraphNodeTypeConditional};
  whileNode.conditional.handle = condition;
  whileNode.conditional.type = cudaGraphCondTypeWhile;
  whileNode.conditional.size = 1;
  cudaGraphNode_t node;
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &whileNode));

  // The body is captured on the stream itself, so the capture must end even if the launch fails.
  cudaGraph_t body = whileNode.conditional.phGraph_out[0];
  CHECK(cudaStreamBeginCaptureToGraph(getStream(), body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  const Work launchRound = [&] { launchKernel(runGraphRound<Loop>, config, loop, control, condition); };
  const bool captured = tryMeasurement("capture", launchRound);
  CHECK(cudaStreamEndCapture(getStream(), nullptr));
  if (!captured) throw std::runtime_error("the WHILE node has no body");

  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  return [=] {
    launchInitialization(loop);
    CHECK(cudaGraphLaunch(executable, getStream()));
  };
}

// Tuned cooperative groups: one grid.sync() per round. With a frontier, its size is the loop condition.
// Otherwise three flags rotate: one is read, one is set and one is cleared.

template <class Loop>
__global__ void runCooperativeLoop(Loop loop, Control* control) {
  initializeWithBarrier(loop);
  int round = 0;
  for (int items = loop.countItems(0); items > 0; round++) {
    const bool shouldContinue = loop.runStep(round, items);
    if constexpr (!Loop::hasFrontier) {
      if (getGridRank() == 0) control->shouldContinue[(round + 1) % 3] = 0;
      if (__syncthreads_or(shouldContinue) && threadIdx.x == 0) control->shouldContinue[round % 3] = 1;
    }
    cooperative_groups::this_grid().sync();
    items = Loop::hasFrontier || control->shouldContinue[round % 3] ? loop.countItems(round + 1) : 0;
  }
  if (getGridRank() == 0) control->rounds = round;
}

// Hand-fused: the vote is packed into the word of a barrier written in PTX, which a single block skips. Two
// slots alternate, so that a fast block's next vote cannot affect a slow block's current one.

template <class Loop>
__global__ void runFusedLoop(Loop loop, Control* control) {
  initializeWithBarrier(loop);
  uint32_t trueCountInThisSlot = 0;
  uint32_t trueCountInOtherSlot = 0;
  int round = 0;
  for (bool shouldContinue = true; shouldContinue; round++) {
    shouldContinue = __syncthreads_or(loop.runStep(round, loop.countItems(round)));
    if (gridDim.x == 1) continue;
    bool anyVote = false;
    if (threadIdx.x == 0) {
      unsigned long long* word = &control->voteSlots[round & 1].word;
      asm volatile("red.release.gpu.add.u64 [%0], %1;"
                   :
                   : "l"(word), "l"(packHalves(1, shouldContinue))
                   : "memory");
      uint64_t observed;
      do {
        asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(observed) : "l"(word) : "memory");
      } while (getLowHalf(observed) < (round / 2 + 1) * gridDim.x);
      anyVote = getHighHalf(observed) != trueCountInThisSlot;
      trueCountInThisSlot = trueCountInOtherSlot;
      trueCountInOtherSlot = getHighHalf(observed);
    }
    shouldContinue = __syncthreads_or(anyVote);
  }
  if (getGridRank() == 0) control->rounds = round;
}
