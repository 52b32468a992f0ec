// The check's kernel. It hashes rows as hash.go does; a test holds the two to
// the same sums.

using u8 = unsigned char;
using u64 = unsigned long long;

enum Width : long long { AllNull = 0, Bit = -1, Variable = -2, ByValue = -3 };

constexpr u64 null_word = 0x452821e638d01377;
constexpr u64 broken_word = 0xbe5466cf34e90c6c;
constexpr u64 left_seed = 0x243f6a8885a308d3;
constexpr u64 right_seed = 0x13198a2e03707344;

struct Column {
  long long width;
  const u8* validity;  // null when no value is
  const u64* offsets;
  const u8* values;
  u64 value_bytes;
};

__device__ inline u64 mix(u64 state, u64 word) {
  u64 x = state ^ word;
  x = (x ^ x >> 33) * 0x62a9d9ed799705f5;
  x = (x ^ x >> 28) * 0xcb24d0a5c88c35b3;
  return x ^ x >> 32;
}

__device__ inline u64 mix_bytes(u64 state, const u8* data, u64 length) {
  bool aligned = reinterpret_cast<u64>(data) % 8 == 0;
  for (u64 at = 0; at < length; at += 8) {
    u64 word = 0;
    if (aligned && at + 8 <= length) {
      word = *reinterpret_cast<const u64*>(data + at);
    } else {
      for (int i = 0; i < 8 && at + i < length; i++) word |= u64(data[at + i]) << 8 * i;
    }
    state = mix(state, word);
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

__device__ inline u64 mix_value(u64 state, const Column& c, u64 row) {
  bool null = c.width == AllNull || (c.validity && !bit(c.validity, row));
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

__device__ inline u64 factor(u64 state, const Column* __restrict__ columns, u64 count, u64 row) {
  for (u64 i = 0; i < count; i++) state = mix_value(state, columns[i], row);
  return state | 1;
}

// sum_rows adds to *total, for each row, the product of the hashes of the first
// left_count columns and of the right_count that follow. Blocks hold whole warps.
extern "C" __global__ void sum_rows(u64* total, const Column* __restrict__ columns, u64 left_count,
                                    u64 right_count, u64 rows) {
  u64 sum = 0;
  u64 start = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  for (u64 row = start; row < rows; row += u64(gridDim.x) * blockDim.x) {
    sum += factor(left_seed, columns, left_count, row) *
           factor(right_seed, columns + left_count, right_count, row);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xffffffff, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
