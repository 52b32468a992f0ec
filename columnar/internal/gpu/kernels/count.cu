// The histogram that comes before a scatter.
#include "route.cuh"

constexpr int COUNT_THREADS = 512, COUNT_ITEMS = 8;

// count adds n of the rows to their buckets' totals: all of them, or else a sample.
template <bool SAMPLE>
INLINE void count(const u64* words, const u8* valid, u32 rows, u32 n, u64 seed, u32 buckets, u32* totals) {
  extern __shared__ u32 counts[];
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) counts[b] = 0;
  __syncthreads();
  for (u64 tile = blockIdx.x; tile * COUNT_THREADS * COUNT_ITEMS < n; tile += gridDim.x) {
    const u32 first = u32(tile) * COUNT_THREADS * COUNT_ITEMS + threadIdx.x;
    u32 chosen[COUNT_ITEMS];
    u64 mine[COUNT_ITEMS];
    UNROLL for (int i = 0; i < COUNT_ITEMS; i++) {
      const u32 at = first + i * COUNT_THREADS;
      chosen[i] = SAMPLE ? sample_row(at, n, rows) : at;
      if (at < n) mine[i] = __ldg(words + chosen[i]);
    }
    UNROLL for (int i = 0; i < COUNT_ITEMS; i++) {
      if (first + i * COUNT_THREADS < n) atomicAdd(&counts[bucket_of(mine[i], valid, chosen[i], seed, buckets)], 1);
    }
  }
  __syncthreads();
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) {
    if (counts[b]) atomicAdd(&totals[b], counts[b]);
  }
}

extern "C" __global__ void __launch_bounds__(COUNT_THREADS)
count_rows(const u64* words, const u8* valid, u32 rows, u32, u64 seed, u32 buckets, u32* totals) {
  count<false>(words, valid, rows, rows, seed, buckets, totals);
}

extern "C" __global__ void __launch_bounds__(COUNT_THREADS)
count_sample(const u64* words, const u8* valid, u32 rows, u32 n, u64 seed, u32 buckets, u32* totals) {
  count<true>(words, valid, rows, n, seed, buckets, totals);
}
