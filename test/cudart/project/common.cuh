#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition) \
  if (!(condition)) printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition), exit(1)
#define EXPECT_STATUS(call, expected) \
  if (cudaError_t status = (call); status != (expected)) \
  printf("%s:%d: got %s\n", __FILE__, __LINE__, cudaGetErrorName(status)), exit(1)
#define CHECK(call) EXPECT_STATUS(call, cudaSuccess)
