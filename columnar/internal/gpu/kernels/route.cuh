// Finding each row's bucket.
#pragma once
#include "common.cuh"

// load_words reads N rows' words, STEP apart from first on, up to end.
template <int N, int STEP>
INLINE void load_words(const u64* words, u32 first, u32 end, u64 (&out)[N]) {
  UNROLL for (int i = 0; i < N; i++) {
    if (first + i * STEP < end) out[i] = __ldg(words + first + i * STEP);
  }
}

// bucket_of is the rule of backend.Routed.
INLINE u32 bucket_of(u64 word, const u8* valid, u32 row, u64 seed, u32 buckets) {
  if (valid && !bit_at(valid, row)) word = row;
  return __umulhi(u32(mix(word + seed) >> 32), buckets);
}
