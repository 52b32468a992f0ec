// Passes that make bitmaps and pick rows by flag.
#include "moves.cuh"

// pack_bits makes one byte of a bitmap a thread. The bytes start on a word and
// are padded to whole words.
extern "C" __global__ void pack_bits(u8* __restrict__ bits, const u64* __restrict__ bytes, u64 words) {
  const u64 at = thread_in_grid();
  if (at < words) bits[at] = u8((bytes[at] & 0x0101010101010101ull) * 0x0102040810204080ull >> 56);
}

constexpr int SELECT_ITEMS = 8;

extern "C" __global__ void select_rows(const u8* __restrict__ flags, u32 n, u32 want, const Move* __restrict__ moves,
                                       u32 move_count, u64* count) {
  const u32 first = (blockIdx.x * blockDim.x + threadIdx.x / 32 * 32) * SELECT_ITEMS + threadIdx.x % 32;
  u32 rows[SELECT_ITEMS];
  UNROLL for (int i = 0; i < SELECT_ITEMS; i++) {
    const u32 row = first + 32 * i;
    rows[i] = row < n && flags[row] == want ? row : NO_ROW;
  }
  gather(moves, move_count, rows, reserve(rows, count, ~0ull));
}
