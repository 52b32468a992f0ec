// Reading and writing columns, N rows a thread so that the loads overlap.
#pragma once
#include "common.cuh"

enum Form : u32 { VALUE, BIT_VALUE, LENGTH, ROW_NUMBER };

// A Move carries one machine word a row from a source column to its output. It
// mirrors move in columns.go.
struct Move {
  const u8* src;
  u8* dst;
  u8* beyond;
  u32 stride;
  u16 form, width;
};

// Each value is read once, so L1 is left to others.
template <typename T, int N>
INLINE void load_values(const u8* src, u32 stride, const u32 (&rows)[N], u64 (&values)[N]) {
  UNROLL for (int i = 0; i < N; i++) {
    values[i] = rows[i] != NO_ROW ? __ldcg(reinterpret_cast<const T*>(src + u64(rows[i]) * stride)) : 0;
  }
}

// load_move reads the rows that are not NO_ROW.
template <int N>
INLINE void load_move(const Move& move, const u32 (&rows)[N], u64 (&values)[N]) {
  const u8* src = move.src;
  const u32 form = move.form, width = move.width, stride = move.stride;
  if (form == VALUE) {
    if (width == 8) load_values<u64>(src, stride, rows, values);
    else if (width == 4) load_values<u32>(src, stride, rows, values);
    else if (width == 2) load_values<u16>(src, stride, rows, values);
    else load_values<u8>(src, stride, rows, values);
  } else if (form == LENGTH) {
    // The low halves of two offsets are enough for their difference.
    const u32* halves = reinterpret_cast<const u32*>(src);
    UNROLL for (int i = 0; i < N; i++) {
      const u32* at = halves + 2 * u64(rows[i] != NO_ROW ? rows[i] : 0); // without a branch, the loads overlap
      values[i] = __ldg(at + 2) - __ldg(at);
    }
  } else if (form == BIT_VALUE && src) {
    UNROLL for (int i = 0; i < N; i++) {
      values[i] = bit_at(src, rows[i] != NO_ROW ? rows[i] : 0);
    }
  } else {
    UNROLL for (int i = 0; i < N; i++) values[i] = form == ROW_NUMBER ? rows[i] : 1;
  }
}

// with_width calls body with a value of the unsigned type of that many bytes.
template <typename Body>
INLINE void with_width(u32 width, Body body) {
  if (width == 8) body(u64());
  else if (width == 4) body(u32());
  else if (width == 2) body(u16());
  else body(u8());
}

// A Reservation is room in an output for those of a thread's N rows that it keeps.
template <int N>
struct Reservation {
  u64 base;     // the block's first position
  u32 at[N];    // from base
  bool granted; // false when the output is full
};

// reserve adds the block's rows that are not NO_ROW to *count, with one atomic
// addition for the whole block. The count grows even if there is no room, so
// that the host learns how large the output has to be. Every thread calls it,
// and the block must synchronise before the next call.
template <int N>
INLINE Reservation<N> reserve(const u32 (&rows)[N], u64* count, u64 capacity) {
  __shared__ u64 base;
  __shared__ u32 by_warp[32], total;
  Reservation<N> c;
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  // Number the kept rows within the warp: by item, and then by lane.
  u32 in_warp = 0;
  UNROLL for (int i = 0; i < N; i++) {
    const u32 kept = __ballot_sync(ALL_LANES, rows[i] != NO_ROW);
    c.at[i] = in_warp + __popc(kept & ((1u << lane) - 1));
    in_warp += __popc(kept);
  }
  if (lane == 0) by_warp[warp] = in_warp;
  __syncthreads();
  // The first warp turns the warps' counts into their starts.
  if (warp == 0) {
    const u32 mine = lane < blockDim.x / 32 ? by_warp[lane] : 0, inclusive = warp_inclusive_scan(mine);
    by_warp[lane] = inclusive - mine;
    if (lane == 31) total = inclusive, base = inclusive ? atomicAdd(count, u64(inclusive)) : 0;
  }
  __syncthreads();
  UNROLL for (int i = 0; i < N; i++) c.at[i] += by_warp[warp];
  c.base = base;
  c.granted = base + total <= capacity;
  return c;
}

// store_move writes the values of the rows that are not NO_ROW to their
// reserved positions. They are not read again, so they are the first to leave L2.
template <int N>
INLINE void store_move(const Move& move, const u32 (&rows)[N], const u64 (&values)[N], const Reservation<N>& c) {
  const u32 stride = move.stride;
  u8* dst = move.dst + c.base * stride;
  with_width(move.width, [&](auto type) {
    UNROLL for (int i = 0; i < N; i++) {
      using T = decltype(type);
      if (rows[i] != NO_ROW) __stcs(reinterpret_cast<T*>(dst + u64(c.at[i]) * stride), T(values[i]));
    }
  });
}

// gather copies rows to their reserved positions, in each of n moves.
template <int N>
INLINE void gather(const Move* moves, u32 n, const u32 (&rows)[N], const Reservation<N>& c) {
#pragma unroll 1
  for (u32 m = 0; m < n; m++) {
    const Move move = moves[m];
    u64 values[N];
    load_move(move, rows, values);
    store_move(move, rows, values, c);
  }
}
