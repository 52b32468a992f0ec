// The generator's kernels. They repeat internal/datagen, which explains the rule;
// a test holds the two to the same rows.

using u32 = unsigned int;
using u64 = unsigned long long;

enum Kind : u64 { Dense, Sparse, String, Zipf, Duplicates };
enum Side : u64 { Left, Right };

constexpr u64 golden = 0x9e3779b97f4a7c15;

__device__ inline u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

__device__ inline u64 random(u64 seed, u64 n) { return scramble(seed + (n + 1) * golden); }

__device__ inline u64 feistel_round(u64 x, u64 seed, u64 number) {
  x = (x + seed + number * golden) * 0xd6e8feb86659fd93;
  return (x ^ x >> 32) * 0xd6e8feb86659fd93;
}

__device__ inline u64 digits(u64 x) {
  constexpr u64 ones = 0x0101010101010101;
  x = (x | x << 16) & 0x0000ffff0000ffff;
  x = (x | x << 8) & 0x00ff00ff00ff00ff;
  x = (x | x << 4) & 0x0f * ones;
  u64 letters = (x + 6 * ones) >> 4 & ones;
  return x + '0' * ones + letters * ('a' - '0' - 10);
}

struct Permutation {
  u64 size, low_bits, height;

  __device__ u64 forward(u64 x, u64 seed) const {
    u64 mask = (1ull << low_bits) - 1;
    u64 high = x >> low_bits, low = x & mask;
    do {
      for (u64 number = 0; number < 4; number += 2) {
        high += __umul64hi(feistel_round(low, seed, number), height);
        if (high >= height) high -= height;
        low ^= feistel_round(high, seed, number + 1) >> 32 & mask;
      }
      x = high << low_bits | low;
    } while (x >= size);
    return x;
  }
};

struct Band {
  u64 first_draw, first_key, keys, step;
};

// Rule is what rule.Words returns. The bands follow it in memory.
struct Rule {
  u64 kind, copies, draws;
  u64 rows[2], workers, drawn, null_below;
  Permutation shuffle, pick;
  u64 shuffle_seed, pick_seed;
  u64 null_seed[2], payload_seed[2];
  u64 band_count;

  __device__ u64 popularity(u64 draw) const {
    const Band* band = reinterpret_cast<const Band*>(this + 1);
    for (u64 n = band_count; n > 1; n -= n / 2) {
      if (draw >= band[n / 2].first_draw) band += n / 2;
    }
    u64 fraction = (draw - band->first_draw) * band->step + band->step / 2;
    return band->first_key + __umul64hi(fraction, band->keys);
  }

  __device__ u64 right_key(u64 rank, u64 slot) const {
    u64 draw = slot * workers + rank;
    u64 matches = (draws + workers - 1 - rank) / workers;
    if (draw >= draws) return workers * rows[Left] + rank * rows[Right] + slot - matches;
    if (kind == Zipf) return pick.forward(popularity(draw), pick_seed);
    if (drawn == 0) return pick.forward(draw % pick.size, pick_seed ^ scramble(draw / pick.size));
    u64 first = slot / drawn * rows[Left] + rank * pick.size;
    return first + pick.forward(slot % drawn, random(pick_seed, first));
  }
};

// generate_keys fills a key column. validity is null when no key is, and
// offsets is null except for strings. Blocks hold whole warps.
extern "C" __global__ void generate_keys(const Rule* __restrict__ rule, u64 side, u64 rank,
                                         u32* validity, u64* offsets, u64* values) {
  u64 rows = rule->rows[side], padded = (rows + 63) / 64 * 64;
  u64 start = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (offsets && start == 0) offsets[0] = 0;
  for (u64 row = start; row < padded; row += u64(gridDim.x) * blockDim.x) {
    bool valid = false;
    if (row < rows) {
      u64 slot = side == Left ? row : rule->shuffle.forward(row, random(rule->shuffle_seed, rank));
      u64 global = rank * rows + slot;
      u64 key = side == Left ? global / rule->copies : rule->right_key(rank, slot);
      valid = random(rule->null_seed[side], global) >> 11 >= rule->null_below;
      if (rule->kind == Sparse || rule->kind == String) key = scramble(key + golden);
      if (offsets) {
        offsets[row + 1] = 16 * (row + 1);
        values[2 * row] = digits(key & 0xffffffff);
        values[2 * row + 1] = digits(key >> 32);
      } else {
        values[row] = key;
      }
    }
    u32 bits = __ballot_sync(0xffffffff, valid);
    if (validity && row % 32 == 0) validity[row / 32] = bits;
  }
}

extern "C" __global__ void generate_payload(const Rule* __restrict__ rule, u64 side, u64 rank,
                                            u64 column, u64* values) {
  u64 rows = rule->rows[side], seed = random(rule->payload_seed[side], column);
  u64 start = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  for (u64 row = start; row < rows; row += u64(gridDim.x) * blockDim.x) {
    values[row] = column == 0 ? row : random(seed, rank * rows + row);
  }
}
