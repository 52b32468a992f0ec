// Reading strings, which start anywhere, in aligned words.
#pragma once
#include "common.cuh"

// load_bytes gives the n bytes at p, for n from 1 to 8, in a word's low end. It
// reads only aligned words that hold some of them.
INLINE u64 load_bytes(const u8* p, u32 n) {
  const u32 skew = u32(reinterpret_cast<u64>(p)) & 7;
  const u64* aligned = reinterpret_cast<const u64*>(p - skew);
  u64 word = __ldg(aligned) >> 8 * skew;
  if (skew + n > 8) word |= __ldg(aligned + 1) << (64 - 8 * skew);
  return word & ~0ull >> (64 - 8 * n);
}
