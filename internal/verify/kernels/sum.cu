// The check's kernels. They hash rows as hash.go does and place them as
// keyword.go does; tests hold the two to the same sums.

using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;

enum Width : long long { AllNull = 0, Bit = -1, Variable = -2, ByValue = -3 };

constexpr u64 null_word = 0x452821e638d01377;
constexpr u64 broken_word = 0xbe5466cf34e90c6c;
constexpr u64 left_seed = 0x243f6a8885a308d3;
constexpr u64 right_seed = 0x13198a2e03707344;

// Sum is sum in verdict.go.
struct Sum {
  u64 rows, hash;
};

// Column is deviceColumn in kernels.go.
struct Column {
  long long width;
  const u8* validity;  // null when no value is
  const u64* offsets;
  const u8* values;
  u64 value_bytes;
  u64 null_is_free;  // not 0 for a key in which a null lets the row be on any rank
};

__device__ inline u64 mix(u64 state, u64 word) {
  u64 x = state ^ word;
  x = (x ^ x >> 33) * 0x62a9d9ed799705f5;
  x = (x ^ x >> 28) * 0xcb24d0a5c88c35b3;
  return x ^ x >> 32;
}

// word_at reads the bytes of data from at on, a multiple of 8, padded with zeros to a word.
// It loads the one or two aligned words that hold them.
__device__ inline u64 word_at(const u8* data, u64 at, u64 length) {
  if (at >= length) return 0;
  u32 before = reinterpret_cast<u64>(data) % 8, wanted = length - at < 8 ? length - at : 8;
  const u64* words = reinterpret_cast<const u64*>(data + at - before);
  u64 word = words[0] >> 8 * before;
  if (before + wanted > 8) word |= words[1] << 8 * (8 - before);
  return word & ~0ull >> 8 * (8 - wanted);
}

// mix_bytes reads a few words before it mixes any, so that their loads overlap.
__device__ inline u64 mix_bytes(u64 state, const u8* data, u64 length) {
  constexpr int ahead = 4;
#pragma unroll 1
  for (u64 at = 0; at < length; at += 8 * ahead) {
    u64 words[ahead];
    for (int i = 0; i < ahead; i++) words[i] = word_at(data, at + 8 * i, length);
    for (int i = 0; i < ahead && at + 8 * i < length; i++) state = mix(state, words[i]);
  }
  return state;
}

__device__ inline u64 canonical_float(u64 word) {
  constexpr u64 infinity = 0x7ffull << 52;
  u64 magnitude = word << 1 >> 1;
  return magnitude == 0 ? 0 : magnitude > infinity ? infinity + 1 : word;
}

__device__ inline u64 bit(const u8* bitmap, u64 row) { return bitmap[row / 8] >> row % 8 & 1; }

template <typename T>
__device__ inline u64 load(const Column& c, u64 row) {
  return reinterpret_cast<const T*>(c.values)[row];
}

__device__ inline bool is_null(const Column& c, u64 row) {
  return c.width == AllNull || (c.validity && !bit(c.validity, row));
}

__device__ inline u64 mix_value(u64 state, const Column& c, u64 row, bool null) {
  if (c.width == Variable) {
    u64 start = c.offsets[row], end = c.offsets[row + 1];
    if (start > end || end > c.value_bytes) return mix(state, broken_word);
    if (!null) return mix_bytes(mix(state, end - start), c.values + start, end - start);
  }
  if (null) return mix(state, null_word);
  switch (c.width) {
    case 8: return mix(state, load<u64>(c, row));
    case 4: return mix(state, load<unsigned>(c, row));
    case 2: return mix(state, load<unsigned short>(c, row));
    case 1: return mix(state, load<u8>(c, row));
    case ByValue: return mix(state, canonical_float(load<u64>(c, row)));
    case Bit: return mix(state, bit(c.values, row));
    default: return mix_bytes(state, c.values + row * c.width, c.width);
  }
}

// factor returns the hash of some columns of a row. It sets free if the row may be on any rank.
__device__ inline u64 factor(u64 state, const Column* __restrict__ columns, u64 count, u64 row, bool& free) {
  for (u64 i = 0; i < count; i++) {
    bool null = is_null(columns[i], row);
    if (null && columns[i].null_is_free) free = true;
    state = mix_value(state, columns[i], row, null);
  }
  return state | 1;
}

__device__ inline u64 first_row() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ inline u64 grid_threads() { return u64(gridDim.x) * blockDim.x; }

// warp_add adds the values of a whole warp to *total.
__device__ inline void warp_add(u64* total, u64 value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_down_sync(0xffffffff, value, lanes);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(total, value);
}

// sum_rows adds to sums[0].hash, for each row, the product of the hashes of the
// first left_count columns and of the right_count that follow. It adds the free
// rows to sums[1] as well. Blocks hold whole warps.
extern "C" __global__ void sum_rows(Sum* sums, const Column* __restrict__ columns, u64 rows, u64 left_count,
                                    u64 right_count) {
  u64 all = 0;
  Sum apart = {0, 0};
  for (u64 row = first_row(); row < rows; row += grid_threads()) {
    bool free = false;
    u64 hash = factor(left_seed, columns, left_count, row, free);
    hash *= factor(right_seed, columns + left_count, right_count, row, free);
    all += hash;
    if (free) apart = {apart.rows + 1, apart.hash + hash};
  }
  warp_add(&sums[0].hash, all);
  warp_add(&sums[1].rows, apart.rows);
  warp_add(&sums[1].hash, apart.hash);
}

constexpr u64 golden = 0x9e3779b97f4a7c15;
constexpr int max_ranks = 2048;

__device__ inline u64 scramble(u64 x) {
  for (int i = 0; i < 2; i++) x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

// key_word is keyWords for a single key, of 64-bit words or of strings.
__device__ inline u64 key_word(const Column& key, u64 row) {
  if (is_null(key, row)) return scramble(golden);
  if (key.width != Variable) return load<u64>(key, row);
  u64 start = key.offsets[row], length = key.offsets[row + 1] - start;
  u64 word = length * golden;
  for (u64 at = 0; at <= length; at += 8) word = scramble(word ^ word_at(key.values + start, at, length));
  return word;
}

// sum_by_rank adds each whole row that is not free to the sum of its key's rank.
//
// With few ranks, all threads add to the same few sums. So a block collects its
// own in shared memory, and in halves, since only 32-bit atomic adds are native
// there. Exactly one add sees each wrap of a low half, and carries it.
extern "C" __global__ void sum_by_rank(Sum* sums, const Column* __restrict__ columns, u64 rows, u64 count, u64 key,
                                       u64 ranks) {
  __shared__ u32 counts[max_ranks], lows[max_ranks], highs[max_ranks];
  for (u32 rank = threadIdx.x; rank < ranks; rank += blockDim.x) counts[rank] = lows[rank] = highs[rank] = 0;
  __syncthreads();
  for (u64 row = first_row(); row < rows; row += grid_threads()) {
    bool free = false;
    u64 hash = factor(left_seed, columns, count, row, free) * (right_seed | 1);
    if (free) continue;
    u32 rank = (scramble(key_word(columns[key], row)) >> 32) * ranks >> 32;
    u32 low = u32(hash), before = atomicAdd(&lows[rank], low);
    atomicAdd(&highs[rank], u32(hash >> 32) + (before + low < before));
    atomicAdd(&counts[rank], 1);
  }
  __syncthreads();
  for (u32 rank = threadIdx.x; rank < ranks; rank += blockDim.x) {
    if (counts[rank] == 0) continue;
    atomicAdd(&sums[rank].rows, u64(counts[rank]));
    atomicAdd(&sums[rank].hash, u64(highs[rank]) << 32 | lows[rank]);
  }
}
