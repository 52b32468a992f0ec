// The index that a join reads in place of a second radix pass.
//
// A partition is too large for a table in shared memory, and moving all its
// columns again would cost as much as the first pass. So each tile of a
// partition's rows is sorted by group, a further split of the hash, into
// entries of 4 bytes: 19 bits of the hash, and the row's offset in its tile. A
// group's entries are then one short run in each tile of the partition.
#pragma once
#include "common.cuh"

constexpr u32 OFFSET_BITS = 13, OFFSET_MASK = (1 << OFFSET_BITS) - 1, INDEX_TILE = 1 << OFFSET_BITS;
constexpr u32 MAX_GROUPS = 2048;

enum Role : u32 { BUILD, PROBE };

struct Tile {
  u64 entry; // its first
  u32 row;   // its first
  u16 rows, role;
};
static_assert(sizeof(Tile) == 16, "gpu.tileBytes");
