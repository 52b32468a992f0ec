// The join of one group of one partition, by one block. The essay in
// partitioned.go explains the whole join and draws its buffers.
//
// The group's build entries go into a chained table in shared memory. Probe
// entries whose hash bits match queue up as candidates; the whole block then
// compares their real keys and gathers the output's columns. The queue keeps
// all threads busy however few rows match, or however many match one key.
//
// The including file sets EXACT_WORDS: whether equal words mean equal keys.
#pragma once
#include "runs.cuh"

constexpr int JOIN_BLOCKS = EXACT_WORDS ? 6 : 4;
// With any more shared memory, six blocks on an H100 would leave too little of it to L1.
constexpr u32 HEADS = 2 * CHUNK, QUEUE = CHUNK * 7 / 8;

// Shared is a block's hash table and queue. Node n is entry n-1 of the build
// chunk; node 0 ends a chain.
//
//   heads[hash bits % HEADS] = node
//   links[node]              = | 19 hash bits | next node: 13 bits |
//   locators[node]           = | run: 8 bits | offset in the tile: 13 bits |
//   queue[slot]              = | build node - 1 | probe row's locator: 21 bits |
struct Shared {
  alignas(16) u32 heads[HEADS];
  u32 links[CHUNK + 1]; // a node's hash bits, above the next node
  u32 locators[CHUNK + 1];
  u32 queue[QUEUE]; // a node less 1, above a probe row's locator
  u32 queued; // pushes since the queue was emptied; above QUEUE if some failed
  Runs runs[2];
};
static_assert(CHUNK <= 1 << (32 - LOCATOR_BITS), "a node must fit beside a locator");

INLINE void clear_table(Shared& s) {
  UNROLL for (u32 i = 0; i < HEADS / 4 / JOIN_THREADS; i++) {
    reinterpret_cast<uint4*>(s.heads)[threadIdx.x + i * JOIN_THREADS] = {};
  }
  if (threadIdx.x == 0) s.queued = 0;
}

// list_both clears the table, and lists the runs of count tiles from first on,
// on each side: x is the build side and y the probe side. A warp takes each.
INLINE void list_both(Shared& s, const Inputs& in, uint2 first, uint2 count, u32 group) {
  const u32 warp = threadIdx.x / 32;
  clear_table(s);
  if (warp < 2) {
    list_runs(s.runs[warp], in, warp == BUILD ? first.x : first.y, warp == BUILD ? count.x : count.y, group);
  }
  __syncthreads();
}

INLINE u32& head_of(Shared& s, u32 entry) { return s.heads[(entry >> OFFSET_BITS) % HEADS]; }

// same_bits compares the hash bits, which a link and an entry hold in the same place.
INLINE bool same_bits(u32 link, u32 entry) { return (link ^ entry) <= OFFSET_MASK; }

// insert pushes each entry on the front of its chain. A head is exchanged before
// its node's link is written, so the block must synchronise before it probes.
INLINE void insert(Shared& s, const Chunk& c) {
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    const u32 node = c.first + 32 * i + 1;
    if (i < c.count) {
      s.links[node] = (c.entries[i] & ~OFFSET_MASK) | atomicExch(&head_of(s, c.entries[i]), node);
      s.locators[node] = c.locator(i);
    }
  }
}

template <bool EXACT>
INLINE bool same_key(const Inputs& in, u32 build_row, u32 probe_row) {
  const Side &build = in.sides[BUILD], &probe = in.sides[PROBE];
  if (EXACT) return __ldg(build.words + build_row) == __ldg(probe.words + probe_row);
  return compare_keys(build.keys, build.origin(build_row), probe.keys, probe.origin(probe_row), in.keys);
}

// output writes the queued candidates, from slot first on, whose keys are equal.
// A thread takes one: more would cost the registers that keep blocks resident.
// A thread with no pair keeps NO_ROW and goes on, since reserve needs them all.
template <bool EXACT>
INLINE void output(Shared& s, const Inputs& in, u32 first, u32 queued) {
  u32 rows[2][1] = {{NO_ROW}, {NO_ROW}};
  if (const u32 slot = first + threadIdx.x; slot < queued) {
    const u32 pair = s.queue[slot];
    *rows[BUILD] = row_at(s.runs[BUILD], s.locators[(pair >> LOCATOR_BITS) + 1]);
    *rows[PROBE] = row_at(s.runs[PROBE], pair);
  }
  // Nearly every candidate is a match, so with exact words each side's first move
  // is read along with the word, before the two words are compared.
  u64 words[2][1], values[2][1];
  UNROLL for (u32 role = BUILD; EXACT && role <= PROBE; role++) {
    const Side& side = in.sides[role];
    load_values<u64>(reinterpret_cast<const u8*>(side.words), 8, rows[role], words[role]);
    if (side.first.width) load_move(side.first, rows[role], values[role]);
  }
  if (*rows[BUILD] != NO_ROW &&
      !(EXACT ? *words[BUILD] == *words[PROBE] : same_key<false>(in, *rows[BUILD], *rows[PROBE]))) {
    *rows[BUILD] = *rows[PROBE] = NO_ROW;
  }
  UNROLL for (u32 role = BUILD; !EXACT && role <= PROBE; role++) {
    if (in.sides[role].first.width) load_move(in.sides[role].first, rows[role], values[role]);
  }
  const Reservation<1> room = reserve(rows[BUILD], in.pairs, in.capacity);
  if (!room.granted) return;
  UNROLL for (u32 role = BUILD; role <= PROBE; role++) {
    const Side& side = in.sides[role];
    if (side.first.width) store_move(side.first, rows[role], values[role], room);
    if (*rows[role] == NO_ROW) continue;
    if (EXACT && side.words_out) __stcs(side.words_out + room.base + *room.at, *words[BUILD]);
    if (side.matched) side.matched[side.origin(*rows[role])] = 1;
  }
  UNROLL for (u32 role = BUILD; role <= PROBE; role++) {
    gather(in.sides[role].others, in.sides[role].other_count, rows[role], room);
  }
}

// flag_matches marks the probe rows that match, and stops at each one's first.
template <bool EXACT>
INLINE void flag_matches(Shared& s, const Inputs& in, Chunk c) {
  // Item 0 is each in turn, so that the comparison's code is there only once.
#pragma unroll 1
  for (; c.count; c.drop_first()) {
    for (u32 at = head_of(s, *c.entries); at; at = s.links[at] & OFFSET_MASK) {
      if (!same_bits(s.links[at], *c.entries)) continue;
      const u32 row = row_at(s.runs[PROBE], c.locator(0));
      if (same_key<EXACT>(in, row_at(s.runs[BUILD], s.locators[at]), row)) {
        in.sides[PROBE].matched[in.sides[PROBE].origin(row)] = 1;
        break;
      }
    }
  }
}

INLINE u32 candidate(u32 node, u32 locator) { return (node - 1) << LOCATOR_BITS | locator; }

// walk_chains queues the matches of each item from its node on, all but one, which it leaves
// there: the last, or the one at which the queue was full. With unique keys it queues none.
// The items take their steps together, so that their reads overlap.
INLINE void walk_chains(Shared& s, const Chunk& c, u32 (&found)[JOIN_ITEMS]) {
  u32 at[JOIN_ITEMS], any = 0;
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) any |= at[i] = found[i], found[i] = 0;
  while (any) {
    u32 links[JOIN_ITEMS];
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) links[i] = at[i] ? s.links[at[i]] : 0;
    any = 0;
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
      bool matches = at[i] && same_bits(links[i], c.entries[i]);
      if (matches && found[i]) {
        const u32 slot = atomicAdd(&s.queued, 1);
        if (slot < QUEUE) s.queue[slot] = candidate(found[i], c.locator(i));
        else matches = false, links[i] = 0;
      }
      found[i] = matches ? at[i] : found[i];
      any |= at[i] = links[i] & OFFSET_MASK;
    }
  }
}

// queue_chains queues the matches of each item from its node on, and changes that to the
// node at which the queue was full, or 0. One addition serves the whole warp's last matches.
INLINE void queue_chains(Shared& s, const Chunk& c, u32 (&nodes)[JOIN_ITEMS]) {
  walk_chains(s, c, nodes);
  const u32 lane = threadIdx.x % 32;
  u32 slots[JOIN_ITEMS], count = 0;
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    const u32 found = __ballot_sync(ALL_LANES, nodes[i]);
    slots[i] = count + __popc(found & ((1u << lane) - 1));
    count += __popc(found);
  }
  const u32 first = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&s.queued, count) : 0, 0);
  UNROLL for (int i = 0; i < JOIN_ITEMS; i++) {
    if (nodes[i] && first + slots[i] < QUEUE) {
      s.queue[first + slots[i]] = candidate(nodes[i], c.locator(i));
      nodes[i] = 0;
    }
  }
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
    // left is where each item's chain goes on. Another round follows if any
    // thread of the block found the queue full.
    queue_chains(s, c, left);
    UNROLL for (int i = 0; i < JOIN_ITEMS; i++) any |= left[i];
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
//
// Usually each side is one chunk. Otherwise this is a block nested loop: every
// build chunk in turn fills the table, and all probe chunks are run past it.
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
