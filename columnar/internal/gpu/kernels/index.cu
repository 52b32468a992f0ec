#include "index.cuh"

constexpr int INDEX_THREADS = 512, INDEX_ITEMS = INDEX_TILE / INDEX_THREADS;

// A TiledSpan is consecutive rows of one side of a partition. It mirrors
// tiledSpan in tiles.go.
struct TiledSpan {
  u64 entry; // its first, as are row and first_tile
  u32 row, rows, first_tile, role;
};

// cut_tiles lists the tiles of one span in each block.
extern "C" __global__ void cut_tiles(const TiledSpan* __restrict__ spans, Tile* __restrict__ tiles) {
  const TiledSpan s = spans[blockIdx.x];
  for (u64 t = threadIdx.x; t * INDEX_TILE < s.rows; t += blockDim.x) {
    const u32 done = u32(t * INDEX_TILE);
    tiles[s.first_tile + t] = {s.entry + done, s.row + done, u16(min(s.rows - done, INDEX_TILE)), u16(s.role)};
  }
}

// index_tiles writes a tile's entries, and the groups+1 bounds of their runs.
// Rows that can match nothing get no entry.
extern "C" __global__ void __launch_bounds__(INDEX_THREADS, 2)
index_tiles(const Tile* __restrict__ tiles, const u64* build_words, const u8* build_valid, const u64* probe_words,
            const u8* probe_valid, u32 groups, u32* __restrict__ entries, u16* __restrict__ runs) {
  __shared__ u32 stage[INDEX_TILE], starts[MAX_GROUPS];
  const Tile tile = tiles[blockIdx.x];
  const u64* words = (tile.role == BUILD ? build_words : probe_words) + tile.row;
  const u8* valid = tile.role == BUILD ? build_valid : probe_valid;

  u64 loaded[INDEX_ITEMS];
  UNROLL for (int i = 0; i < INDEX_ITEMS; i++) {
    const u32 offset = threadIdx.x + i * INDEX_THREADS;
    if (offset < tile.rows) loaded[i] = __ldg(words + offset);
  }
  for (u32 g = threadIdx.x; g < groups; g += INDEX_THREADS) starts[g] = 0;
  __syncthreads();

  // A counting sort. The hash's high bits choose the group, and its low bits go
  // into the entry. A row's rank is its position within its group's run.
  u32 hashes[INDEX_ITEMS], ranks[INDEX_ITEMS];
  UNROLL for (int i = 0; i < INDEX_ITEMS; i++) {
    const u32 offset = threadIdx.x + i * INDEX_THREADS;
    ranks[i] = NO_ROW;
    if (offset < tile.rows && (!valid || bit_at(valid, tile.row + offset))) {
      hashes[i] = u32(mix(loaded[i]));
      ranks[i] = atomicAdd(&starts[__umulhi(hashes[i], groups)], 1);
    }
  }
  __syncthreads();
  runs += u64(blockIdx.x) * (groups + 1);
  const u32 total =
      counts_to_starts<INDEX_THREADS>(starts, groups, [&](u32 g, u32 start, u32) { runs[g] = u16(start); });
  if (threadIdx.x == 0) runs[groups] = u16(total);
  __syncthreads();
  // The entries are sorted in shared memory, so that the writes below coalesce.
  UNROLL for (int i = 0; i < INDEX_ITEMS; i++) {
    if (ranks[i] != NO_ROW) {
      stage[starts[__umulhi(hashes[i], groups)] + ranks[i]] =
          hashes[i] << OFFSET_BITS | (threadIdx.x + i * INDEX_THREADS);
    }
  }
  __syncthreads();
#pragma unroll 4
  for (u32 slot = threadIdx.x; slot < total; slot += INDEX_THREADS) entries[tile.entry + slot] = stage[slot];
}
