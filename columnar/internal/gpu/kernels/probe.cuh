// The unpartitioned join's probe, where no key of the build side repeats. With no moves
// it only sets flags, and then serves any build side.
//
// The including file sets PLAIN_KEYS: whether the probe key is its own word, and equal words
// mean equal keys.
#pragma once
#include "table.cuh"

// More resident blocks would spill registers, and the spills push the table out of L2.
extern "C" __global__ void __launch_bounds__(PROBE_THREADS, PLAIN_KEYS ? 6 : 4) probe_unique(TABLE_PARAMETERS) {
  const Table t = TABLE;
  u32 leaders[PROBE_ITEMS], rows[PROBE_ITEMS];
  Node found[PROBE_ITEMS];
  look_up<PLAIN_KEYS>(t, blockIdx.x, leaders, found);
  u64 words[PROBE_ITEMS], build_values[PROBE_ITEMS], probe_values[PROBE_ITEMS];
  UNROLL for (int i = 0; i < PROBE_ITEMS; i++) {
    rows[i] = leaders[i] == NO_ROW ? NO_ROW : probe_row(blockIdx.x, threadIdx.x, i);
    words[i] = found[i].word, build_values[i] = found[i].value;
  }
  // This read is under way while the block waits for its room.
  if (t.probe.first.width) load_move(t.probe.first, rows, probe_values);
  const Reservation<PROBE_ITEMS> room = reserve(rows, &counters->pairs, capacity);
  if (!room.granted) return;

  const auto write = [&](const Side& side, const u32(&from)[PROBE_ITEMS], const u64(&values)[PROBE_ITEMS]) {
    const Move key = {nullptr, reinterpret_cast<u8*>(side.words_out), nullptr, 8, VALUE, 8};
    if (key.dst) store_move(key, rows, words, room);
    if (side.first.width) store_move(side.first, rows, values, room);
    mark(side.matched, from);
  };
  write(t.build, leaders, build_values);
  write(t.probe, rows, probe_values);
  gather(t.build.others, t.build.other_count, leaders, room);
  gather(t.probe.others, t.probe.other_count, rows, room);
}
