// The join of one group of one partition, by one block.
//
// The group's build entries go into a chained table in shared memory. Probe
// entries whose hash bits match queue up as candidates; the whole block then
// compares their real keys and gathers the output's columns. The queue keeps
// all threads busy however few rows match, or however many match one key.
//
// The including file sets EXACT_WORDS: whether equal words mean equal keys.
#pragma once
#include "index.cuh"
#include "keys.cuh"
#include "lanes.cuh"

constexpr int JOIN_THREADS = 256, JOIN_ITEMS = 4, JOIN_BLOCKS = EXACT_WORDS ? 6 : 4;
constexpr u32 CHUNK = JOIN_THREADS * JOIN_ITEMS; // entries in the table, and probed at a time
constexpr u32 HEADS = CHUNK, QUEUE = CHUNK;
constexpr u32 RUN_BITS = 8, MAX_RUNS = 1 << RUN_BITS; // tiles that one block reads on each side

// A spot is where a row is: its run, above its place in that run's tile.
constexpr u32 SPOT_BITS = RUN_BITS + PLACE_BITS;

struct Side {
  const u64* words;
  u64* words_out; // may be null, as may matched
  u8* matched;
  const Key* keys;
  const Lane* others;
  u32 other_count;
  Lane first; // of width 0 if there is none
};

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

// Runs lists where a group's entries lie, in up to MAX_RUNS tiles.
struct Runs {
  u32 end[MAX_RUNS];   // counting the group's entries through this run
  u32 shift[MAX_RUNS]; // from that count to the entry, after first_entry
  u32 row[MAX_RUNS];   // the tile's first
  u64 first_entry;
  u32 count, total; // runs and entries, also those that are not listed
};

// Node n is entry n-1 of the build chunk; node 0 ends a chain.
struct Shared {
  alignas(16) u32 heads[HEADS];
  u32 links[CHUNK + 1]; // a node's hash bits, above the next node
  u32 spots[CHUNK + 1];
  u32 queue[QUEUE]; // a node less 1, above a probe row's spot
  u32 queued;
  Runs runs[2];
};
static_assert(CHUNK <= 1 << (32 - SPOT_BITS), "a node must fit beside a spot");

// list_runs is called by one whole warp.
INLINE void list_runs(Runs& r, const Inputs& in, u32 first_tile, u32 count, u32 group) {
  const u32 lane = threadIdx.x % 32, groups = in.groups;
  const u64 first_entry = count ? in.tiles[first_tile].entry : 0;
  u32 total = 0;
#pragma unroll 1
  for (u32 t = lane; t - lane < count; t += 32) {
    u32 start = 0, length = 0;
    Tile tile = {};
    if (t < count) {
      const u16* bounds = in.runs + u64(first_tile + t) * (groups + 1) + group;
      tile = in.tiles[first_tile + t];
      start = __ldg(bounds);
      length = __ldg(bounds + 1) - start;
    }
    const u32 end = total + sum_through(length);
    if (t < MAX_RUNS) {
      r.end[t] = end;
      r.shift[t] = u32(tile.entry - first_entry) + start - (end - length);
      r.row[t] = tile.row;
    }
    total = __shfl_sync(ALL_LANES, end, 31);
  }
  if (lane == 0) r.first_entry = first_entry, r.count = count, r.total = total;
}

INLINE void clear_table(Shared& s) {
  UNROLL for (u32 i = 0; i < HEADS / 4 / JOIN_THREADS; i++) reinterpret_cast<uint4*>(s.heads)[threadIdx.x + i * JOIN_THREADS] = {};
  if (threadIdx.x == 0) s.queued = 0;
}

// list_both clears the table, and lists the runs of count tiles from first on,
// on each side.
INLINE void list_both(Shared& s, const Inputs& in, uint2 first, uint2 count, u32 group) {
  const u32 warp = threadIdx.x / 32;
  clear_table(s);
  if (warp < 2) list_runs(s.runs[warp], in, warp == BUILD ? first.x : first.y, warp == BUILD ? count.x : count.y, group);
  __syncthreads();
}

// A Chunk is one thread's share of up to CHUNK entries. Each warp has an equal
// stretch of them, and a thread's items are 32 apart.
struct Chunk {
  u32 first;               // the number, within the chunk, of item 0
  u32 count;               // of items
  u32 entries[JOIN_ITEMS];
  u32 runs[(JOIN_ITEMS + 3) / 4]; // a byte for each

  INLINE u32 spot(int i) const { return (runs[i / 4] >> i % 4 * 8 & 0xff) << PLACE_BITS | (entries[i] & PLACE_MASK); }
};

// load_chunk reads the chunk that starts at entry number from.
INLINE Chunk load_chunk(const Runs& r, const u32* entries, u32 from) {
  const u32 n = min(r.total - from, CHUNK), stretch = (n + JOIN_THREADS - 1) / JOIN_THREADS * 32;
  const u32 begin = threadIdx.x / 32 * stretch, end = min(begin + stretch, n);
  Chunk c = {begin + threadIdx.x % 32};
  c.count = c.first < end ? (end - c.first + 31) / 32 : 0;
  entries += r.first_entry;
  u32 run = 0, number = from + min(c.first, n - 1);
#pragma unroll 1
  for (u32 step = 0x80000000u >> __clz(r.count); step; step /= 2) run += run + step < r.count && r.end[run + step - 1] <= number ? step : 0;
  // Items past the count repeat the last entry, so that no load is behind a branch.
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    c.entries[i] = __ldg(entries + (r.shift[run] + number));
    c.runs[i / 4] |= run << i % 4 * 8;
    if (i + 1 < JOIN_ITEMS) {
      number += i + 1 < c.count ? 32 : 0;
      while (r.end[run] <= number) run++;
    }
  }
  return c;
}

INLINE u32 row_at(const Runs& r, u32 spot) { return r.row[spot >> PLACE_BITS & (MAX_RUNS - 1)] + (spot & PLACE_MASK); }

INLINE u32& head_of(Shared& s, u32 entry) { return s.heads[(entry >> PLACE_BITS) % HEADS]; }

INLINE bool same_bits(u32 link, u32 entry) { return (link ^ entry) <= PLACE_MASK; }

INLINE void insert(Shared& s, const Chunk& c) {
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    const u32 node = c.first + 32 * i + 1;
    if (i < c.count) {
      s.links[node] = (c.entries[i] & ~PLACE_MASK) | atomicExch(&head_of(s, c.entries[i]), node);
      s.spots[node] = c.spot(i);
    }
  }
}

template <bool EXACT>
INLINE bool same_key(const Inputs& in, u32 build_row, u32 probe_row) {
  const Side &build = in.sides[BUILD], &probe = in.sides[PROBE];
  if (EXACT) return __ldg(build.words + build_row) == __ldg(probe.words + probe_row);
  return same_keys(build.keys, build_row, probe.keys, probe_row, in.keys);
}

// output writes the queued candidates, from slot first on, whose keys are equal.
// A thread takes one: more would cost the registers that keep blocks resident.
template <bool EXACT>
INLINE void output(Shared& s, const Inputs& in, u32 first, u32 queued) {
  u32 rows[2][1] = {{NO_ROW}, {NO_ROW}};
  if (const u32 slot = first + threadIdx.x; slot < queued) {
    const u32 pair = s.queue[slot];
    *rows[BUILD] = row_at(s.runs[BUILD], s.spots[(pair >> SPOT_BITS) + 1]);
    *rows[PROBE] = row_at(s.runs[PROBE], pair);
  }
  // Nearly every candidate is a match, so its first lanes are read at once too.
  u64 words[2][1], values[2][1];
  UNROLL for (u32 role = BUILD; EXACT && role <= PROBE; role++) {
    const Side& side = in.sides[role];
    load_values<u64>(reinterpret_cast<const u8*>(side.words), 8, rows[role], words[role]);
    if (side.first.width) load_lane(side.first, rows[role], values[role]);
  }
  if (*rows[BUILD] != NO_ROW && !(EXACT ? *words[BUILD] == *words[PROBE] : same_key<false>(in, *rows[BUILD], *rows[PROBE]))) {
    *rows[BUILD] = *rows[PROBE] = NO_ROW;
  }
  UNROLL for (u32 role = BUILD; !EXACT && role <= PROBE; role++) {
    if (in.sides[role].first.width) load_lane(in.sides[role].first, rows[role], values[role]);
  }
  const Claim<1> room = claim(rows[BUILD], in.pairs, in.capacity);
  if (!room.granted) return;
  UNROLL for (u32 role = BUILD; role <= PROBE; role++) {
    const Side& side = in.sides[role];
    if (side.first.width) store_lane(side.first, rows[role], values[role], room);
    if (*rows[role] == NO_ROW) continue;
    if (EXACT && side.words_out) __stcs(side.words_out + room.base + *room.at, *words[BUILD]);
    if (side.matched) side.matched[*rows[role]] = 1;
  }
  UNROLL for (u32 role = BUILD; role <= PROBE; role++) gather(in.sides[role].others, in.sides[role].other_count, rows[role], room);
}

// flag_matches marks the probe rows that match, and stops at each one's first.
template <bool EXACT>
INLINE void flag_matches(Shared& s, const Inputs& in, const Chunk& c) {
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    for (u32 at = i < c.count ? head_of(s, c.entries[i]) : 0; at; at = s.links[at] & PLACE_MASK) {
      if (!same_bits(s.links[at], c.entries[i])) continue;
      const u32 row = row_at(s.runs[PROBE], c.spot(i));
      if (same_key<EXACT>(in, row_at(s.runs[BUILD], s.spots[at]), row)) {
        in.sides[PROBE].matched[row] = 1;
        break;
      }
    }
  }
}

INLINE bool push(Shared& s, u32 node, u32 spot) {
  const u32 slot = atomicAdd(&s.queued, 1);
  if (slot < QUEUE) s.queue[slot] = (node - 1) << SPOT_BITS | spot;
  return slot < QUEUE;
}

// queue_chain queues the matches of an entry from node at on. It gives the node
// at which the queue was full, or 0.
//
// A match is pushed when the next is found, or else after the loop, so with
// unique keys the loop stays short and the warp pushes once, together.
INLINE u32 queue_chain(Shared& s, u32 at, u32 entry, u32 spot) {
  u32 found = 0;
  while (at) {
    const u32 link = s.links[at];
    if (same_bits(link, entry)) {
      if (found && !push(s, found, spot)) break;
      found = at;
    }
    at = link & PLACE_MASK;
  }
  __syncwarp();
  return found && push(s, found, spot) ? 0 : found;
}

// probe outputs the matches of one chunk of probe entries. It ends with the
// block synchronised.
template <bool EXACT>
INLINE void probe(Shared& s, const Inputs& in, Chunk c, u32 from) {
  // Registers are scarce while the queue is output, so nothing stays in them:
  // when it overflows, the chunk is read again and this says where to go on.
  volatile u32 resume[JOIN_ITEMS];
  for (bool again = false;; again = true) {
    u32 left[JOIN_ITEMS], any = 0;
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) left[i] = i < c.count ? head_of(s, c.entries[i]) : 0;
    if (again) {
      UNROLL for (int i = 0; i < JOIN_ITEMS; i++) left[i] = resume[i];
    }
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) any |= left[i] = queue_chain(s, left[i], c.entries[i], c.spot(i));
    const bool more = __syncthreads_or(any);
    if (more) {
      UNROLL for (int i = 0; i < JOIN_ITEMS; i++) resume[i] = left[i];
    }
    const u32 queued = min(s.queued, QUEUE);
#pragma unroll 1
    for (u32 first = 0; first < queued; first += JOIN_THREADS) {
      output<EXACT>(s, in, first, queued);
      if (threadIdx.x == 0) s.queued = 0; // all have read it before output's barriers
      __syncthreads();
    }
    if (queued == 0) __syncthreads();
    if (!more) return;
    c = load_chunk(s.runs[PROBE], in.entries, from);
  }
}

// join_runs joins the listed runs, with the table cleared. It ends with the
// block synchronised.
template <bool EXACT>
INLINE void join_runs(Shared& s, const Inputs& in) {
  const Runs &builds = s.runs[BUILD], &probes = s.runs[PROBE];
#pragma unroll 1
  for (u32 build = 0; build < builds.total && probes.total; build += CHUNK) {
    if (build) {
      clear_table(s);
      __syncthreads();
    }
    const Chunk built = load_chunk(builds, in.entries, build);
    Chunk c = load_chunk(probes, in.entries, 0);
    insert(s, built);
    __syncthreads();
#pragma unroll 1
    for (u32 from = 0;;) {
      if (in.flags_only) flag_matches<EXACT>(s, in, c);
      else probe<EXACT>(s, in, c, from);
      if ((from += CHUNK) >= probes.total) break;
      c = load_chunk(probes, in.entries, from);
    }
    if (in.flags_only) __syncthreads();
  }
  __syncthreads();
}
