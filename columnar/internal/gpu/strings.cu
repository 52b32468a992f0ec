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
  sum_before(load_lengths(lengths, rows, mine), total);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

// scan_sums runs as one block.
extern "C" __global__ void scan_sums(u64* sums, u64 n) {
  u64 carried = 0;
  for (u64 first = 0; first < n; first += blockDim.x) {
    const u64 at = first + threadIdx.x;
    u64 total;
    const u64 before = sum_before(at < n ? sums[at] : 0, total);
    if (at < n) sums[at] = carried + before;
    carried += total;
    __syncthreads();
  }
}

extern "C" __global__ void write_offsets(const u32* lengths, u64 rows, const u64* sums, u64* offsets) {
  u32 mine[SCAN_ITEMS];
  u64 total;
  const u64 before = sum_before(load_lengths(lengths, rows, mine), total);
  u64 start = sums[blockIdx.x] + __shfl_sync(ALL_LANES, before, 0);
  UNROLL for (int i = 0; i < SCAN_ITEMS; i++) {
    const u64 row = first_row() + 32 * i, end = start + sum_through(u64(mine[i]));
    if (row <= rows) offsets[row] = end - mine[i];
    start = __shfl_sync(ALL_LANES, end, 31);
  }
}

extern "C" __global__ void rebase_offsets(u64* offsets, u64 n, u64 base) {
  if (thread_in_grid() < n) offsets[thread_in_grid()] -= base;
}

INLINE void copy_few(u8* dst, const u8* src, u32 n) {
  if (n == 0) return;
  u64 word = load_bytes(src, n);
#pragma unroll 1
  for (u32 i = 0; i < n; i++, word >>= 8) dst[i] = u8(word);
}

// copy_string is this thread's part of a copy that a team of threads shares.
INLINE void copy_string(u8* dst, const u8* src, u32 length, u32 member, u32 team) {
  __builtin_assume(__isGlobal(dst));
  const u32 head = min(length, u32(-reinterpret_cast<u64>(dst)) & 7), words = (length - head) / 8;
  if (member == 0) {
    copy_few(dst, src, head);
    copy_few(dst + head + 8 * words, src + head + 8 * words, (length - head) % 8);
  }
#pragma unroll 2
  for (u32 i = member; i < words; i += team) reinterpret_cast<u64*>(dst + head)[i] = load_bytes(src + head + 8 * i, 8);
}

// A longer string is copied by its whole warp.
constexpr u32 LONG_STRING = 128;

extern "C" __global__ void move_strings(u64 rows, const i64* __restrict__ src_offsets, const u8* src,
                                        const u32* __restrict__ from, const u32* __restrict__ to,
                                        const u64* __restrict__ dst_offsets, u8* dst, u64 dst_bytes, u8* beyond) {
  const u64 i = thread_in_grid();
  u32 length = 0;
  if (i < rows) {
    const u64 source = from ? from[i] : i, at = dst_offsets[to ? to[i] : i];
    const i64 start = src_offsets[source];
    length = u32(src_offsets[source + 1] - start);
    src += start;
    dst = at < dst_bytes ? dst + at : beyond + (at - dst_bytes);
    if (length && length <= LONG_STRING) copy_string(dst, src, length, 0, 1);
  }
  for (u32 waiting = __ballot_sync(ALL_LANES, length > LONG_STRING); waiting; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    copy_string(reinterpret_cast<u8*>(__shfl_sync(ALL_LANES, reinterpret_cast<u64>(dst), owner)),
                reinterpret_cast<const u8*>(__shfl_sync(ALL_LANES, reinterpret_cast<u64>(src), owner)),
                __shfl_sync(ALL_LANES, length, owner), threadIdx.x % 32, 32);
  }
}
