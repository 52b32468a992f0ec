// Copying a string for each lane of a warp, from src+start to bytes [begin, end) of dst, which
// follow each other from lane to lane. If each lane wrote its own string there it would write
// parts of sectors, which costs several times as much as whole ones.
#pragma once
#include "bytes.cuh"

constexpr int MOVE_THREADS = 256;
constexpr u32 STAGE_BYTES = 2560; // for each warp

// stage_string adds n bytes, at least one, to a zeroed stage from byte at on. It reads only
// aligned words that hold some of them.
INLINE void stage_string(u32* stage, u32 at, const u8* bytes, u32 n) {
  // Source and stage are both taken from the start of the stage's word.
  const u32 before = at % 4, skew = u32(reinterpret_cast<u64>(bytes - before)) % 4, end = before + n;
  const u32* in = reinterpret_cast<const u32*>(bytes - before - skew);
  u32 low = skew + before < 4 ? __ldg(in) : 0, mask = ~0u << 8 * before;
#pragma unroll 4
  for (u32 word = 0; 4 * word < end; word++) {
    const u32 high = 4 * word + 4 < skew + end ? __ldg(in + word + 1) : 0;
    if (const u32 left = end - 4 * word; left < 4) mask &= ~(~0u << 8 * left);
    atomicOr(stage + at / 4 + word, u32((u64(high) << 32 | low) >> 8 * skew) & mask);
    low = high, mask = ~0u;
  }
}

// copy_short_strings lines the strings up in shared memory, as they will lie from the aligned
// address out on, and writes bytes [first, last) of that. at is this lane's place there.
INLINE void copy_short_strings(const u8* bytes, u32 n, u32 at, u8* out, u32 first, u32 last) {
  __shared__ uint4 stages[MOVE_THREADS / 32][STAGE_BYTES / 16];
  uint4* stage = stages[threadIdx.x / 32];
  const u32 lane = threadIdx.x % 32;
#pragma unroll 1
  for (u32 i = lane; 16 * i < last; i += 32) stage[i] = {};
  __syncwarp();
  if (n) stage_string(reinterpret_cast<u32*>(stage), at, bytes, n);
  __syncwarp();
  const u32 whole_from = (first + 15) / 16, whole_to = last / 16;
#pragma unroll 1
  for (u32 i = whole_from + lane; i < whole_to; i += 32) reinterpret_cast<uint4*>(out)[i] = stage[i];
  // Half of the lanes take the bytes before those, and half the bytes after.
  const u32 byte = lane < 16 ? lane : 16 * max(whole_from, whole_to) + lane - 16;
  if (first <= byte && byte < last && (lane >= 16 || whole_from)) out[byte] = reinterpret_cast<u8*>(stage)[byte];
  __syncwarp();
}

// copy_long_strings has each thread make aligned words of the warp's strings, so that all are
// busy however long one of them is.
__device__ __noinline__ void copy_long_strings(const u8* src, u64 start, u8* dst, u64 begin, u64 end) {
  __shared__ u64 all_ends[MOVE_THREADS], all_shifts[MOVE_THREADS];
  const u32 lane = threadIdx.x % 32;
  u64 *ends = all_ends + threadIdx.x - lane, *shifts = all_shifts + threadIdx.x - lane;
  const u64 base = reinterpret_cast<u64>(dst); // positions below are addresses
  ends[lane] = base + end;
  shifts[lane] = start - (base + begin);
  const u64 from = base + __shfl_sync(ALL_LANES, begin, 0);
  __syncwarp();
  const u64 to = ends[31];
  for (u64 word = (from & ~7ull) + 8 * lane; word < to; word += 8 * 32) {
    const u64 low = max(word, from), high = min(word + 8, to);
    u32 string = 0;
    UNROLL for (u32 half = 16; half; half /= 2) string += ends[string + half - 1] <= low ? half : 0;
    u64 value = 0;
    for (u64 at = low; at < high; string++) {
      const u32 n = u32(min(ends[string], high) - at);
      if (n) value |= load_bytes(src + (shifts[string] + at), n) << 8 * u32(at - word);
      at += n;
    }
    if (high - low == 8) {
      *reinterpret_cast<u64*>(dst + (word - base)) = value;
    } else { // the word is shared with other warps' strings
#pragma unroll 1
      for (u64 at = low; at < high; at++) dst[at - base] = u8(value >> 8 * u32(at - word));
    }
  }
  __syncwarp();
}

INLINE void copy_strings(const u8* src, u64 start, u8* dst, u64 begin, u64 end) {
  const u64 from = __shfl_sync(ALL_LANES, begin, 0), bytes = __shfl_sync(ALL_LANES, end, 31) - from;
  const u32 first = u32(reinterpret_cast<u64>(dst + from)) % 16;
  if (first + bytes > STAGE_BYTES) return copy_long_strings(src, start, dst, begin, end);
  copy_short_strings(src + start, u32(end - begin), first + u32(begin - from), dst + from - first, first,
                     first + u32(bytes));
}
