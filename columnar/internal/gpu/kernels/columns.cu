// Passes that make bitmaps, and pick rows by flag or by number.
#include "bytes.cuh"
#include "moves.cuh"

// pack_bits makes one byte of a bitmap a thread, from n bytes that may start and end anywhere.
extern "C" __global__ void pack_bits(u8* __restrict__ bits, const u8* __restrict__ bytes, u64 n) {
  const u64 at = thread_in_grid();
  if (8 * at >= n) return;
  const u64 word = load_bytes(bytes + 8 * at, u32(min(n - 8 * at, 8ull)));
  bits[at] = u8((word & 0x0101010101010101ull) * 0x0102040810204080ull >> 56);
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

constexpr int GATHER_THREADS = 256, GATHER_ITEMS = 4;

// gather_columns copies the n listed rows of one column after another, in blocks_each blocks
// for each. A column's move is that of its first piece; the others follow it in memory.
extern "C" __global__ void __launch_bounds__(GATHER_THREADS)
gather_columns(const u32* __restrict__ list, u64 n, const Move* __restrict__ columns, u32 blocks_each) {
  Reservation<GATHER_ITEMS> room = {u64(blockIdx.x % blocks_each) * GATHER_THREADS * GATHER_ITEMS};
  u32 rows[GATHER_ITEMS];
  UNROLL for (int i = 0; i < GATHER_ITEMS; i++) {
    room.at[i] = threadIdx.x + i * GATHER_THREADS;
    rows[i] = room.base + room.at[i] < n ? __ldcs(list + room.base + room.at[i]) : NO_ROW;
  }
  Move move = columns[blockIdx.x / blocks_each];
  for (u32 done = 0; done < move.stride; done += move.width, move.src += move.width, move.dst += move.width) {
    gather(&move, 1, rows, room);
  }
}
