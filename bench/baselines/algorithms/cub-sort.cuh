// CUB's radix sort of keys and of pairs, in the form that may overwrite its input.
#pragma once
#include <cub/device/device_radix_sort.cuh>

#include "cub-harness.cuh"

template <class T>
struct ToIndex {
  __device__ T operator()(uint32_t, int index) const { return index; }
};

template <class T>
bool measureSorts(const std::string& outputDirectory, Arguments& arguments) {
  T* buffers[4];
  for (T*& buffer : buffers) buffer = Array<T>::allocateElements(MAX_ELEMENTS).data;
  const std::string bits = std::to_string(8 * sizeof(T));
  forEachCase(outputDirectory, arguments, [&](const Case& test) {
    for (const bool hasValues : {false, true}) {
      cub::DoubleBuffer<T> keys, values;
      test.measureWork(
          (hasValues ? "sortPairs u" : "sortKeys u") + bits,
          [&] {
            test.fillArray(buffers[0], test.callCount, ToKey<T>{});
            if (hasValues) test.fillArray(buffers[1], test.callCount, ToIndex<T>{});
          },
          [&](int call, size_t& bytes) {
            keys = {buffers[0] + call * test.length, buffers[2]};
            values = {buffers[1] + call * test.length, buffers[3]};
            const int bitCount = 8 * sizeof(T);
            void* temporary = test.temporary.data;
            return hasValues ? cub::DeviceRadixSort::SortPairs(temporary, bytes, keys, values, test.length, 0, bitCount, getStream())
                             : cub::DeviceRadixSort::SortKeys(temporary, bytes, keys, test.length, 0, bitCount, getStream());
          },
          [&] {
            test.addToChecksum(keys.Current(), test.length);
            if (hasValues) test.addToChecksum(values.Current(), test.length);
          });
    }
  });
  return true;
}
