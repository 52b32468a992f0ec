// Finding and reading the entries of one group, which lie in a run in each tile of its partition.
#pragma once
#include "index.cuh"
#include "sides.cuh"

constexpr int JOIN_THREADS = 256, JOIN_ITEMS = 4;
constexpr u32 CHUNK = JOIN_THREADS * JOIN_ITEMS; // entries in the table, and probed at a time
constexpr u32 RUN_BITS = 8, MAX_RUNS = 1 << RUN_BITS; // tiles that one block reads on each side

// A locator is where a row is: its run, above its offset in that run's tile.
constexpr u32 LOCATOR_BITS = RUN_BITS + OFFSET_BITS;

// Inputs is what every join kernel is given.
struct Inputs {
  Side sides[2]; // by Role
  u32 keys, groups, flags_only;
  u64 capacity;
  u64* pairs;
  const Tile* tiles;
  const u32* entries;
  const u16* runs;
};

// Runs lists where a group's entries lie, in up to MAX_RUNS tiles that have some. It numbers
// them from 0 as if the runs lay end to end: number n is in the last run r with
// start[r] <= n, at entries[first_entry + u32(shift[r] + n)].
struct Runs {
  u32 start[MAX_RUNS];
  u32 shift[MAX_RUNS]; // from the number to the entry, after first_entry
  u32 row[MAX_RUNS];   // the tile's first
  // For each 32 numbers of the first chunk, x has a bit for each that starts a run, and y
  // counts the runs that start before them. That spares most groups any search.
  uint2 starts[CHUNK / 32];
  u64 first_entry;
  u32 listed;
  u32 tiles, total; // of all the tiles, and their entries, also if they are too many to list
};
static_assert(CHUNK / 32 == 32, "a lane for each word of Runs::starts");

// list_runs fills r with a group's runs in count tiles. One whole warp calls it,
// and takes 32 tiles at a time. Every lane stays in the loop, for the scan.
INLINE void list_runs(Runs& r, const Inputs& in, u32 first_tile, u32 count, u32 group) {
  const u32 lane = threadIdx.x % 32, groups = in.groups;
  const u64 first_entry = count ? in.tiles[first_tile].entry : 0;
  struct Run {
    Tile tile;
    u32 from, to;
  };
  const auto load = [&](u32 t) -> Run {
    if (t >= count) return {};
    const u16* bounds = in.runs + u64(first_tile + t) * (groups + 1) + group;
    return {in.tiles[first_tile + t], __ldg(bounds), __ldg(bounds + 1)};
  };
  r.starts[lane].x = 0;
  __syncwarp();
  u32 total = 0, listed = 0;
  Run next = load(lane); // a turn ahead, since the whole block waits for these loads
#pragma unroll 1
  for (u32 t = lane; t - lane < count; t += 32) {
    const Run run = next;
    next = load(t + 32);
    const u32 length = run.to - run.from, end = total + warp_inclusive_scan(length), start = end - length;
    const u32 filled = __ballot_sync(ALL_LANES, length), at = listed + __popc(filled & ((1u << lane) - 1));
    if (length && at < MAX_RUNS) {
      r.start[at] = start;
      r.shift[at] = u32(run.tile.entry - first_entry) + run.from - start;
      r.row[at] = run.tile.row;
      if (start < CHUNK) atomicOr(&r.starts[start / 32].x, 1u << start % 32);
    }
    total = __shfl_sync(ALL_LANES, end, 31);
    listed += __popc(filled);
  }
  __syncwarp();
  const u32 starting = __popc(r.starts[lane].x);
  r.starts[lane].y = warp_inclusive_scan(starting) - starting;
  if (lane == 0) r.first_entry = first_entry, r.listed = listed, r.tiles = count, r.total = total;
}

// A Chunk is one thread's share of up to CHUNK entries. Each warp has an equal
// share of them, and a thread's items are 32 apart.
struct Chunk {
  u32 first;               // the number, within the chunk, of item 0
  u32 count;               // of items
  u32 entries[JOIN_ITEMS];
  u32 runs; // a byte for each

  INLINE u32 locator(int i) const {
    return (runs >> 8 * i & 0xff) << OFFSET_BITS | (entries[i] & OFFSET_MASK);
  }

  INLINE void drop_first() {
    UNROLL for (int i = 1; i < JOIN_ITEMS; i++) entries[i - 1] = entries[i];
    runs >>= 8, count--;
  }
};
static_assert(JOIN_ITEMS <= 4 && RUN_BITS <= 8, "Chunk::runs");

// load_chunk reads the chunk that starts at entry number from.
INLINE Chunk load_chunk(const Runs& r, const u32* entries, u32 from) {
  const u32 n = min(r.total - from, CHUNK), per_warp = (n + JOIN_THREADS - 1) / JOIN_THREADS * 32;
  const u32 begin = threadIdx.x / 32 * per_warp, end = min(begin + per_warp, n);
  Chunk c = {begin + threadIdx.x % 32};
  c.count = c.first < end ? (end - c.first + 31) / 32 : 0;
  entries += r.first_entry;
  const auto load = [&](auto run_of) {
    // Items past the count repeat the last entry, so that no load is behind a branch.
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
      const u32 number = from + min(c.first + 32 * min(u32(i), per_warp / 32 - 1), n - 1), run = run_of(number);
      c.entries[i] = __ldg(entries + (r.shift[run] + number));
      c.runs |= run << 8 * i;
    }
  };
  if (from == 0) {
    load([&](u32 number) {
      const uint2 starts = r.starts[number / 32];
      return starts.y + __popc(starts.x << (31 - number % 32)) - 1;
    });
  } else {
    load([&](u32 number) { return last_at_most(r.listed, number, [&](u32 run) { return r.start[run]; }); });
  }
  return c;
}

// row_at gives the row of a locator. It ignores the bits above LOCATOR_BITS, so a
// queued pair can be passed as it is.
INLINE u32 row_at(const Runs& r, u32 locator) {
  return r.row[locator >> OFFSET_BITS & (MAX_RUNS - 1)] + (locator & OFFSET_MASK);
}
