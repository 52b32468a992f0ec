// The histogram that comes before a scatter.
#include "route.cuh"

constexpr int COUNT_THREADS = 512, COUNT_ITEMS = 8;

extern "C" __global__ void __launch_bounds__(COUNT_THREADS)
count_rows(const u64* words, const u8* valid, u32 rows, u64 seed, u32 buckets, u32* totals) {
  extern __shared__ u32 counts[];
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) counts[b] = 0;
  __syncthreads();
  for (u64 tile = blockIdx.x; tile * COUNT_THREADS * COUNT_ITEMS < rows; tile += gridDim.x) {
    const u32 first = u32(tile) * COUNT_THREADS * COUNT_ITEMS + threadIdx.x;
    u64 mine[COUNT_ITEMS];
    load_words<COUNT_ITEMS, COUNT_THREADS>(words, first, rows, mine);
    UNROLL for (int i = 0; i < COUNT_ITEMS; i++) {
      const u32 row = first + i * COUNT_THREADS;
      if (row < rows) atomicAdd(&counts[bucket_of(mine[i], valid, row, seed, buckets)], 1);
    }
  }
  __syncthreads();
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) {
    if (counts[b]) atomicAdd(&totals[b], counts[b]);
  }
}
