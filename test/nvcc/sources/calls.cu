// Function calls that nvcc does not inline.
#include <cassert>
#include <cstdio>

struct Pair { short low; double high; };

__device__ __noinline__ int computeSquare(int x) { return x * x; }
__device__ __noinline__ Pair swapFields(Pair pair, char shift) { return {short(pair.high + shift), double(pair.low)}; }
__device__ __noinline__ void addSquare(int *pointer, int value) { if (value == 0) return; *pointer += computeSquare(value); }

extern "C" __global__ void callDirectly(int *out) {
  int local = 1;
  addSquare(&local, threadIdx.x);
  Pair pair = swapFields({short(-threadIdx.x), 7.0}, -2);
  out[threadIdx.x] = local + 1000 * pair.low + int(pair.high);
}

__device__ __noinline__ int computeFibonacci(int n) { return n < 2 ? n : computeFibonacci(n - 1) + computeFibonacci(n - 2); }

extern "C" __global__ void callRecursively(int *out) { out[threadIdx.x] = computeFibonacci(threadIdx.x); }

__device__ __noinline__ int negateValue(int x) { return -x; }
__device__ int (*table[])(int) = {computeSquare, negateValue};

extern "C" __global__ void callThroughPointers(int *out) { out[threadIdx.x] = table[threadIdx.x % 2](threadIdx.x); }

struct Shape { __device__ virtual int getArea(int side) const = 0; };
struct Square : Shape { __device__ int getArea(int side) const override { return side * side; } };
struct Triangle : Shape { __device__ int getArea(int side) const override { return side * side / 2; } };

extern "C" __global__ void callVirtually(int *out) {
  Square square;
  Triangle triangle;
  const Shape *shapes[] = {&square, &triangle};
  out[threadIdx.x] = shapes[threadIdx.x % 2]->getArea(threadIdx.x);
}

__device__ __noinline__ int readNeighbour(int *shared, int value) {
  shared[threadIdx.x] = value;
  __syncthreads();
  int other = shared[(threadIdx.x + 1) % blockDim.x];
  __syncthreads();
  return other;
}

extern "C" __global__ void callWithBarrier(int *out) {
  __shared__ int shared[64];
  out[threadIdx.x] = readNeighbour(shared, readNeighbour(shared, threadIdx.x));
}

extern "C" __global__ void dispatchSwitch(int *out) {
  int x = threadIdx.x;
  switch (x) {
    case 0: out[x] = computeSquare(3); break;
    case 1: out[x] = negateValue(4); break;
    case 2: atomicAdd(&out[x], 5); break;
    case 3: atomicSub(&out[x], 6); break;
    case 4: atomicMax(&out[x], 7); break;
    case 5: atomicOr(&out[x], 8); break;
    case 6: atomicXor(&out[x], 9); break;
    case 7: atomicExch(&out[x], 10); break;
    default: out[x] = -1;
  }
}

extern "C" __global__ void printValues(int *out) {
  printf("thread %d: ", threadIdx.x);
  out[threadIdx.x] = printf("%s %5.2f %lld %c|%-4x|%%\n", "text", 1.5f * threadIdx.x, -1LL << 40, 'a' + threadIdx.x, 255);
}

extern "C" __global__ void assertValues(int *out) {
  assert(out[threadIdx.x] < 3);
}

extern "C" __global__ void overflowStack(int *out) { *out = computeFibonacci(*out); }

extern "C" __global__ void printWithRace(char *text) {
  if (threadIdx.x == 0) text[0] = 0;
  else printf("%s", text + threadIdx.x - 1);
}

__device__ __noinline__ bool isSet(volatile int *flag, int *attempts) { return *flag != 0 || --attempts[*flag] == 0; }

extern "C" __global__ void waitInCall(int *flag, bool hasTimeout) {
  for (int attempts[] = {20000, 0}; !isSet(flag, attempts);)
    if (!hasTimeout) attempts[0] = 2;
}

extern "C" __global__ void useHeap(int *out, int extraLength, int freeCount) {
  int length = threadIdx.x + 1;
  int *values = new int[length];
  for (int i = 0; i < length; i++) values[i] = i + 1;
  for (int i = 0; i < freeCount - 1; i++) delete[] values;
  for (int i = 0; i < length + extraLength; i++) out[threadIdx.x] += ((volatile int *)values)[i];
  delete[] values;
  void *tooLarge = malloc(1ull << 40);
  if (tooLarge) *(void **)out = tooLarge;
}
