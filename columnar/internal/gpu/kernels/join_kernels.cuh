// The two kernels of a join.
#pragma once
#include "join.cuh"

// A Heavy is a group with too many entries for one block, as a hot key makes
// it. Its tiles are cut into pieces on each side, and each pair of pieces is a
// unit of work. The counter holds the groups above UNIT_BITS and the units below.
struct Heavy {
  u64 first_unit;
  u32 partition, group, pieces[2];
};
constexpr u32 UNIT_BITS = 42;
constexpr u64 UNIT_MASK = (1ull << UNIT_BITS) - 1;

// pieces_for is how many pieces leave each about entries_each entries, in at most
// MAX_RUNS tiles. A piece is whole tiles, so it may well hold more entries.
INLINE u32 pieces_for(const Runs& r, u32 entries_each) {
  return max((r.count + MAX_RUNS - 1) / MAX_RUNS, min(r.count, (r.total + entries_each - 1) / entries_each));
}

// Parameters are read at no cost, which a structure in memory is not, and a
// binding passes at most 8 bytes in each. joinParams in join.go keeps the same order.
#define SIDE_PARAMETERS(p)                                                    \
  const u64 *p##words, u64 *p##words_out, u8 *p##matched, const Key *p##keys, \
      const Move *__restrict__ p##others, u32 p##other_count,                 \
      const u8 *p##src, u8 *p##dst, u32 p##stride, u16 p##form, u16 p##width
#define SIDE(p)                                                            \
  {p##words, p##words_out, p##matched, p##keys, p##others, p##other_count, \
   {p##src, p##dst, nullptr, p##stride, p##form, p##width}}
#define JOIN_PARAMETERS                                                                                 \
  SIDE_PARAMETERS(build_), SIDE_PARAMETERS(probe_), u32 keys, u32 groups, u32 flags_only, u64 capacity, \
      u64 *pairs, const Tile *__restrict__ tiles, const u32 *entries, const u16 *runs,                  \
      const u32 *__restrict__ bounds, u64 *counter, Heavy *heavy
#define INPUTS {{SIDE(build_), SIDE(probe_)}, keys, groups, flags_only, capacity, pairs, tiles, entries, runs}

// join_groups runs a block for each group of each partition. Partition p has
// build tiles from bounds[2p], and probe tiles from bounds[2p+1] to bounds[2p+2].
extern "C" __global__ void __launch_bounds__(JOIN_THREADS, JOIN_BLOCKS) join_groups(JOIN_PARAMETERS) {
  __shared__ Shared s;
  const Inputs in = INPUTS;
  const u32 partition = blockIdx.x / groups, group = blockIdx.x % groups;
  bounds += 2 * partition;
  const uint2 first = make_uint2(bounds[0], bounds[1]);
  const uint2 count = make_uint2(first.y - first.x, bounds[2] - first.y);
  list_both(s, in, first, count, group);
  const Runs &build = s.runs[BUILD], &probe = s.runs[PROBE];
  if (build.total == 0 || probe.total == 0) return;
  if (max(build.count, probe.count) <= MAX_RUNS && max(build.total, probe.total) <= 3 * CHUNK) {
    join_runs<EXACT_WORDS>(s, in);
  } else if (threadIdx.x == 0) {
    const u32 build_pieces = pieces_for(build, CHUNK), probe_pieces = pieces_for(probe, 2 * CHUNK);
    // One addition takes both a place in the list and a range of units, so the
    // list is sorted by first_unit.
    const u64 before = atomicAdd(counter, (1ull << UNIT_BITS) + u64(build_pieces) * probe_pieces);
    heavy[before >> UNIT_BITS] = {before & UNIT_MASK, partition, group, {build_pieces, probe_pieces}};
  }
}

// piece_of gives the first tile and the count of piece i of n, of the tiles
// between two bounds.
INLINE uint2 piece_of(const u32* bounds, u64 i, u32 n) {
  const u32 tiles = bounds[1] - bounds[0], from = u32(i * tiles / n), to = u32((i + 1) * tiles / n);
  return make_uint2(bounds[0] + from, to - from);
}

// join_heavy shares the units that join_groups left among all its blocks.
extern "C" __global__ void __launch_bounds__(JOIN_THREADS, JOIN_BLOCKS) join_heavy(JOIN_PARAMETERS) {
  __shared__ Shared s;
  const Inputs in = INPUTS;
  const u64 left = *counter;
  for (u64 unit = blockIdx.x; unit < (left & UNIT_MASK); unit += gridDim.x) {
    // A binary search finds the last group that starts at or before this unit.
    u32 low = 0;
    for (u32 high = u32(left >> UNIT_BITS); high - low > 1;) {
      const u32 middle = (low + high) / 2;
      if (heavy[middle].first_unit <= unit) low = middle;
      else high = middle;
    }
    const Heavy h = heavy[low];
    const u64 within = unit - h.first_unit;
    const uint2 build = piece_of(bounds + 2 * h.partition, within / h.pieces[PROBE], h.pieces[BUILD]);
    const uint2 probe = piece_of(bounds + 2 * h.partition + 1, within % h.pieces[PROBE], h.pieces[PROBE]);
    list_both(s, in, make_uint2(build.x, probe.x), make_uint2(build.y, probe.y), h.group);
    join_runs<EXACT_WORDS>(s, in);
  }
}
