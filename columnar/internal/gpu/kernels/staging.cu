// Small copies between pinned and device memory.
#include "common.cuh"

extern "C" __global__ void copy_words(u64* __restrict__ dst, const u64* __restrict__ src, u64 n) {
  if (thread_in_grid() < n) dst[thread_in_grid()] = src[thread_in_grid()];
}

// pick_words replaces each of n indexes by the word of src that it names.
extern "C" __global__ void pick_words(u64* __restrict__ indexes, const u64* __restrict__ src, u64 n) {
  if (thread_in_grid() < n) indexes[thread_in_grid()] = src[indexes[thread_in_grid()]];
}
