// The join of one group of one partition, by one block.
//
// The group's build entries go into a chained table in shared memory. Probe
// entries whose hash bits match queue up as candidates; the whole block then
// compares their real keys and gathers the output's columns. The queue keeps
// all threads busy however few rows match, or however many match one key.
#pragma once
#include "index.cuh"
#include "keys.cuh"
#include "lanes.cuh"

#ifndef JOIN_THREADS
#define JOIN_THREADS 256
#define JOIN_ITEMS 8
#define FLUSH_ITEMS 4
#define JOIN_BLOCKS 4
#endif
#ifndef JOIN_PREFETCH
#define JOIN_PREFETCH 0
#endif
#ifndef PREFETCH_STEP
#define PREFETCH_STEP 128
#endif

constexpr u32 CHUNK = JOIN_THREADS * JOIN_ITEMS; // entries in the table, and probed at a time
constexpr u32 QUEUE = JOIN_THREADS * FLUSH_ITEMS;
constexpr u32 MAX_RUNS = 128; // tiles that one block reads on each side

// Job is gpu.joinJob.
struct Job {
  const u64* words[2]; // by Role
  u8* matched[2];
  u64 capacity;
  u32 lanes[2];
  u32 keys, groups, flags_only, unused;
};

// Inputs is what every join kernel is given.
struct Inputs {
  const Job* job;
  const Lane* lanes; // the build side's, then the probe side's
  const Key* keys;   // likewise
  const Tile* tiles;
  const u32* entries;
  const u16* runs;
  u64* pairs;
};

// Runs lists where a group's entries lie, in up to MAX_RUNS tiles.
struct Runs {
  u32 end[MAX_RUNS];   // counting the group's entries through this run
  u32 shift[MAX_RUNS]; // from that count to the entry, after first_entry
  u32 row[MAX_RUNS];   // the tile's first
  u64 first_entry;
  u32 count, total; // runs and entries, also those that are not listed
};

struct Shared {
  Runs runs[2];
  u32 heads[CHUNK];
  uint2 nodes[CHUNK + 1]; // hash bits and the next node, and the row; node 0 ends a chain
  uint2 queue[QUEUE];     // build and probe row
  u32 queued;
};

// list_runs is called by one whole warp.
INLINE void list_runs(Runs& r, const Inputs& in, u32 first_tile, u32 count, u32 group) {
  const u32 lane = threadIdx.x % 32, groups = in.job->groups;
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

// list_both lists the runs of count tiles from first on, on each side.
INLINE void list_both(Shared& s, const Inputs& in, uint2 first, uint2 count, u32 group) {
  const u32 warp = threadIdx.x / 32;
  if (warp < 2) list_runs(s.runs[warp], in, warp == BUILD ? first.x : first.y, warp == BUILD ? count.x : count.y, group);
  __syncthreads();
}

// load_chunk reads up to CHUNK entries from number first on, each warp an equal
// stretch, and gives the number within the chunk of this thread's first. Item i
// is 32*i further on; its row is NO_ROW if there is none.
INLINE u32 load_chunk(const Runs& r, const u32* entries, u32 first, u32 (&tags)[JOIN_ITEMS], u32 (&rows)[JOIN_ITEMS]) {
  const u32 n = min(r.total - first, CHUNK), stretch = (n + JOIN_THREADS - 1) / JOIN_THREADS * 32;
  const u32 begin = threadIdx.x / 32 * stretch, mine = begin + threadIdx.x % 32, end = min(begin + stretch, n);
  entries += r.first_entry;
  u32 run = 0;
  UNROLL for (u32 step = MAX_RUNS / 2; step; step /= 2) {
    if (run + step < r.count && r.end[run + step - 1] <= first + mine) run += step;
  }
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    rows[i] = NO_ROW;
    if (mine + 32 * i < end) {
      const u32 number = first + mine + 32 * i;
      while (r.end[run] <= number) run++;
      tags[i] = __ldg(entries + (r.shift[run] + number));
      rows[i] = r.row[run];
    }
  }
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    if (rows[i] != NO_ROW) rows[i] += tags[i] & PLACE_MASK, tags[i] &= ~PLACE_MASK;
  }
  return mine;
}

INLINE u32& head_of(Shared& s, u32 tag) { return s.heads[(tag >> PLACE_BITS) % CHUNK]; }

INLINE void build_table(Shared& s, const Inputs& in, u32 first) {
  u32 tags[JOIN_ITEMS], rows[JOIN_ITEMS];
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) s.heads[threadIdx.x + i * JOIN_THREADS] = 0;
  if (threadIdx.x == 0) s.queued = 0;
  const u32 mine = load_chunk(s.runs[BUILD], in.entries, first, tags, rows);
  __syncthreads();
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    const u32 node = mine + 32 * i + 1;
    if (rows[i] != NO_ROW) s.nodes[node] = make_uint2(tags[i] | atomicExch(&head_of(s, tags[i]), node), rows[i]);
  }
}

template <bool EXACT>
INLINE bool same_key(const Inputs& in, u32 build_row, u32 probe_row) {
  if (EXACT) return __ldg(in.job->words[BUILD] + build_row) == __ldg(in.job->words[PROBE] + probe_row);
  return same_keys(in.keys, build_row, in.keys + in.job->keys, probe_row, in.job->keys);
}

// flush outputs the queued candidates whose keys are equal, and empties the queue.
template <bool EXACT>
INLINE void flush(Shared& s, const Inputs& in) {
  const Job& job = *in.job;
  const u32 queued = min(s.queued, QUEUE);
  u32 rows[2][FLUSH_ITEMS];
  u64 difference[FLUSH_ITEMS];
  UNROLL for (int i = 0; i < FLUSH_ITEMS; i++) {
    const u32 slot = threadIdx.x + i * JOIN_THREADS;
    const uint2 pair = slot < queued ? s.queue[slot] : make_uint2(NO_ROW, NO_ROW);
    rows[BUILD][i] = pair.x, rows[PROBE][i] = pair.y;
  }
  if (EXACT) { // all loads before any comparison
    u64 other[FLUSH_ITEMS];
    load_values<u64>(reinterpret_cast<const u8*>(job.words[BUILD]), 8, rows[BUILD], difference);
    load_values<u64>(reinterpret_cast<const u8*>(job.words[PROBE]), 8, rows[PROBE], other);
    UNROLL for (int i = 0; i < FLUSH_ITEMS; i++) difference[i] = rows[BUILD][i] == NO_ROW ? 1 : difference[i] ^ other[i];
  } else {
    UNROLL for (int i = 0; i < FLUSH_ITEMS; i++) {
      difference[i] = rows[BUILD][i] == NO_ROW || !same_key<false>(in, rows[BUILD][i], rows[PROBE][i]);
    }
  }
  UNROLL for (int i = 0; i < FLUSH_ITEMS; i++) {
    if (difference[i]) rows[BUILD][i] = rows[PROBE][i] = NO_ROW;
  }
  const Claim<FLUSH_ITEMS> room = claim(rows[BUILD], in.pairs, job.capacity);
  if (threadIdx.x == 0) s.queued = 0;
  if (room.granted) {
    UNROLL for (u32 role = BUILD; role <= PROBE; role++) {
      gather(in.lanes + role * job.lanes[BUILD], job.lanes[role], rows[role], room);
      u8* matched = job.matched[role];
      UNROLL for (int i = 0; i < FLUSH_ITEMS; i++) {
        if (matched && rows[role][i] != NO_ROW) store<u8>(matched + rows[role][i], 1);
      }
    }
  }
  __syncthreads();
}

// flag_matches marks the probe rows that match, and stops at each one's first.
template <bool EXACT>
INLINE void flag_matches(Shared& s, const Inputs& in, u32 (&tags)[JOIN_ITEMS], const u32 (&rows)[JOIN_ITEMS]) {
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    for (u32 at = tags[i] & PLACE_MASK; at;) {
      const uint2 node = s.nodes[at];
      at = node.x & PLACE_MASK;
      if ((node.x ^ tags[i]) <= PLACE_MASK && same_key<EXACT>(in, node.y, rows[i])) {
        store<u8>(in.job->matched[PROBE] + rows[i], 1);
        at = 0;
      }
    }
  }
  __syncthreads();
}

// queue_matches follows each chain from the node in the tag's low bits, and
// gives true if it had to stop, there, because the queue was full.
INLINE bool queue_matches(Shared& s, u32 (&tags)[JOIN_ITEMS], const u32 (&rows)[JOIN_ITEMS]) {
  bool full = false;
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    while (!full && tags[i] & PLACE_MASK) {
      const uint2 node = s.nodes[tags[i] & PLACE_MASK];
      if ((node.x ^ tags[i]) <= PLACE_MASK) {
        const u32 slot = atomicAdd(&s.queued, 1);
        full = slot >= QUEUE;
        if (!full) s.queue[slot] = make_uint2(node.y, rows[i]);
      }
      if (!full) tags[i] = (tags[i] & ~PLACE_MASK) | (node.x & PLACE_MASK);
    }
  }
  return full;
}

// join_runs joins the listed runs. It ends with the block synchronised.
template <bool EXACT>
INLINE void join_runs(Shared& s, const Inputs& in) {
  const u32 build_total = s.runs[BUILD].total, probe_total = s.runs[PROBE].total;
#pragma unroll 1
  for (u32 build = 0; build < build_total && probe_total; build += CHUNK) {
    build_table(s, in, build);
#pragma unroll 1
    for (u32 probe = 0; probe < probe_total; probe += CHUNK) {
      u32 tags[JOIN_ITEMS], rows[JOIN_ITEMS];
      load_chunk(s.runs[PROBE], in.entries, probe, tags, rows);
      __syncthreads();
      UNROLL for (int i = 0; i < JOIN_ITEMS; i++) tags[i] = rows[i] == NO_ROW ? 0 : tags[i] | head_of(s, tags[i]);
      if (in.job->flags_only) {
        flag_matches<EXACT>(s, in, tags, rows);
        continue;
      }
      bool more;
      do {
        more = __syncthreads_or(queue_matches(s, tags, rows));
        flush<EXACT>(s, in);
      } while (more);
    }
  }
  __syncthreads();
}
