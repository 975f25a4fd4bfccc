// The corpus in CUDA C++. Each kernel has the parameters of its TypeScript equivalent, followed by `count`, the
// length of its range. It runs one thread per index, except that reductions to one value use a grid-stride loop.
// Indices are `int`. Floating-point arithmetic has the precision that the TypeScript kernel uses.
#include <cmath>
#include <cstdint>

#define KERNEL extern "C" __global__ void

__device__ int getGridRank() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int getGridSize() { return gridDim.x * blockDim.x; }

#include "bytes.cuh"
#include "fields.cuh"
#include "graphs.cuh"
#include "images.cuh"
#include "particles.cuh"
#include "reductions.cuh"
#include "sparse.cuh"
