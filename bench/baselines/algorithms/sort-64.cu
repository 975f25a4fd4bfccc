// CUB's sorts of 64-bit keys. Each width is a program of its own, so that they build in parallel.
#include "cub-sort.cuh"

int main(int count, char** words) { return runProgram(count, words, measureSorts<uint64_t>); }
