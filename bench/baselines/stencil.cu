// Stencils with one cooperative groups barrier a round. Arguments: samples, the number of problems, and for
// each its name, rule, three extents, tolerance and maximum round count. The output is a checksum.
//
// A field of two axes has a middle extent of 1. Each problem has two results: the fastest kernel with one
// cell per thread, and the fastest in which a thread takes a patch of cells, with vector accesses and with
// each neighbour loaded once. Each result has a device time and, with ", whole call" in its name, a wall time.
#include <cooperative_groups.h>

#include <chrono>
#include <map>

#include "divisor.cuh"
#include "harness.cuh"
#include "stencil-rules.cuh"

// Launch configurations are compared over this many rounds.
constexpr int TUNING_ROUNDS = 12;
// A timed launch is queued behind a delay of this many cycles, so that the host's time is not counted.
constexpr long long QUEUEING_CYCLES = 200000;

struct Problem {
  int planes, rows, columns;
  float tolerance;
  int maxRounds;
};

template <class T, int Length>
struct alignas(sizeof(T) * Length) Vector {
  T elements[Length];
};

template <class Rule>
struct Buffers {
  using Element = typename Rule::Element;
  Element* even[Rule::fieldCount];
  Element* odd[Rule::fieldCount];
  const float* coefficients;
  // Three rotating votes, then the round count.
  int* control;
};

// How the patches cover the field.
struct PatchGrid {
  int count, perRow;
  Divisor byPerRow, byRows;
};

// Updates `Planes` x `Columns` cells from (z, y, x), and returns whether one moved by more than the tolerance.
template <class Rule, int Planes, int Columns>
__device__ bool updatePatch(const Problem& problem, const Buffers<Rule>& buffers, bool isOdd, int z, int y,
                            int x) {
  using T = typename Rule::Element;
  constexpr int rowRadius = Rule::axisCount == 3, fieldCount = Rule::fieldCount;
  const auto isInterior = [](int coordinate, int extent) {
    return Rule::isPeriodic || unsigned(coordinate - 1) < unsigned(extent - 2);
  };
  constexpr bool isSingle = Planes * Columns == 1;
  if (rowRadius && !isInterior(y, problem.rows)) return false;
  if (Columns == 1 && !isInterior(x, problem.columns)) return false;
  if (isSingle && !isInterior(z, problem.planes)) return false;
  const auto resolveCoordinate = [](int coordinate, int offset, int extent, bool isInside) {
    if (offset == 0 || (isInside && !Rule::isPeriodic)) return coordinate + offset;
    if (!Rule::isPeriodic) return offset < 0 ? max(coordinate + offset, 0) : min(coordinate + offset, extent - 1);
    if (offset < 0) return coordinate == 0 ? extent - 1 : coordinate - 1;
    return coordinate + offset >= extent ? coordinate + offset - extent : coordinate + offset;
  };
  const int rows = rowRadius ? problem.rows : 1;
  // The compiler removes the loads that the rule does not use.
  T window[fieldCount][Planes + 2][3][Columns + 2];
#pragma unroll
  for (int field = 0; field < fieldCount; field++) {
#pragma unroll
    for (int dz = -1; dz <= Planes; dz++) {
#pragma unroll
      for (int dy = -rowRadius; dy <= rowRadius; dy++) {
        const T* source = isOdd ? buffers.odd[field] : buffers.even[field];
        const int row =
            (resolveCoordinate(z, dz, problem.planes, isSingle) * rows + resolveCoordinate(y, dy, rows, true)) *
            problem.columns;
        T* line = window[field][dz + 1][dy + 1];
        const auto vector = *reinterpret_cast<const Vector<T, Columns>*>(&source[row + x]);
#pragma unroll
        for (int dx = 0; dx < Columns; dx++) line[dx + 1] = vector.elements[dx];
        line[0] = source[row + resolveCoordinate(x, -1, problem.columns, Columns == 1)];
        line[Columns + 1] = source[row + resolveCoordinate(x, Columns, problem.columns, Columns == 1)];
      }
    }
  }
  bool moved = false;
#pragma unroll
  for (int dz = 0; dz < Planes; dz++) {
    if (z + dz >= problem.planes || !isInterior(z + dz, problem.planes)) continue;
    const int index = ((z + dz) * rows + y) * problem.columns + x;
    Vector<float, Columns> coefficients{};
    if constexpr (std::is_same_v<Rule, CoefficientRule>)
      coefficients = *reinterpret_cast<const Vector<float, Columns>*>(&buffers.coefficients[index]);
    Vector<T, Columns> results[fieldCount];
#pragma unroll
    for (int dx = 0; dx < Columns; dx++) {
      const auto at = [&](int field, int first, int second, int third = 0) {
        return window[field][dz + 1 + first][1 + (rowRadius ? second : 0)][dx + 1 + (rowRadius ? third : second)];
      };
      T next[fieldCount];
      Rule::update(at, coefficients.elements[dx], next);
      const bool isUpdated = (dx > 0 && dx < Columns - 1) || Columns == 1 || isInterior(x + dx, problem.columns);
#pragma unroll
      for (int field = 0; field < fieldCount; field++)
        results[field].elements[dx] = isUpdated ? next[field] : at(field, 0, 0);
      if constexpr (Rule::hasTolerance)
        moved |= !(fabs(results[0].elements[dx] - at(0, 0, 0)) <= T(problem.tolerance));
    }
#pragma unroll
    for (int field = 0; field < fieldCount; field++)
      *reinterpret_cast<Vector<T, Columns>*>(&(isOdd ? buffers.even[field] : buffers.odd[field])[index]) =
          results[field];
  }
  return moved;
}

template <class Rule, int Planes, int Columns>
__global__ void runRounds(Problem problem, Buffers<Rule> buffers, PatchGrid patches) {
  int round = 0;
  for (bool shouldContinue = true; shouldContinue && round < problem.maxRounds; round++) {
    bool moved = false;
#pragma unroll 1
    for (int patch = getGridRank(); patch < patches.count; patch += getGridSize()) {
      const int line = patches.byPerRow.divide(patch);
      const int plane = Rule::axisCount == 3 ? patches.byRows.divide(line) : line;
      moved |= updatePatch<Rule, Planes, Columns>(problem, buffers, round & 1, plane * Planes,
                                                  Rule::axisCount == 3 ? line - plane * problem.rows : 0,
                                                  (patch - line * patches.perRow) * Columns);
    }
    if constexpr (Rule::hasTolerance) {
      if (__syncthreads_or(moved) && threadIdx.x == 0) buffers.control[round % 3] = 1;
      if (getGridRank() == 0) buffers.control[(round + 1) % 3] = 0;
    }
    cooperative_groups::this_grid().sync();
    if constexpr (Rule::hasTolerance) shouldContinue = buffers.control[round % 3];
  }
  if (getGridRank() == 0) buffers.control[3] = round;
}

__device__ uint32_t mixBits(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

template <class T>
__global__ void fillRandomly(Array<T> array, uint32_t seed) {
  for (int index = getGridRank(); index < array.length; index += getGridSize()) {
    const uint32_t bits = mixBits(index + seed * 0x10000000u);
    array[index] = sizeof(T) == 1 ? T(bits >> 31) : T((bits >> 8) * 0x1p-25f);
  }
}

__global__ void addChecksum(const uint32_t* words, int count, uint32_t* checksum) {
  uint32_t sum = 0;
  for (int index = getGridRank(); index < count; index += getGridSize())
    sum += mixBits(words[index] ^ mixBits(index));
  atomicAdd(checksum, sum);
}

__global__ void waitForCycles(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

template <class Rule>
class Measurement {
 public:
  using T = typename Rule::Element;

  explicit Measurement(Problem problem) : problem(problem) {
    const int cellCount = problem.planes * problem.rows * problem.columns;
    for (int field = 0; field < Rule::fieldCount; field++) {
      arrays.push_back(Array<T>::allocateElements(cellCount));
      arrays.push_back(Array<T>::allocateElements(cellCount));
      buffers.even[field] = arrays[2 * field].data;
      buffers.odd[field] = arrays[2 * field + 1].data;
    }
    if (std::is_same_v<Rule, CoefficientRule>) {
      const auto coefficients = Array<float>::allocateElements(cellCount);
      launchKernel(fillRandomly<float>, FILL_CONFIG, coefficients, 3);
      buffers.coefficients = coefficients.data;
    }
    buffers.control = control.data;
  }

  ~Measurement() {
    for (const auto& array : arrays) cudaFree(array.data);
    cudaFree(const_cast<float*>(buffers.coefficients));
  }

  // Times each launch configuration of one patch shape, and keeps the fastest so far.
  template <int Planes, int Columns>
  void tunePatch() {
    if (problem.columns % Columns != 0) return;
    const int perRow = problem.columns / Columns;
    const int count = (problem.planes + Planes - 1) / Planes * problem.rows * perRow;
    const PatchGrid patches{count, perRow, Divisor(perRow), Divisor(std::max(problem.rows, 2))};
    const auto kernel = runRounds<Rule, Planes, Columns>;
    int multiprocessors;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    for (const int threads : {128, 256, 512, 1024}) {
      int resident;
      CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, 0));
      for (int perMultiprocessor = 1; perMultiprocessor <= resident; perMultiprocessor++) {
        const int blocks = std::min((count + threads - 1) / threads, perMultiprocessor * multiprocessors);
        const bool isCandidate = perMultiprocessor <= 2 || perMultiprocessor == resident;
        if (!isCandidate || blocks <= (perMultiprocessor - 1) * multiprocessors) continue;
        const auto launchRounds = [=](Problem run) {
          launchKernel(kernel, LaunchConfig{dim3(blocks), dim3(threads), true}, run, buffers, patches);
        };
        // A small field is tuned over more rounds, which the launch would otherwise outweigh.
        const int rounds = std::min(problem.maxRounds, TUNING_ROUNDS * (arrays[0].length < 3e6 ? 10 : 1));
        const Problem trial{problem.planes, problem.rows, problem.columns, -1, rounds};
        const double time = measureMedianMicroseconds(1, [&] { resetFields(); }, [&] { launchRounds(trial); });
        if (time >= bestTime) continue;
        bestTime = time;
        launchBest = launchRounds;
        tuning = std::to_string(blocks) + " x " + std::to_string(threads) + ", " + std::to_string(Planes) +
                 " x " + std::to_string(Columns) + " cells";
      }
    }
  }

  // Times the fastest candidate again, to remove selection bias, and reports it under `name`.
  void reportFastest(const std::string& outputDirectory, const std::string& name, int samples) {
    const double time =
        measureMedianMicroseconds(samples, [&] { resetFields(); }, [&] { launchBest(problem); },
                                  [] { launchKernel(waitForCycles, LaunchConfig{1, 1}, QUEUEING_CYCLES); });
    const double wallTime = measureWallMicroseconds(samples);
    const int rounds = control.copyToHost()[3];
    checksums.fillWithZeros();
    for (int field = 0; field < Rule::fieldCount; field++) {
      const Array<T> result = arrays[2 * field + rounds % 2];
      launchKernel(addChecksum, FILL_CONFIG, reinterpret_cast<const uint32_t*>(result.data),
                   int(result.getByteLength() / 4), checksums.data + field);
    }
    reportResult(outputDirectory, {name, time, rounds, tuning}, checksums.copyToHost());
    reportResult(outputDirectory, {name + ", whole call", wallTime, rounds, tuning}, std::vector<char>());
  }

 private:
  const LaunchConfig FILL_CONFIG{512, 256};
  const Problem problem;
  const Array<int> control = Array<int>::allocateElements(4);
  const Array<uint32_t> checksums = Array<uint32_t>::allocateElements(Rule::fieldCount);
  std::vector<Array<T>> arrays;
  Buffers<Rule> buffers{};
  double bestTime = INFINITY;
  std::function<void(Problem)> launchBest;
  std::string tuning;

  // Returns the median time from the launch on an idle device until the host has the round count.
  double measureWallMicroseconds(int samples) const {
    std::vector<double> times;
    for (int sample = 0; sample < samples; sample++) {
      resetFields();
      CHECK(cudaStreamSynchronize(getStream()));
      const auto start = std::chrono::steady_clock::now();
      launchBest(problem);
      control.copyToHost();
      times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

  void resetFields() const {
    for (size_t index = 0; index < arrays.size(); index++)
      launchKernel(fillRandomly<T>, FILL_CONFIG, arrays[index], index / 2);
    control.fillWithZeros();
  }
};

template <class Rule>
void measureRule(const std::string& outputDirectory, const std::string& name, Problem problem, int samples) {
  constexpr int width = sizeof(typename Rule::Element) == 8 ? 2 : 4;
  Measurement<Rule> measurement(problem);
  measurement.template tunePatch<1, 1>();
  measurement.reportFastest(outputDirectory, name + " by cell", samples);
  measurement.template tunePatch<4, 1>();
  measurement.template tunePatch<1, width>();
  measurement.template tunePatch<2, width>();
  measurement.template tunePatch<4, width>();
  if constexpr (sizeof(typename Rule::Element) == 1) measurement.template tunePatch<2, 16>();
  measurement.reportFastest(outputDirectory, name + " by patch", samples);
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const std::map<std::string, decltype(&measureRule<JacobiRule>)> rules = {
      {"Jacobi", measureRule<JacobiRule>},        {"Jacobi in f64", measureRule<DoubleJacobiRule>},
      {"9-point", measureRule<NinePointRule>},    {"Life", measureRule<LifeRule>},
      {"Gray-Scott", measureRule<GrayScottRule>}, {"variable coefficients", measureRule<CoefficientRule>},
      {"7-point", measureRule<SevenPointRule>},
  };
  const auto samples = arguments.readNext<int>();
  bool allRan = true;
  for (int count = arguments.readNext<int>(); count > 0; count--) {
    const auto name = arguments.readNext<std::string>();
    const auto measure = rules.at(arguments.readNext<std::string>());
    const Problem problem{arguments.readNext<int>(), arguments.readNext<int>(), arguments.readNext<int>(),
                          arguments.readNext<float>(), arguments.readNext<int>()};
    allRan &= tryMeasurement(name, [&] { measure(outputDirectory, name, problem, samples); });
  }
  return allRan;
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
