// What all kernels share: the hash, and scans over a warp or a block.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

constexpr u32 ALL_LANES = 0xffffffffu;
constexpr u32 NO_ROW = 0xffffffffu;

// mix is backend.Mix.
INLINE u64 mix(u64 x) {
  constexpr u64 odd = 0xd6e8feb86659fd93ull;
  x = (x ^ x >> 32) * odd;
  x = (x ^ x >> 32) * odd;
  return x ^ x >> 32;
}

INLINE u32 bit_at(const u8* bitmap, u32 row) { return __ldg(bitmap + (row >> 3)) >> (row & 7) & 1; }

INLINE u64 thread_in_grid() { return blockIdx.x * u64(blockDim.x) + threadIdx.x; }

// sample_row is backend.SampleRow.
INLINE u32 sample_row(u64 i, u32 n, u32 rows) { return u32((i * rows + __umulhi(u32(mix(i + 1)), rows)) / n); }

// last_at_most finds the last of n ascending values that is at most x. The first one is.
template <typename At>
INLINE u32 last_at_most(u32 n, u64 x, At at) {
  u32 low = 0;
  for (; n > 1; n -= n / 2) low += at(low + n / 2) <= x ? n / 2 : 0;
  return low;
}

// warp_inclusive_scan gives the sum of x over this lane and the earlier ones.
template <typename T>
INLINE T warp_inclusive_scan(T x) {
  UNROLL for (int step = 1; step < 32; step *= 2) {
    T earlier = __shfl_up_sync(ALL_LANES, x, step);
    if (threadIdx.x % 32 >= step) x += earlier;
  }
  return x;
}

// block_exclusive_scan gives the sum of x over the block's earlier threads, and
// in total that over all. Every thread calls it, and the block must synchronise
// before the next call.
template <typename T>
INLINE T block_exclusive_scan(T x, T& total) {
  __shared__ T by_warp[32];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const T inclusive = warp_inclusive_scan(x);
  if (lane == 31) by_warp[warp] = inclusive;
  __syncthreads();
  // Every warp scans the warps' totals for itself, which saves a second barrier.
  const T mine = lane < blockDim.x / 32 ? by_warp[lane] : 0;
  const T warps = warp_inclusive_scan(mine);
  total = __shfl_sync(ALL_LANES, warps, 31);
  return __shfl_sync(ALL_LANES, warps - mine, warp) + inclusive - x;
}

// counts_to_starts replaces n counts in shared memory by their running total,
// calls visit(index, start, count) for each, and gives the sum. The block must
// synchronise before and after.
template <int THREADS, typename Visit>
INLINE u32 counts_to_starts(u32* counts, u32 n, Visit visit) {
  const u32 each = (n + THREADS - 1) / THREADS;
  const u32 first = min(threadIdx.x * each, n), last = min(first + each, n);
  u32 mine = 0, total;
#pragma unroll 1
  for (u32 i = first; i < last; i++) mine += counts[i];
  u32 start = block_exclusive_scan(mine, total);
#pragma unroll 1
  for (u32 i = first; i < last; i++) {
    const u32 count = counts[i];
    counts[i] = start;
    visit(i, start, count);
    start += count;
  }
  return total;
}
