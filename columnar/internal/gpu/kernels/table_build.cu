// Filling the unpartitioned join's table, and sampling it. A thread takes a row.
#include "table.cuh"

// insert_rows writes each row's node, and gives the first row of each key to arrive a slot.
// Slots fill from the start of a bucket and never change, so that all rows of a key meet
// the same slots in the same order, and exactly one of them wins.
extern "C" __global__ void insert_rows(TABLE_PARAMETERS) {
  const Table t = TABLE;
  if (thread_in_grid() >= build_rows) return;
  const u32 row = u32(thread_in_grid());
  const u64 word = __ldg(build_words + row), hash = mix(word);
  u64 value[1] = {};
  if (t.build.first.width) load_move(t.build.first, {row}, value);
  nodes[row] = {word, *value};
  if (build_valid && !bit_at(build_valid, row)) return;

  for (u64 at = u64(t.bucket_of(hash)) * BUCKET_SLOTS;; at = t.after(at)) {
    // Reading first keeps the rows of a frequent key from queueing for the atomic. A stale
    // value is an empty slot, which the atomic puts right.
    u32 slot = slots[at];
    if (!slot && !(slot = atomicCAS(slots + at, 0, t.tag_of(hash) | (row + 1)))) return;
    const u32 leader = t.row_in(slot); // whose node may not be written yet
    if (t.has_tag(slot, t.tag_of(hash)) && t.holds<false>(leader, __ldg(build_words + leader), t.build, row, word)) {
      if (!counters->repeated) counters->repeated = 1;
      return;
    }
  }
}

// sample_pairs counts the hits and the pairs of n probe rows.
extern "C" __global__ void sample_pairs(TABLE_PARAMETERS, u32 n) {
  const Table t = TABLE;
  const u64 i = thread_in_grid();
  u64 word, pairs = 0, total;
  if (const u32 row = sample_row(i, n, probe_rows); i < n && t.probe_word<false>(row, word)) {
    const u32 leader = t.find<false>(t.probe, row, word);
    pairs = leader == NO_ROW ? 0 : lists ? lists[leader].rows : 1;
  }
  block_exclusive_scan(pairs, total);
  if (threadIdx.x == 0) atomicAdd(&counters->pairs, total);
  const u64 hits = __popc(__ballot_sync(ALL_LANES, pairs != 0));
  if (threadIdx.x % 32 == 0) atomicAdd(&counters->hits, hits);
}
