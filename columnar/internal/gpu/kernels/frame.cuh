// The places of a frame's parts. backend/frame.go describes the format, and has the same names.
#pragma once
#include "common.cuh"

constexpr u32 BLOCK_VALUES = 1024, BLOCK_ROWS = 32, STAMP_BYTES = 8;

struct Block {
  u64 from;
  u32 count, lanes, bits;
  u64 start, end;

  INLINE u64 cells(u32 width) const {
    const u32 rows = count == BLOCK_VALUES ? BLOCK_ROWS : (count + lanes - 1) / lanes;
    return lanes * ((u64(rows) * width + 31) / 32);
  }
};

struct Layout {
  u32 values, blocks, first, ends_at, payload_at;
  u16 streams, width;

  INLINE Block integers(u32 i) const {
    const u32 row = (i >> streams / 2) * BLOCK_VALUES, count = min(values - row, BLOCK_VALUES);
    return {u64(row) * streams + (i & (streams - 1)), count, (count + BLOCK_ROWS - 1) / BLOCK_ROWS};
  }

  // end_of(j) gives the end of the run's block j.
  template <typename End>
  INLINE Block block(u32 i, End end_of) const {
    Block b = integers(i);
    const u32 turn = i & ~u32(streams - 1);
    u32 before = turn ? end_of(turn - 1) : 0;
    b.end = u64(before) * (BLOCK_VALUES / 32);
#pragma unroll 1
    for (u32 j = turn; j <= i; j++) {
      b.bits = end_of(j) - before, before += b.bits;
      b.start = b.end, b.end += b.cells(b.bits);
    }
    return b;
  }

  INLINE bool holds(u32 i, const Block& b, u64 room) const {
    return b.bits <= 8 * width && b.end <= room && (i + 1 < blocks || room - b.end < 2);
  }
};
