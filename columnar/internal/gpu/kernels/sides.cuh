// The inputs of a join, as the kernels of both methods take them.
#pragma once
#include "keys.cuh"
#include "moves.cuh"

// A Side is the columns of one input. It mirrors sideParams in sides.go.
struct Side {
  const u64* words;
  u64* words_out; // may be null, as may matched
  u8* matched;
  const u32* origins; // unless null, each row's number in matched and keys
  const Key* keys;
  const Move* others;
  u32 other_count;
  Move first; // of width 0 if there is none

  INLINE u32 origin(u32 row) const { return origins ? __ldcg(origins + row) : row; }
};

// Parameters are read at no cost, which a structure in memory is not, and a
// binding passes at most 8 bytes in each. sideParams in sides.go keeps the same order.
#define SIDE_PARAMETERS(p)                                                          \
  const u64 *p##words, u64 *p##words_out, u8 *p##matched, const u32 *p##origins,    \
      const Key *p##keys, const Move *__restrict__ p##others, u32 p##other_count,   \
      const u8 *p##src, u8 *p##dst, u32 p##stride, u16 p##form, u16 p##width
#define SIDE(p)                                                                        \
  {p##words, p##words_out, p##matched, p##origins, p##keys, p##others, p##other_count, \
   {p##src, p##dst, nullptr, p##stride, p##form, p##width}}
