// Offsets from lengths, and the copying of strings' bytes.
#include "copy_strings.cuh"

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

// scan_sums runs as one block. It writes the total after the n sums.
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
  if (threadIdx.x == 0) sums[n] = carried;
}

// place_strings writes the offsets of this thread's strings, whose lengths add up to sum, and
// calls visit(item, its offset, the next one) for each.
template <typename Visit>
INLINE void place_strings(const u32 (&lengths)[SCAN_ITEMS], u64 sum, u64 rows, const u64* sums, u64* offsets,
                          Visit visit) {
  u64 total;
  u64 start = sums[blockIdx.x] + __shfl_sync(ALL_LANES, block_exclusive_scan(sum, total), 0);
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    const u64 row = first_row() + 32 * i, end = start + warp_inclusive_scan(u64(lengths[i]));
    if (row <= rows) offsets[row] = end - lengths[i];
    visit(i, end - lengths[i], end);
    start = __shfl_sync(ALL_LANES, end, 31);
  }
}

extern "C" __global__ void write_offsets(const u32* lengths, u64 rows, const u64* sums, u64* offsets) {
  u32 mine[SCAN_ITEMS];
  const u64 sum = load_lengths(lengths, rows, mine);
  place_strings(mine, sum, rows, sums, offsets, [](int, u64, u64) {});
}

extern "C" __global__ void rebase_offsets(u64* offsets, u64 n, u64 base) {
  if (thread_in_grid() < n) offsets[thread_in_grid()] -= base;
}

// move_strings gathers bytes into dst, whose offsets are known. Block k takes a
// share of run k % runs, so that all runs advance through src together.
extern "C" __global__ void __launch_bounds__(MOVE_THREADS)
move_strings(const u64* __restrict__ bounds, u32 runs, u32 steps, const u64* __restrict__ starts, const u8* src,
             const u64* __restrict__ offsets, u8* dst) {
  const u32 run = blockIdx.x % runs, step = blockIdx.x / runs;
  const u64 rows = bounds[run + 1] - bounds[run];
  const u64 each = u64(ceilf(__fdiv_ru(__ull2float_ru(rows), __uint2float_rd(steps))));
  const u64 first = bounds[run] + step * each, last = min(first + each, bounds[run + 1]);
  for (u64 row = first + threadIdx.x; row - threadIdx.x % 32 < last; row += MOVE_THREADS) {
    copy_strings(src, starts[min(row, last - 1)], dst, offsets[min(row, last)], offsets[min(row + 1, last)]);
  }
}

// A string's view is its start, below its length or else LONG. No GPU has 2^40 bytes.
constexpr u32 START_BITS = 40, LONG = (1 << (64 - START_BITS)) - 1;

INLINE u32 length_of(const u64* offsets, u32 row) { return u32(__ldg(offsets + row + 1) - __ldg(offsets + row)); }

// sum_listed is sum_lengths for the n listed strings of a column. It leaves their views where
// their offsets will go, which spares gather_strings the same random reads.
extern "C" __global__ void sum_listed(const u32* list, u64 n, const u64* src_offsets, u64* sums, u64* views) {
  u64 starts[SCAN_ITEMS], sum = 0, total;
  u32 lengths[SCAN_ITEMS];
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    const u32 row = __ldg(list + min(first_row() + 32 * i, n - 1));
    starts[i] = __ldg(src_offsets + row), lengths[i] = length_of(src_offsets, row);
  }
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    if (const u64 at = first_row() + 32 * i; at < n) {
      views[at] = u64(min(lengths[i], LONG)) << START_BITS | starts[i];
      sum += lengths[i];
    }
  }
  block_exclusive_scan(sum, total);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

// gather_strings is write_offsets and move_strings for what sum_listed left.
extern "C" __global__ void __launch_bounds__(MOVE_THREADS)
gather_strings(const u32* list, u64 n, const u64* src_offsets, const u64* sums, u64* offsets, const u8* src, u8* dst) {
  u64 views[SCAN_ITEMS], sum = 0;
  u32 lengths[SCAN_ITEMS];
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) views[i] = first_row() + 32 * i < n ? offsets[first_row() + 32 * i] : 0;
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    lengths[i] = u32(views[i] >> START_BITS);
    if (lengths[i] == LONG) lengths[i] = length_of(src_offsets, list[first_row() + 32 * i]);
    sum += lengths[i];
  }
  place_strings(lengths, sum, n, sums, offsets, [&](int i, u64 begin, u64 end) {
    copy_strings(src, views[i] & ((1ull << START_BITS) - 1), dst, begin, end);
  });
}
