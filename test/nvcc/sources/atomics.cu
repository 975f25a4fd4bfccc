// The legacy atomic functions, and those of libcu++.
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern "C" __global__ void applyLegacyAtomics(int *words, unsigned long long *longs, double *sum) {
  int i = threadIdx.x;
  atomicAdd(&words[0], i);
  atomicMin(&words[1], -i);
  atomicMax_block(&words[2], i);
  atomicOr_system(&words[3], 1 << i % 8);
  atomicInc((unsigned *)&words[4], 9);
  atomicDec((unsigned *)&words[5], 9);
  atomicCAS(&words[6], 0, 4);
  atomicCAS((unsigned short *)&words[7], 0, 6);
  atomicAdd(longs, 1ull << 32);
  atomicMax(longs + 1, (unsigned long long)i << 40);
  atomicAdd(sum, 0.5);
}

extern "C" __global__ void addHalfPrecision(__half2 *halves, __nv_bfloat162 *bfloats, float2 *floats) {
  atomicAdd(halves, __floats2half2_rn(1, 2));
  atomicAdd(&halves[1].y, __float2half(1));
#if __CUDA_ARCH__ >= 900
  atomicAdd(bfloats, __floats2bfloat162_rn(1, 2));
  atomicAdd(&bfloats[1].y, __float2bfloat16(1));
  atomicAdd(floats, make_float2(1, 2));
#else
  bfloats[0] = __floats2bfloat162_rn(4, 8), bfloats[1].y = __float2bfloat16(4), *floats = make_float2(4, 8);
#endif
}

template <class T> using DeviceRef = cuda::atomic_ref<T, cuda::thread_scope_device>;

__device__ cuda::atomic<int, cuda::thread_scope_device> lock;

extern "C" __global__ void incrementUnderLock(int *total) {
  while (lock.exchange(1, cuda::memory_order_acquire) != 0) {}
  *total += 1;
  lock.store(0, cuda::memory_order_release);
}

extern "C" __global__ void applyAtomicRefs(int *words, float *sum, cuda::atomic<unsigned char> *bytes, long long *longs) {
  DeviceRef<int>(words[0]).fetch_sub(2);
  DeviceRef<int>(words[1]).fetch_max(threadIdx.x, cuda::memory_order_relaxed);
  DeviceRef<int> counter(words[2]);
  int expected = counter.load(cuda::memory_order_relaxed);
  while (!counter.compare_exchange_weak(expected, expected + 3)) {}
  DeviceRef<float>(*sum).fetch_add(0.25f);
  bytes[0].fetch_add(1);
  cuda::atomic_ref<long long>(*longs).fetch_xor(1ll << threadIdx.x);
}

extern "C" __global__ void passMessage(int *data) {
  DeviceRef<int> flag(data[0]);
  if (blockIdx.x == 1) {
    data[1] = 42;
    cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
    flag.store(1, cuda::memory_order_relaxed);
  } else {
    flag.wait(0, cuda::memory_order_acquire);
    data[2] = data[1];
  }
}

extern "C" __global__ void failInHeader(int *data) {
  DeviceRef<int>(data[1 << 20]).fetch_add(1);
}

extern "C" __global__ void waitForever(int *flag) { DeviceRef<int>(*flag).wait(0); }

extern "C" __global__ void waitWithTimeout(volatile int *flag) {
  for (long long start = clock64(), remaining = 3; remaining > 0 && *flag == 0;) {
    if (clock64() - start < 300000) __nanosleep(20);
    else start = clock64(), remaining--;
  }
}

// The loop starts with a plain read, as most compare-and-swap loops do.
extern "C" __global__ void multiplyByCas(unsigned *product) {
  unsigned expected, observed = *product;
  do {
    expected = observed;
    observed = atomicCAS(product, expected, expected * 3);
  } while (observed != expected);
}
