// The hash table of the unpartitioned join, which unpartitioned.go explains and draws.
#pragma once
#include "sides.cuh"

constexpr u32 BUCKET_SLOTS = 4; // as many as one load reads

// A Node is what a probe needs of a build row: its word, and the value of its first move.
struct alignas(16) Node {
  u64 word, value;
};

INLINE Node load_node(const Node* node) {
  const ulonglong2 both = __ldg(reinterpret_cast<const ulonglong2*>(node));
  return {both.x, both.y};
}

// A List is the build rows of one key, in Table::members.
struct List {
  u32 start, rows;
};

// Counters mirrors tableCounters in unpartitioned.go.
struct Counters {
  u64 pairs, hits, heavy;
  u64 repeated; // not 0 if a key has several rows
  u64 listed, padding; // the slots that follow are read 16 bytes at a time
};

// A Table is given to every kernel, with both sides. It mirrors tableParams in unpartitioned.go.
struct Table {
  Side build, probe;
  const u8 *build_valid, *probe_valid;
  u32 build_rows, probe_rows;
  u32 keys, narrow, nulls_equal, exact;
  u32* slots;
  u32 buckets, row_mask;
  Node* nodes;
  List* lists; // by leader; null unless keys repeat
  u32* members;
  Counters* counters;
  u64 capacity;

  // The hash's highest bits are the same for all keys on a rank, so neither of these uses them.
  INLINE u32 bucket_of(u64 hash) const { return __umulhi(u32(hash), buckets); }
  INLINE u32 tag_of(u64 hash) const { return u32(hash >> 21) & ~row_mask; }

  INLINE bool has_tag(u32 slot, u32 tag) const { return (slot ^ tag) <= row_mask; }
  // row_in gives NO_ROW for an empty slot.
  INLINE u32 row_in(u32 slot) const { return (slot & row_mask) - 1; }
  INLINE u64 after(u64 at) const { return at + 1 == u64(buckets) * BUCKET_SLOTS ? 0 : at + 1; }

  // holds reports whether a build row, which has the given word, has the key of a row of side.
  template <bool EXACT>
  INLINE bool holds(u32 leader, u64 leader_word, const Side& side, u32 row, u64 word) const {
    return leader_word == word && (EXACT || exact || same_keys(build.keys, leader, side.keys, row, keys));
  }

  // find gives the leader of the key of a row of side, or NO_ROW. It starts skipped slots
  // into the key's bucket. EXACT promises what exact says, and so saves registers.
  template <bool EXACT>
  INLINE u32 find(const Side& side, u32 row, u64 word, u32 skipped = 0) const {
    const u64 hash = mix(word);
    for (u64 at = u64(bucket_of(hash)) * BUCKET_SLOTS + skipped - 1;;) {
      const u32 slot = __ldg(slots + (at = after(at))), leader = row_in(slot);
      if (!slot) return NO_ROW;
      if (has_tag(slot, tag_of(hash)) && holds<EXACT>(leader, load_node(nodes + leader).word, side, row, word)) {
        return leader;
      }
    }
  }

  // probe_word gives a probe row's word, and whether the row can match. OWN promises that
  // the key is its own word.
  template <bool OWN>
  INLINE bool probe_word(u32 row, u64& word) const {
    if (OWN || probe.words) {
      word = __ldcs(probe.words + row);
      return !probe_valid || bit_at(probe_valid, row);
    }
    bool has_null;
    word = word_of(probe.keys, keys, narrow, row, has_null);
    return nulls_equal || !has_null;
  }
};

#define TABLE_PARAMETERS                                                                                        \
  SIDE_PARAMETERS(build_), SIDE_PARAMETERS(probe_), const u8 *build_valid, const u8 *probe_valid,               \
      u32 build_rows, u32 probe_rows, u32 keys, u32 narrow, u32 nulls_equal, u32 exact, u32 *slots, u32 buckets, \
      u32 row_mask, Node *nodes, List *lists, u32 *members, Counters *counters, u64 capacity
#define TABLE                                                                                                  \
  {SIDE(build_), SIDE(probe_), build_valid, probe_valid, build_rows, probe_rows, keys, narrow, nulls_equal, exact, \
   slots, buckets, row_mask, nodes, lists, members, counters, capacity}

constexpr int PROBE_THREADS = 256, PROBE_ITEMS = 2;
constexpr u32 PROBE_TILE = PROBE_THREADS * PROBE_ITEMS;

// probe_row gives the row of a thread's item in a tile. A warp takes consecutive rows, so
// that its pairs are output in their order.
INLINE u32 probe_row(u32 tile, u32 thread, u32 item) {
  return tile * PROBE_TILE + (thread / 32 * PROBE_ITEMS + item) * 32 + thread % 32;
}

// look_up finds the leader, or NO_ROW, and its node for each of this thread's rows of a tile.
// Each step is taken for all items before the next, so that their loads overlap. Nearly every
// row is settled by its bucket's first slot with the right tag, or by a bucket that has room.
template <bool PLAIN>
INLINE void look_up(const Table& t, u32 tile, u32 (&leaders)[PROBE_ITEMS], Node (&nodes)[PROBE_ITEMS]) {
  u64 words[PROBE_ITEMS];
  bool live[PROBE_ITEMS];
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    const u32 row = probe_row(tile, threadIdx.x, i);
    live[i] = t.probe_word<PLAIN>(min(row, t.probe_rows - 1), words[i]) && row < t.probe_rows;
  }
  uint4 buckets[PROBE_ITEMS];
  u32 tags[PROBE_ITEMS];
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    const u64 hash = mix(words[i]);
    tags[i] = t.tag_of(hash);
    buckets[i] = live[i] ? __ldg(reinterpret_cast<const uint4*>(t.slots) + t.bucket_of(hash)) : uint4{};
  }
  bool full[PROBE_ITEMS];
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    const uint4 b = buckets[i];
    const auto tagged = [&](u32 slot, u32 otherwise) { return t.has_tag(slot, tags[i]) ? slot : otherwise; };
    leaders[i] = t.row_in(tagged(b.x, tagged(b.y, tagged(b.z, tagged(b.w, 0)))));
    full[i] = b.w;
    if (leaders[i] != NO_ROW) nodes[i] = load_node(t.nodes + leaders[i]);
  }
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    const u32 row = probe_row(tile, threadIdx.x, i);
    const bool found = leaders[i] != NO_ROW;
    if (found ? t.holds<PLAIN>(leaders[i], nodes[i].word, t.probe, row, words[i]) : !full[i]) continue;
    leaders[i] = t.find<PLAIN>(t.probe, row, words[i], found ? 0 : BUCKET_SLOTS);
    if (leaders[i] != NO_ROW) nodes[i] = load_node(t.nodes + leaders[i]);
  }
}

// mark flags the rows that are not NO_ROW. Many probe rows flag one build row, and reads of
// one address overlap where writes do not.
template <int N>
INLINE void mark(u8* matched, const u32 (&rows)[N]) {
  UNROLL for (int i = 0; i < N; i++) {
    if (matched && rows[i] != NO_ROW && !matched[rows[i]]) matched[rows[i]] = 1;
  }
}
