#pragma once
#include <cstdint>
#include <stdexcept>

// Division by a number known only at run time, as a multiplication. Exact below 2^31.
class Divisor {
 public:
  explicit Divisor(int divisor) {
    if (divisor < 2) throw std::runtime_error("the divisor must be at least 2");
    while ((2 << shift) < divisor) shift++;
    multiplier = ((uint64_t{1} << (32 + shift)) + divisor - 1) / divisor;
  }

  __device__ int divide(int dividend) const { return __umulhi(dividend, multiplier) >> shift; }

 private:
  uint32_t multiplier;
  int shift = 0;
};
