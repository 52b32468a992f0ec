// The one pass that moves a table's rows. The including file sets SCATTER_THREADS.
//
// Its speed depends on the length of the runs that it writes, since each end of
// a run is a write to part of a sector. So a tile is as large as the card allows.
#pragma once
#include "moves.cuh"
#include "route.cuh"

constexpr int SCATTER_ITEMS = 8, TILE = SCATTER_THREADS * SCATTER_ITEMS;

// scatter_rows sorts a tile by bucket in shared memory, one move at a time, so
// that each bucket's rows leave as one run. If words_first, move 0 is the
// words.
//
// A row's slot in the stage is worked out once and serves every move, which is
// why all columns come out in the same order. Dynamic shared memory, whose size
// scatterGrid in partition.go computes, holds:
//
//   | stage: u64[TILE] | starts: u32[buckets] | shifts: u32[buckets] | staged_buckets: u16[TILE] |
//
// cursors has each bucket's next free position in the output, for all blocks.
// Positions from kept on go to a move's beyond in place of its dst.
//
// Unless it is null, ends has where each bucket's room ends. A run that passes that is still
// counted, but goes to a spare tile after the last bucket's room.
extern "C" __global__ void __launch_bounds__(SCATTER_THREADS, 1024 / SCATTER_THREADS)
scatter_rows(const u64* words, const u8* valid, u32 rows, u64 seed, u32 buckets, u32* cursors, const u32* ends,
             u32 kept, const Move* __restrict__ moves, u32 move_count, u32 words_first) {
  extern __shared__ u64 stage[];
  u32* starts = reinterpret_cast<u32*>(stage + TILE); // in the stage, by bucket
  u32* shifts = starts + buckets;                     // from there to the output
  u16* staged_buckets = reinterpret_cast<u16*>(shifts + buckets);

  const u32 tile_first = blockIdx.x * TILE, tile_rows = min(rows - tile_first, TILE);
  const u32 first = tile_first + threadIdx.x;
  u64 values[SCATTER_ITEMS];
  UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
    if (first + i * SCATTER_THREADS < rows) values[i] = __ldg(words + first + i * SCATTER_THREADS);
  }
  for (u32 b = threadIdx.x; b < buckets; b += SCATTER_THREADS) starts[b] = 0;
  __syncthreads();

  // Count the tile's rows by bucket. The count that a row finds is its rank there.
  u32 slots[SCATTER_ITEMS]; // first bucket << 16 | rank, then the slot in the stage
  UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
    const u32 row = first + i * SCATTER_THREADS;
    if (row < rows) {
      const u32 bucket = bucket_of(values[i], valid, row, seed, buckets);
      slots[i] = bucket << 16 | atomicAdd(&starts[bucket], 1);
    }
  }
  __syncthreads();
  // Reserve each bucket's run in the output. A shift may wrap below zero: adding
  // one of the bucket's slots brings it back.
  counts_to_starts<SCATTER_THREADS>(starts, buckets, [&](u32 bucket, u32 start, u32 count) {
    if (!count) return;
    const u32 end = ends ? __ldg(ends + bucket) : ~0u, position = atomicAdd(&cursors[bucket], count);
    shifts[bucket] = position + count <= end ? position - start : __ldg(ends + buckets - 1);
  });
  __syncthreads();
  UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
    const u32 row = first + i * SCATTER_THREADS;
    if (row < rows) {
      const u32 bucket = slots[i] >> 16;
      slots[i] = starts[bucket] + (slots[i] & 0xffff);
      staged_buckets[slots[i]] = u16(bucket);
    }
  }

  // Each turn stages a move, starts to read the next, and writes the staged one, so
  // the reads overlap the writes. Turn -1 only reads: it is skipped where move 0
  // is the words, which are in values already.
#pragma unroll 1
  for (int m = words_first ? 0 : -1; m < int(move_count); m++) {
    if (m >= 0) {
      UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
        if (first + i * SCATTER_THREADS < rows) stage[slots[i]] = values[i];
      }
    }
    if (m + 1 < int(move_count)) {
      u32 mine[SCATTER_ITEMS];
      UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
        mine[i] = first + i * SCATTER_THREADS < rows ? first + i * SCATTER_THREADS : NO_ROW;
      }
      load_move(moves[m + 1], mine, values);
    }
    if (m < 0) continue;
    __syncthreads();
    const u32 stride = moves[m].stride;
    u8 *dst = moves[m].dst, *beyond = moves[m].beyond - u64(kept) * stride;
    // Neighbouring threads take neighbouring slots, so the writes within a run coalesce.
    with_width(moves[m].width, [&](auto type) {
#pragma unroll 4
      for (u32 slot = threadIdx.x; slot < tile_rows; slot += SCATTER_THREADS) {
        const u32 position = shifts[staged_buckets[slot]] + slot;
        *reinterpret_cast<decltype(type)*>((position < kept ? dst : beyond) + u64(position) * stride) = stage[slot];
      }
    });
    if (m + 1 < int(move_count)) __syncthreads();
  }
}
