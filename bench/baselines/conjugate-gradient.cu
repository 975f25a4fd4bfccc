// Unpreconditioned conjugate gradient with one grid.sync() per round. It predicts the next residual's norm from
// this round's sums, and recomputes a neighbour's next residual where it is used.
// Arguments: samples, bytes per element, offsets, columns, values, b, tolerance, the maximum number of rounds.
#include <cooperative_groups/reduce.h>

#include "loop-tuner.cuh"

constexpr int SUM_COUNT = 4;
// The sums of three rounds rotate: one set is read, one is accumulated and one is cleared.
constexpr int SLOT_COUNT = 3;
constexpr int SLOT_STRIDE = 32;

template <class T>
struct System {
  Array<int> offsets;
  Array<int> columns;
  Array<T> values;
  Array<T> b;
  T tolerance;
  int maxRounds;
  Array<T> x;
  // The direction p, and two copies each of the residual r and of q = A p.
  Array<T> work;
  Array<T> sums;
};

// Adds each of this block's `terms` to the corresponding element of `totals`.
template <class T>
__device__ void addBlockSums(T (&terms)[SUM_COUNT], T* totals) {
  namespace cg = cooperative_groups;
  __shared__ T partials[SUM_COUNT][32];
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  for (int k = 0; k < SUM_COUNT; k++) {
    const T sum = cg::reduce(warp, terms[k], cg::plus<T>());
    if (warp.thread_rank() == 0) partials[k][warp.meta_group_rank()] = sum;
  }
  __syncthreads();
  // A block has at least as many warps as sums.
  const int k = warp.meta_group_rank();
  if (k >= SUM_COUNT) return;
  const T partial = warp.thread_rank() < warp.meta_group_size() ? partials[k][warp.thread_rank()] : 0;
  const T sum = cg::reduce(warp, partial, cg::plus<T>());
  if (warp.thread_rank() == 0) atomicAdd(&totals[k], sum);
}

template <class T>
__global__ void solveSystem(System<T> system, Control* control) {
  const int n = system.b.length;
  T *p = &system.work[0], *r = p + n, *q = r + n, *nextR = q + n, *nextQ = nextR + n;
  for (int i = getGridRank(); i < n; i += getGridSize()) {
    system.x[i] = p[i] = q[i] = 0;
    r[i] = system.b[i];
  }
  if (getGridRank() < SUM_COUNT) system.sums[getGridRank()] = 0;
  cooperative_groups::this_grid().sync();

  T alpha = 0, beta = 0, threshold = 0;
  for (int round = 0;; round++) {
    T terms[SUM_COUNT] = {};
    for (int position = getGridRank(); position < n; position += getGridSize()) {
      // Odd rounds run in reverse order, so that each round starts on the rows that are still cached.
      const int i = round & 1 ? n - 1 - position : position;
      const T ri = r[i] - alpha * q[i], pi = ri + beta * p[i], xi = system.x[i] + alpha * p[i];
      T qi = beta * q[i];
      const int end = __ldg(&system.offsets[i + 1]);
      for (int first = __ldg(&system.offsets[i]); first < end; first += 3) {
        for (int k = 0; k < 3; k++) {
          const int entry = min(first + k, end - 1);
          const int j = __ldg(&system.columns[entry]);
          const T term = __ldg(&system.values[entry]) * (r[j] - alpha * q[j]);
          qi += first + k < end ? term : 0;
        }
      }
      system.x[i] = xi, p[i] = pi, nextR[i] = ri, nextQ[i] = qi;
      terms[0] += ri * ri, terms[1] += pi * qi, terms[2] += ri * qi, terms[3] += qi * qi;
    }
    T* totals = &system.sums[round % SLOT_COUNT * SLOT_STRIDE];
    if (getGridRank() < SUM_COUNT) system.sums[(round + 1) % SLOT_COUNT * SLOT_STRIDE + getGridRank()] = 0;
    addBlockSums(terms, totals);
    cooperative_groups::this_grid().sync();
    const T rr = totals[0], pq = totals[1], rq = totals[2], qq = totals[3];
    if (round == 0) threshold = system.tolerance * system.tolerance * rr;
    if (rr <= threshold || round >= system.maxRounds) {
      if (getGridRank() == 0) control->rounds = round;
      return;
    }
    alpha = rr / pq;
    beta = 1 + alpha * (alpha * qq - 2 * rq) / rr;
    T *const previousR = r, *const previousQ = q;
    r = nextR, q = nextQ, nextR = previousR, nextQ = previousQ;
  }
}

template <class T>
bool measureSolver(const std::string& outputDirectory, int samples, Arguments& arguments) {
  System<T> system;
  system.offsets = arguments.readNext<Array<int>>();
  system.columns = arguments.readNext<Array<int>>();
  system.values = arguments.readNext<Array<T>>();
  system.b = arguments.readNext<Array<T>>();
  system.tolerance = arguments.readNext<T>();
  system.maxRounds = arguments.readNext<int>();
  system.x = Array<T>::allocateElements(system.b.length);
  system.work = Array<T>::allocateElements(5 * system.b.length);
  system.sums = Array<T>::allocateElements(SLOT_COUNT * SLOT_STRIDE);

  LoopTuner tuner;
  tuner.addResidentKernel("cooperative groups", solveSystem<T>, system, system.b.length);
  return tuner.runCandidates(outputDirectory, samples, [] {}, [&](int) { return system.x; });
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto measure = arguments.readNext<int>() == sizeof(float) ? measureSolver<float> : measureSolver<double>;
  return measure(outputDirectory, samples, arguments);
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
