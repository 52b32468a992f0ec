// Offsets from lengths, and the copying of strings' bytes.
#include "bytes.cuh"

constexpr int SCAN_ITEMS = 8;

// A warp takes consecutive rows, 32 at a time.
INLINE u64 first_row() { return (thread_in_grid() & ~31ull) * SCAN_ITEMS + threadIdx.x % 32; }

INLINE u64 load_lengths(const u32* lengths, u64 rows, u32 (&mine)[SCAN_ITEMS]) {
  u64 sum = 0;
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    const u64 row = first_row() + 32 * i;
    mine[i] = row < rows ? __ldg(lengths + row) : 0;
  }
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) sum += mine[i];
  return sum;
}

extern "C" __global__ void sum_lengths(const u32* lengths, u64 rows, u64* sums) {
  u32 mine[SCAN_ITEMS];
  u64 total;
  block_exclusive_scan(load_lengths(lengths, rows, mine), total);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

// scan_sums runs as one block.
extern "C" __global__ void scan_sums(u64* sums, u64 n) {
  u64 carried = 0;
  for (u64 first = 0; first < n; first += blockDim.x) {
    const u64 at = first + threadIdx.x;
    u64 total;
    const u64 before = block_exclusive_scan(at < n ? sums[at] : 0, total);
    if (at < n) sums[at] = carried + before;
    carried += total;
    __syncthreads();
  }
}

extern "C" __global__ void write_offsets(const u32* lengths, u64 rows, const u64* sums, u64* offsets) {
  u32 mine[SCAN_ITEMS];
  u64 total;
  const u64 before = block_exclusive_scan(load_lengths(lengths, rows, mine), total);
  u64 start = sums[blockIdx.x] + __shfl_sync(ALL_LANES, before, 0);
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    const u64 row = first_row() + 32 * i, end = start + warp_inclusive_scan(u64(mine[i]));
    if (row <= rows) offsets[row] = end - mine[i];
    start = __shfl_sync(ALL_LANES, end, 31);
  }
}

extern "C" __global__ void rebase_offsets(u64* offsets, u64 n, u64 base) {
  if (thread_in_grid() < n) offsets[thread_in_grid()] -= base;
}

constexpr int MOVE_THREADS = 256;

// move_strings gathers bytes into dst, whose offsets are known. Block k takes a
// share of run k % runs, so that all runs advance through src together.
//
// A warp takes 32 strings, which lie end to end in dst, and each thread makes
// aligned words of them. A thread for each string would write parts of sectors,
// which costs several times as much.
extern "C" __global__ void __launch_bounds__(MOVE_THREADS)
move_strings(const u64* __restrict__ bounds, u32 runs, u32 steps, const u64* __restrict__ starts, const u8* src,
             const u64* __restrict__ offsets, u8* dst) {
  __shared__ u64 all_ends[MOVE_THREADS], all_shifts[MOVE_THREADS];
  const u32 lane = threadIdx.x % 32, run = blockIdx.x % runs, step = blockIdx.x / runs;
  u64 *ends = all_ends + threadIdx.x - lane, *shifts = all_shifts + threadIdx.x - lane;
  const u64 rows = bounds[run + 1] - bounds[run];
  const u64 each = u64(ceilf(__fdiv_ru(__ull2float_ru(rows), __uint2float_rd(steps))));
  const u64 first = bounds[run] + step * each, last = min(first + each, bounds[run + 1]);
  const u64 base = reinterpret_cast<u64>(dst); // positions below are addresses
  for (u64 row = first + threadIdx.x; row - lane < last; row += MOVE_THREADS) {
    const u64 begin = base + offsets[min(row, last)];
    ends[lane] = base + offsets[min(row + 1, last)];
    shifts[lane] = starts[min(row, last - 1)] - begin;
    const u64 from = __shfl_sync(ALL_LANES, begin, 0);
    __syncwarp();
    const u64 to = ends[31];
    for (u64 word = (from & ~7ull) + 8 * lane; word < to; word += 8 * 32) {
      const u64 low = max(word, from), high = min(word + 8, to);
      u32 string = 0;
      UNROLL for (u32 half = 16; half; half /= 2) string += ends[string + half - 1] <= low ? half : 0;
      u64 value = 0;
      for (u64 at = low; at < high; string++) {
        const u32 n = u32(min(ends[string], high) - at);
        if (n) value |= load_bytes(src + (shifts[string] + at), n) << 8 * u32(at - word);
        at += n;
      }
      if (high - low == 8) {
        *reinterpret_cast<u64*>(dst + (word - base)) = value;
      } else { // the word is shared with other warps' strings
#pragma unroll 1
        for (u64 at = low; at < high; at++) dst[at - base] = u8(value >> 8 * u32(at - word));
      }
    }
    __syncwarp();
  }
}
