// libdevice, the intrinsics and the half types.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> __device__ void evaluateFunctions(const T *in, T *out) {
  T x = in[threadIdx.x];
  T results[] = {sin(x),   cos(x),   tan(x),   exp(-x),        expm1(-x),      log(x),         log1p(x),
                 log2(x),  cbrt(x),  sqrt(x),  tanh(x),        atan(x),        asinh(x),       rsqrt(x),
                 round(x), floor(x), 1 / x,    pow(x, T(1.5)), atan2(x, T(2)), hypot(x, T(3)), fmod(x, T(7)),
                 erf(x) + erfc(x)};
  int count = sizeof results / sizeof x;
  for (int i = 0; i < count; i++) out[count * threadIdx.x + i] = results[i];
}

extern "C" __global__ void evaluateF32(const float *in, float *out) { evaluateFunctions(in, out); }
extern "C" __global__ void evaluateF64(const double *in, double *out) { evaluateFunctions(in, out); }

extern "C" __global__ void applyIntrinsics(unsigned x, float third, int *out) {
  int results[] = {__popc(x),
                   __clzll(x),
                   __ffs(x),
                   int(__byte_perm(x, 0, 0x0123)),
                   int(__umul64hi(1ull << 60, x)),
                   __mul24(x, 2),
                   int(__dp4a(x, 0x01010101u, 0u)),
                   int(__vadd4(x, 0xff0000ff)),
                   int(__vmaxs2(x, 0x00017000)),
                   int(__funnelshift_l(x, x, 8)),
                   int((unsigned __int128)x * x * x * x / x / x / x),
                   __float_as_int(__fadd_ru(1, third)) - __float_as_int(__fadd_rd(1, third)),
                   __float2int_ru(__expf(third)),
                   warpSize};
  for (int i = 0; i < sizeof results / sizeof x; i++) out[i] = results[i];
}

extern "C" __global__ void evaluateHalfPrecision(float *values) {
  __half a = values[0], b = values[1];
  __half2 pair = __hfma2(__halves2half2(a, b), __halves2half2(b, b), __float2half2_rn(1));
  __nv_bfloat16 c = values[0], d = values[1];
  float results[] = {a * b + a, a / b,     __low2float(pair), __high2float(pair),        hsqrt(b), float(a < b),
                     c * d - c, __hmax(c, d), hexp2(b),       float(__hbgt2(pair, __h2div(pair, pair))),
                     __float2half(2049 * values[0] / 1.5f)};
  for (int i = 0; i < sizeof results / sizeof(float); i++) values[i] = results[i];
}
