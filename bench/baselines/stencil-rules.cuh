// The rules of bench/stencil-problems.ts in CUDA C++, with the same roundings. `at` takes a field, then an
// offset for each axis.
#pragma once
#include <cstdint>

template <class T, int Axes, bool IsPeriodic, bool HasTolerance, int Fields = 1>
struct RuleTraits {
  using Element = T;
  static constexpr int axisCount = Axes, fieldCount = Fields;
  static constexpr bool isPeriodic = IsPeriodic, hasTolerance = HasTolerance;
};

template <class At>
__device__ auto sumEdges(At at, int field = 0) {
  return at(field, 0, -1) + at(field, 0, 1) + at(field, -1, 0) + at(field, 1, 0);
}

template <class At>
__device__ auto sumCorners(At at) {
  return at(0, -1, -1) + at(0, -1, 1) + at(0, 1, -1) + at(0, 1, 1);
}

struct JacobiRule : RuleTraits<float, 2, false, true> {
  template <class At>
  __device__ static void update(At at, float, float* next) {
    next[0] = __fmul_rn(0.25f, sumEdges(at));
  }
};

struct DoubleJacobiRule : RuleTraits<double, 2, false, true> {
  template <class At>
  __device__ static void update(At at, float, double* next) {
    next[0] = __dmul_rn(0.25, sumEdges(at));
  }
};

struct NinePointRule : RuleTraits<float, 2, false, false> {
  template <class At>
  __device__ static void update(At at, float, float* next) {
    next[0] = __fmaf_rn(0.2f, sumEdges(at), __fmul_rn(0.05f, sumCorners(at)));
  }
};

struct LifeRule : RuleTraits<uint8_t, 2, true, false> {
  template <class At>
  __device__ static void update(At at, float, uint8_t* next) {
    const int neighbours = sumEdges(at) + sumCorners(at);
    next[0] = neighbours == 3 || (neighbours == 2 && at(0, 0, 0) == 1);
  }
};

struct GrayScottRule : RuleTraits<float, 2, true, false, 2> {
  template <class At>
  __device__ static void update(At at, float, float* next) {
    const float u = at(0, 0, 0), v = at(1, 0, 0);
    const float reaction = __fmul_rn(__fmul_rn(u, v), v);
    const float laplacianU = __fmaf_rn(-4.0f, u, sumEdges(at, 0));
    const float laplacianV = __fmaf_rn(-4.0f, v, sumEdges(at, 1));
    next[0] = __fmaf_rn(0.04f, 1.0f - u, __fmaf_rn(0.16f, laplacianU, u - reaction));
    next[1] = __fmaf_rn(-0.1f, v, __fmaf_rn(0.08f, laplacianV, v + reaction));
  }
};

struct CoefficientRule : RuleTraits<float, 2, false, false> {
  template <class At>
  __device__ static void update(At at, float coefficient, float* next) {
    next[0] = __fmaf_rn(coefficient, __fmaf_rn(0.25f, sumEdges(at), -at(0, 0, 0)), at(0, 0, 0));
  }
};

struct SevenPointRule : RuleTraits<float, 3, false, false> {
  template <class At>
  __device__ static void update(At at, float, float* next) {
    const float faces = at(0, 0, 0, -1) + at(0, 0, 0, 1) + at(0, 0, -1, 0) + at(0, 0, 1, 0) +
                        at(0, -1, 0, 0) + at(0, 1, 0, 0);
    next[0] = __fmaf_rn(0.1f, faces, __fmul_rn(0.4f, at(0, 0, 0, 0)));
  }
};
