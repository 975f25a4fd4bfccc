// Every state space, and its addressing modes.
__device__ int counter = 5;
__device__ int numbers[4] = {10, 20, 30, 40};
__device__ int *second = &numbers[1];
__device__ const char *words[] = {"ab", "cd"};
struct __attribute__((packed)) Tagged { char tag; int *pointer; };
__device__ Tagged tagged = {3, &numbers[2]};
__constant__ float weights[2][2] = {{0.5f, 1.5f}, {2.5f, 3.5f}};
__device__ __managed__ int managed = 9;

extern "C" __global__ void readModuleVariables(int *out) {
  int i = threadIdx.x;
  out[i] = second[i % 2] + words[i % 2][1] + int(2 * weights[i / 2][i % 2]) + *tagged.pointer + managed;
}

extern "C" __global__ void incrementCount() { atomicAdd(&counter, 1); }
extern "C" __global__ void readCount(int *out) { *out = counter; }

__device__ __noinline__ int encodeSpace(const int *pointer) {
  return *pointer + 100 * __isGlobal(pointer) + 200 * __isShared(pointer) + 300 * __isLocal(pointer);
}

extern "C" __global__ void readGenericAddresses(int *out) {
  __shared__ int shared;
  int local = 3;
  if (threadIdx.x == 0) shared = 2;
  __syncthreads();
  const int *pointers[] = {numbers, &shared, &local};
  out[threadIdx.x] = encodeSpace(pointers[threadIdx.x % 3]);
}

extern "C" __global__ void indexLocalArray(int *out) {
  int squares[20];
  for (int i = 0; i < 20; i++) squares[(7 * i + threadIdx.x) % 20] = i * i;
  out[threadIdx.x] = squares[out[threadIdx.x]];
}

extern "C" __global__ void useDynamicShared(int *out) {
  extern __shared__ int staged[];
  __shared__ char first[3];
  if (threadIdx.x < 3) first[threadIdx.x] = 1;
  staged[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] + first[threadIdx.x % 3];
}

extern "C" __global__ void accessVectors(const float4 *__restrict__ floats, char4 *bytes, double2 *doubles) {
  float4 f = floats[threadIdx.x];
  char4 b = bytes[threadIdx.x];
  bytes[threadIdx.x] = make_char4(b.w, b.z - 1, b.y * 2, -b.x);
  doubles[threadIdx.x] = make_double2(f.x + f.y, __ldg(&floats->z) * __ldcs(&floats->w));
}

struct Job { char scale; int *out; short offsets[3]; double factor; };

extern "C" __global__ void passStruct(Job job, signed char small, unsigned short medium, bool flag, long long big) {
  job.out[threadIdx.x] = job.scale * job.offsets[threadIdx.x % 3] * job.factor + small + medium + flag + (big >> 40);
}

__device__ __noinline__ int getOffset(const Job &job, int index) { return job.offsets[index]; }

extern "C" __global__ void passGridConstant(const __grid_constant__ Job job) {
  job.out[threadIdx.x] = getOffset(job, threadIdx.x % 3);
}

namespace outer {
__global__ void __launch_bounds__(64, 2) writeOnes(int *out) { out[threadIdx.x] = 1; }
template <int value> __global__ void writeValue(int *out) { out[threadIdx.x] = value; }
template __global__ void writeValue<2>(int *);
template __global__ void writeValue<3>(int *);
}

extern "C" __global__ void readOutOfBounds(int *out) { out[threadIdx.x] = numbers[threadIdx.x]; }

extern "C" __global__ void incrementWithRace() { counter += threadIdx.x + 1; }
