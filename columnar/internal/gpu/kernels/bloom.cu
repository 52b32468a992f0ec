// Blocked Bloom filters, as packed.Bloom describes them.
#include "common.cuh"

constexpr u32 BLOOM_THREADS = 256, BLOOM_ITEMS = 8, MAX_HASHES = 5;

INLINE u64 row_of(u32 item) { return (u64(blockIdx.x) * BLOOM_ITEMS + item) * BLOOM_THREADS + threadIdx.x; }

// load_hashes gives the hashes of a thread's keys, and a bit for each that exists and is valid.
// Each key is read once, so L2 is left to the filter.
INLINE u32 load_hashes(const u64* keys, const u8* valid, u64 rows, u64 (&hashes)[BLOOM_ITEMS]) {
  u32 live = 0;
  UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) {
    hashes[i] = __ldcs(keys + min(row_of(i), rows - 1));
    live |= u32(row_of(i) < rows) << i;
  }
  if (valid) {
    UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) live &= ~((bit_at(valid, u32(min(row_of(i), rows - 1))) ^ 1) << i);
  }
  UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) hashes[i] = mix(hashes[i]);
  return live;
}

INLINE u32 place_of(u64 hash, u32 words) { return __umulhi(u32(hash >> 32), words); }

INLINE u64 mask_of(u64 hash, u32 groups, u32 rotation) {
  u64 mask = 0;
  UNROLL for (u32 i = 0; i < MAX_HASHES; i++) mask |= u64(i < groups) << (((u32(hash) >> 6 * i) + rotation) & 63);
  return mask;
}

extern "C" __global__ void __launch_bounds__(BLOOM_THREADS)
bloom_insert(u64* filter, u32 words, u32 groups, u32 rotation, const u64* keys, const u8* valid, u64 rows) {
  // Atomic operations on one word take turns, so the block skips a hash that it has just inserted.
  // Each slot starts with one that belongs in another.
  __shared__ u64 recent[BLOOM_THREADS];
  recent[threadIdx.x] = threadIdx.x + 1;
  u64 hashes[BLOOM_ITEMS];
  const u32 live = load_hashes(keys, valid, rows, hashes);
  __syncthreads();
  UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) {
    if (live >> i & 1 && atomicExch(recent + hashes[i] % BLOOM_THREADS, hashes[i]) != hashes[i]) {
      atomicOr(filter + place_of(hashes[i], words), mask_of(hashes[i], groups, rotation));
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOOM_THREADS)
bloom_test(const u64* filter, u32 words, u32 groups, u32 rotation, const u64* keys, const u8* valid, u64 rows,
           u8* flags) {
  u64 hashes[BLOOM_ITEMS], found[BLOOM_ITEMS];
  const u32 live = load_hashes(keys, valid, rows, hashes);
  UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) {
    found[i] = live >> i & 1 ? __ldg(filter + place_of(hashes[i], words)) : 0;
  }
  UNROLL for (u32 i = 0; i < BLOOM_ITEMS; i++) {
    if (row_of(i) < rows) __stcs(flags + row_of(i), u8((mask_of(hashes[i], groups, rotation) & ~found[i]) == 0));
  }
}

// or_words has a thread for each word of dst.
extern "C" __global__ void or_words(u64* dst, u64 words, const u64* src, u32 arrays) {
  const u64 at = thread_in_grid();
  if (at >= words) return;
  u64 word = dst[at];
#pragma unroll 4
  for (u32 i = 0; i < arrays; i++) word |= __ldcs(src + i * words + at);
  dst[at] = word;
}
