// The one pass that moves a table's rows: a histogram, then a scatter.
#include "lanes.cuh"

// load_words reads N rows' words, STEP apart from first on. A row that can
// match nothing gets its number, and one from end on gets nothing.
template <int N, int STEP>
INLINE void load_words(const u64* words, u32 first, u32 end, u64 (&out)[N]) {
  UNROLL for (int i = 0; i < N; i++) {
    if (first + i * STEP < end) out[i] = __ldg(words + first + i * STEP);
  }
}

// bucket_of is the rule of backend.Routed.
INLINE u32 bucket_of(u64 word, const u8* valid, u32 row, u64 seed, u32 buckets) {
  if (valid && !bit_at(valid, row)) word = row;
  return __umulhi(u32(mix(word + seed) >> 32), buckets);
}

constexpr int COUNT_THREADS = 512, COUNT_ITEMS = 8;

extern "C" __global__ void __launch_bounds__(COUNT_THREADS)
count_rows(const u64* words, const u8* valid, u32 rows, u64 seed, u32 buckets, u32* totals) {
  extern __shared__ u32 counts[];
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) counts[b] = 0;
  __syncthreads();
  for (u64 tile = blockIdx.x; tile * COUNT_THREADS * COUNT_ITEMS < rows; tile += gridDim.x) {
    const u32 first = u32(tile) * COUNT_THREADS * COUNT_ITEMS + threadIdx.x;
    u64 mine[COUNT_ITEMS];
    load_words<COUNT_ITEMS, COUNT_THREADS>(words, first, rows, mine);
    UNROLL for (int i = 0; i < COUNT_ITEMS; i++) {
      const u32 row = first + i * COUNT_THREADS;
      if (row < rows) atomicAdd(&counts[bucket_of(mine[i], valid, row, seed, buckets)], 1);
    }
  }
  __syncthreads();
  for (u32 b = threadIdx.x; b < buckets; b += COUNT_THREADS) {
    if (counts[b]) atomicAdd(&totals[b], counts[b]);
  }
}

#ifndef SCATTER_THREADS
#define SCATTER_THREADS 512
#define SCATTER_ITEMS 8
#define SCATTER_BLOCKS 2
#endif
#ifndef SCATTER_PREFETCH
#define SCATTER_PREFETCH 1
#endif
#ifndef SCATTER_AHEAD
#define SCATTER_AHEAD 0
#endif
#ifndef PREFETCH_STEP
#define PREFETCH_STEP 128
#endif

constexpr int TILE = SCATTER_THREADS * SCATTER_ITEMS;

// prefetch_lane starts a tile's values on their way into L2.
INLINE void prefetch_lane(const Lane& lane, u32 first, u32 rows) {
  if (lane.form != VALUE && lane.form != LENGTH) return;
  const u32 stride = lane.form == LENGTH ? 8 : lane.stride;
  if (stride > 8) return;
  const u8* start = lane.src + u64(first) * stride;
#pragma unroll 1
  for (u32 at = threadIdx.x * PREFETCH_STEP; at < rows * stride; at += SCATTER_THREADS * PREFETCH_STEP) prefetch(start + at);
}

// scatter_rows sorts a tile by bucket in shared memory, one lane at a time, so
// that each bucket's rows leave as one run. If words_first, lane 0 is the words.
extern "C" __global__ void __launch_bounds__(SCATTER_THREADS, SCATTER_BLOCKS)
scatter_rows(const u64* words, const u8* valid, u32 rows, u64 seed, u32 buckets, u32* cursors, u32 kept,
             const Lane* __restrict__ lanes, u32 lane_count, u32 words_first, u32* positions) {
  extern __shared__ u64 stage[];
  u32* starts = reinterpret_cast<u32*>(stage + TILE); // in the stage, by bucket
  u32* shifts = starts + buckets;                     // from there to the output
  u16* staged_buckets = reinterpret_cast<u16*>(shifts + buckets);

  const u32 tile_first = blockIdx.x * TILE, tile_rows = min(rows - tile_first, TILE);
  const u32 first = tile_first + threadIdx.x;
  u64 values[SCATTER_ITEMS];
  load_words<SCATTER_ITEMS, SCATTER_THREADS>(words, first, rows, values);
  if (SCATTER_PREFETCH && words_first < lane_count) prefetch_lane(lanes[words_first], tile_first, tile_rows);
  if (SCATTER_AHEAD) {
    for (u32 at = threadIdx.x * (PREFETCH_STEP / 8); at < TILE; at += SCATTER_THREADS * (PREFETCH_STEP / 8)) {
      const u64 row = tile_first + u64(SCATTER_AHEAD) * TILE + at;
      if (row < rows) prefetch(words + row);
    }
  }
  for (u32 b = threadIdx.x; b < buckets; b += SCATTER_THREADS) starts[b] = 0;
  __syncthreads();

  u32 slots[SCATTER_ITEMS]; // first the bucket and the place in it, then the place in the stage
  UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
    const u32 row = first + i * SCATTER_THREADS;
    if (row < rows) {
      const u32 bucket = bucket_of(values[i], valid, row, seed, buckets);
      slots[i] = bucket << 16 | atomicAdd(&starts[bucket], 1);
    }
  }
  __syncthreads();
  counts_to_starts<SCATTER_THREADS>(starts, buckets, [&](u32 bucket, u32 start, u32 count) {
    if (count) shifts[bucket] = atomicAdd(&cursors[bucket], count) - start;
  });
  __syncthreads();
  UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
    const u32 row = first + i * SCATTER_THREADS;
    if (row < rows) {
      const u32 bucket = slots[i] >> 16;
      slots[i] = starts[bucket] + (slots[i] & 0xffff);
      staged_buckets[slots[i]] = u16(bucket);
      if (positions) positions[row] = shifts[bucket] + slots[i];
    }
  }

  // Each turn stages a lane, starts to read the next, and writes the staged one.
#pragma unroll 1
  for (int l = words_first ? 0 : -1; l < int(lane_count); l++) {
    if (l >= 0) {
      UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
        if (first + i * SCATTER_THREADS < rows) stage[slots[i]] = values[i];
      }
    }
    if (l + 1 < int(lane_count)) {
      u32 mine[SCATTER_ITEMS];
      UNROLL for (int i = 0; i < SCATTER_ITEMS; i++) {
        mine[i] = first + i * SCATTER_THREADS < rows ? first + i * SCATTER_THREADS : NO_ROW;
      }
      load_lane(lanes[l + 1], mine, values);
    }
    if (l < 0) continue;
    __syncthreads();
    const u32 stride = lanes[l].stride;
    u8 *dst = lanes[l].dst, *beyond = lanes[l].beyond - u64(kept) * stride;
    with_width(lanes[l].width, [&](auto type) {
#pragma unroll 4
      for (u32 slot = threadIdx.x; slot < tile_rows; slot += SCATTER_THREADS) {
        const u32 position = shifts[staged_buckets[slot]] + slot;
        store<decltype(type)>((position < kept ? dst : beyond) + u64(position) * stride, stage[slot]);
      }
    });
    if (l + 1 < int(lane_count)) __syncthreads();
  }
}
