// Finding each row's bucket.
#pragma once
#include "common.cuh"

// bucket_of is the rule of backend.Routed.
INLINE u32 bucket_of(u64 word, const u8* valid, u32 row, u64 seed, u32 buckets) {
  if (valid && !bit_at(valid, row)) word = row;
  return __umulhi(u32(mix(word + seed) >> 32), buckets);
}
