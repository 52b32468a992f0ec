// The two kernels of the partitioned join.
#pragma once
#include "heavy.cuh"
#include "join.cuh"

// A Heavy is a group with too many entries for one block, as a hot key makes
// it. Its tiles are cut into pieces on each side, and each pair of pieces is a
// unit of work.
struct Heavy {
  u64 first_unit;
  u32 partition, group, pieces[2];
};
// pieces_for is how many pieces leave each about entries_each entries, in at most
// MAX_RUNS tiles. A piece is whole tiles, so it may well hold more entries.
INLINE u32 pieces_for(const Runs& r, u32 entries_each) {
  return max((r.tiles + MAX_RUNS - 1) / MAX_RUNS, min(r.tiles, (r.total + entries_each - 1) / entries_each));
}

// joinParams in partitioned.go keeps the same order.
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
  if (max(build.tiles, probe.tiles) <= MAX_RUNS && max(build.total, probe.total) <= 3 * CHUNK) {
    join_runs<EXACT_WORDS>(s, in);
  } else if (threadIdx.x == 0) {
    const u32 build_pieces = pieces_for(build, CHUNK), probe_pieces = pieces_for(probe, 2 * CHUNK);
    add_heavy(heavy, counter, {0, partition, group, {build_pieces, probe_pieces}}, u64(build_pieces) * probe_pieces);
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
  share_heavy(heavy, *counter, [&](const Heavy h, u64 within) {
    const uint2 build = piece_of(bounds + 2 * h.partition, within / h.pieces[PROBE], h.pieces[BUILD]);
    const uint2 probe = piece_of(bounds + 2 * h.partition + 1, within % h.pieces[PROBE], h.pieces[PROBE]);
    list_both(s, in, make_uint2(build.x, probe.x), make_uint2(build.y, probe.y), h.group);
    join_runs<EXACT_WORDS>(s, in);
  });
}
