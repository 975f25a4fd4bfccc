// The kernels of bench/kernels/, line for line in CUDA C++.
// Arguments: samples, launches per sample, kernel name, blocks (x, y), threads (x, y), kernel arguments.
#include <cstdint>
#include <tuple>

#include "harness.cuh"

constexpr int WARP_SIZE = 32;

// Like warp.sum and block.sum, these give every thread the result.
__device__ float sumOverWarp(float value) {
  for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, distance);
  }
  return value;
}

__device__ float sumOverBlock(float value) {
  __shared__ float warpSums[WARP_SIZE];
  const int lane = threadIdx.x % WARP_SIZE;
  value = sumOverWarp(value);
  if (lane == 0) warpSums[threadIdx.x / WARP_SIZE] = value;
  __syncthreads();
  return sumOverWarp(lane < blockDim.x / WARP_SIZE ? warpSums[lane] : 0.0f);
}

__global__ void saxpy(float a, Array<float> x, Array<float> y) {
  for (int i = getGridRank(); i < y.length; i += getGridSize()) y[i] = a * x[i] + y[i];
}

__global__ void sumByBlock(Array<float> values, Array<float> blockSums) {
  float sum = 0;
  for (int i = getGridRank(); i < values.length; i += getGridSize()) sum += values[i];
  const float total = sumOverBlock(sum);
  if (threadIdx.x == 0) blockSums[blockIdx.x] = total;
}

__global__ void computeHistogram(Array<uint8_t> bytes, Array<int> counts) {
  constexpr int BINS = 256;
  __shared__ int blockCounts[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) blockCounts[bin] = 0;
  __syncthreads();
  for (int i = getGridRank(); i < bytes.length; i += getGridSize()) atomicAdd(&blockCounts[bytes[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(&counts[bin], blockCounts[bin]);
}

__global__ void transposeMatrix(int n, Array<float> from, Array<float> to) {
  constexpr int TILE = 32;
  constexpr int ROWS_PER_STEP = 8;
  constexpr int PITCH = TILE + 1;
  __shared__ float tile[TILE * PITCH];
  const int x = threadIdx.x;
  const int left = blockIdx.x * TILE;
  const int top = blockIdx.y * TILE;
  for (int step = 0; step < TILE; step += ROWS_PER_STEP) {
    const int y = threadIdx.y + step;
    if (left + x < n && top + y < n) tile[y * PITCH + x] = from[(top + y) * n + left + x];
  }
  __syncthreads();
  for (int step = 0; step < TILE; step += ROWS_PER_STEP) {
    const int y = threadIdx.y + step;
    if (top + x < n && left + y < n) to[(left + y) * n + top + x] = tile[x * PITCH + y];
  }
}

__global__ void multiplyMatrices(int n, Array<float> a, Array<float> b, Array<float> product) {
  constexpr int TILE = 16;
  __shared__ float tileA[TILE * TILE];
  __shared__ float tileB[TILE * TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tileA[y * TILE + x] = a[row * n + start + x];
    tileB[y * TILE + x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += tileA[y * TILE + k] * tileB[k * TILE + x];
    __syncthreads();
  }
  product[row * n + column] = sum;
}

__global__ void multiplyCsrMatrix(Array<int> offsets, Array<int> columns, Array<float> values, Array<float> x,
                                  Array<float> y) {
  const int lane = threadIdx.x % WARP_SIZE;
  for (int row = getGridRank() / WARP_SIZE; row < y.length; row += getGridSize() / WARP_SIZE) {
    const int end = offsets[row + 1];
    float sum = 0;
    for (int e = offsets[row] + lane; e < end; e += WARP_SIZE) sum += values[e] * x[columns[e]];
    const float total = sumOverWarp(sum);
    if (lane == 0) y[row] = total;
  }
}

__global__ void computeAccelerations(int n, Array<float> bodies, Array<float> accelerations) {
  constexpr int TILE = 128;
  constexpr float SOFTENING = 0.01f;
  __shared__ float tile[4 * TILE];
  const int i = getGridRank();
  const float x = bodies[4 * i];
  const float y = bodies[4 * i + 1];
  const float z = bodies[4 * i + 2];
  float ax = 0;
  float ay = 0;
  float az = 0;
  for (int start = 0; start < n; start += TILE) {
    for (int k = threadIdx.x; k < 4 * TILE; k += blockDim.x) tile[k] = bodies[4 * start + k];
    __syncthreads();
    for (int j = 0; j < TILE; j++) {
      const float dx = tile[4 * j] - x;
      const float dy = tile[4 * j + 1] - y;
      const float dz = tile[4 * j + 2] - z;
      const float squared = dx * dx + dy * dy + dz * dz + SOFTENING;
      const float attraction = tile[4 * j + 3] / (squared * sqrtf(squared));
      ax += dx * attraction;
      ay += dy * attraction;
      az += dz * attraction;
    }
    __syncthreads();
  }
  accelerations[3 * i] = ax;
  accelerations[3 * i + 1] = ay;
  accelerations[3 * i + 2] = az;
}

bool runMeasurements(const std::string& outputDirectory, Arguments& arguments) {
  const auto samples = arguments.readNext<int>();
  const auto launches = arguments.readNext<int>();
  const auto name = arguments.readNext<std::string>();
  LaunchConfig config;
  for (unsigned* size : {&config.blocks.x, &config.blocks.y, &config.threads.x, &config.threads.y}) {
    *size = arguments.readNext<unsigned>();
  }

  const auto timeKernel = [&](auto kernel) {
    const auto values = arguments.readArgumentsFor(kernel);
    const auto launchOnce = [&] {
      std::apply([&](auto... each) { launchKernel(kernel, config, each...); }, values);
    };
    // The output is the last argument after one launch. Further launches may accumulate into it.
    launchOnce();
    const auto answer = std::get<std::tuple_size_v<decltype(values)> - 1>(values).copyToHost();
    const auto launchAll = [&] {
      for (int i = 0; i < launches; i++) launchOnce();
    };
    reportResult(outputDirectory,
                 {name, measureMedianMicroseconds(samples, [] {}, launchAll), launches, ""}, answer);
    return true;
  };
  if (name == "saxpy") return timeKernel(saxpy);
  if (name == "reduction") return timeKernel(sumByBlock);
  if (name == "histogram") return timeKernel(computeHistogram);
  if (name == "transpose") return timeKernel(transposeMatrix);
  if (name == "matrix product") return timeKernel(multiplyMatrices);
  if (name == "CSR matrix-vector") return timeKernel(multiplyCsrMatrix);
  if (name == "n-body") return timeKernel(computeAccelerations);
  throw std::runtime_error("no kernel is named " + name);
}

int main(int count, char** words) { return runProgram(count, words, runMeasurements); }
