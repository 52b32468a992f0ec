// The unpartitioned join where keys of the build side repeat: listing each key's rows, and
// expanding a probe row to the pairs of its list. Both sides' moves are all in others.
#include "heavy.cuh"
#include "table.cuh"

// leader_of gives the leader of this thread's build row, or NO_ROW if it can match nothing.
INLINE u32 leader_of(const Table& t) {
  const u32 row = u32(thread_in_grid());
  if (thread_in_grid() >= t.build_rows || (t.build_valid && !bit_at(t.build_valid, row))) return NO_ROW;
  return t.find<false>(t.build, row, __ldg(t.build.words + row));
}

// spread_flags hands each leader's flag to the other rows of its key.
extern "C" __global__ void spread_flags(TABLE_PARAMETERS) {
  const u32 leader = leader_of(TABLE);
  if (leader != NO_ROW && leader != thread_in_grid()) build_matched[thread_in_grid()] = build_matched[leader];
}

// count_members gives each row its place in its list. The lists start out zero.
extern "C" __global__ void count_members(TABLE_PARAMETERS, u32* places) {
  const u32 leader = leader_of(TABLE);
  if (leader != NO_ROW) places[thread_in_grid()] = atomicAdd(&lists[leader].rows, 1);
}

// place_lists gives each list its start, in no particular order.
extern "C" __global__ void place_lists(List* lists, u32 rows, Counters* counters) {
  __shared__ u64 first;
  const u64 row = thread_in_grid();
  u32 total;
  const u32 before = block_exclusive_scan(row < rows ? lists[row].rows : 0, total);
  if (threadIdx.x == 0) first = atomicAdd(&counters->listed, u64(total));
  __syncthreads();
  if (row < rows) lists[row].start = u32(first) + before;
}

extern "C" __global__ void fill_lists(TABLE_PARAMETERS, const u32* places) {
  const u32 leader = leader_of(TABLE);
  if (leader != NO_ROW) members[lists[leader].start + places[thread_in_grid()]] = u32(thread_in_grid());
}

// A tile with more pairs than this is heavy, and is output in units of as many.
constexpr u64 UNIT_PAIRS = 16 << 10;

struct HeavyTile {
  u64 first_unit, base; // base is its first row of output
  u32 tile;
};

// An Expansion numbers a tile's pairs. Its entries are the tile's rows, by thread and item.
struct Expansion {
  u64 first_pair[PROBE_TILE];
  u32 list_start[PROBE_TILE];
};

// expand fills e, and gives the tile's pairs. It ends with the block synchronised.
INLINE u64 expand(Expansion& e, const Table& t, u32 tile) {
  u32 leaders[PROBE_ITEMS];
  Node unused[PROBE_ITEMS];
  look_up<false>(t, tile, leaders, unused);
  List lists[PROBE_ITEMS];
  u64 mine = 0, total;
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    lists[i] = leaders[i] == NO_ROW ? List{} : t.lists[leaders[i]];
    mine += lists[i].rows;
  }
  u64 pair = block_exclusive_scan(mine, total);
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    e.first_pair[threadIdx.x * PROBE_ITEMS + i] = pair;
    e.list_start[threadIdx.x * PROBE_ITEMS + i] = lists[i].start;
    pair += lists[i].rows;
  }
  __syncthreads();
  return total;
}

// write_pairs outputs a tile's pairs [from, to). Threads share the pairs and not the probe
// rows, so all are busy however uneven the lists are.
INLINE void write_pairs(const Expansion& e, const Table& t, u32 tile, u64 base, u64 from, u64 to) {
  for (; from < to; from += PROBE_TILE) {
    Reservation<PROBE_ITEMS> room = {base + from};
    u32 build[PROBE_ITEMS], probe[PROBE_ITEMS];
    UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
      room.at[i] = threadIdx.x + i * PROBE_THREADS;
      build[i] = probe[i] = NO_ROW;
      if (const u64 pair = from + room.at[i]; pair < to) {
        const u32 entry = last_at_most(PROBE_TILE, pair, [&](u32 at) { return e.first_pair[at]; });
        build[i] = __ldg(t.members + e.list_start[entry] + (pair - e.first_pair[entry]));
        probe[i] = probe_row(tile, entry / PROBE_ITEMS, entry % PROBE_ITEMS);
      }
    }
    mark(t.build.matched, build);
    mark(t.probe.matched, probe);
    gather(t.build.others, t.build.other_count, build, room);
    gather(t.probe.others, t.probe.other_count, probe, room);
  }
}

// probe_lists takes a tile in each block. One whose pairs do not fit only counts them.
extern "C" __global__ void __launch_bounds__(PROBE_THREADS, 4) probe_lists(TABLE_PARAMETERS, HeavyTile* heavy) {
  __shared__ Expansion e;
  __shared__ u64 base;
  const Table t = TABLE;
  const u64 pairs = expand(e, t, blockIdx.x);
  if (threadIdx.x == 0) base = atomicAdd(&counters->pairs, pairs);
  __syncthreads();
  if (base + pairs > capacity) return;
  if (pairs <= UNIT_PAIRS) {
    write_pairs(e, t, blockIdx.x, base, 0, pairs);
  } else if (threadIdx.x == 0) {
    add_heavy(heavy, &counters->heavy, {0, base, blockIdx.x}, (pairs + UNIT_PAIRS - 1) / UNIT_PAIRS);
  }
}

// probe_heavy shares the units that probe_lists left among all its blocks.
extern "C" __global__ void __launch_bounds__(PROBE_THREADS, 4) probe_heavy(TABLE_PARAMETERS, const HeavyTile* heavy) {
  __shared__ Expansion e;
  const Table t = TABLE;
  share_heavy(heavy, counters->heavy, [&](const HeavyTile h, u64 unit) {
    const u64 pairs = expand(e, t, h.tile);
    write_pairs(e, t, h.tile, h.base, unit * UNIT_PAIRS, min((unit + 1) * UNIT_PAIRS, pairs));
    __syncthreads();
  });
}
