// Keys of every type, read so that equal values have equal bits. The host
// engine's keys.go gives the same results.
#pragma once
#include "bytes.cuh"

enum Class : u32 { SIGNED, UNSIGNED, BOOLEAN, FLOAT, WHOLE_FLOAT, BYTES };

constexpr u64 NULL_WORD = 0x9e3779b97f4a7c15ull;

// A Number is a 256-bit two's complement integer, low word first.
struct Number {
  u64 w[4];
  INLINE bool operator==(const Number& o) const {
    return w[0] == o.w[0] && w[1] == o.w[1] && w[2] == o.w[2] && w[3] == o.w[3];
  }
};

INLINE u64 sign_of(u64 word) { return u64(i64(word) >> 63); }

INLINE Number signed_number(u64 low) { return {{low, sign_of(low), sign_of(low), sign_of(low)}}; }

// float_bits has one zero and one NaN.
INLINE u64 float_bits(double f) { return f == 0 ? 0 : f != f ? 0x7ff8ull << 48 : u64(__double_as_longlong(f)); }

INLINE Number whole_float(double f) {
  if (f != trunc(f) || f < -0x1p63 || f >= 0x1p64) return {{float_bits(f), 1, 0, 0}};
  return f < 0 ? signed_number(u64(i64(f))) : Number{{u64(f), 0, 0, 0}};
}

struct Text {
  const u8* bytes;
  u32 length;
};

// Key is gpu.key.
struct Key {
  const u8* validity;
  const i64* offsets;
  const u8* values;
  u64 factors[4];
  u32 kind, width;

  INLINE bool null(u32 row) const { return validity && !bit_at(validity, row); }

  INLINE Text text(u32 row) const {
    if (width) return {values + u64(row) * width, width};
    const i64 start = __ldg(offsets + row);
    return {values + start, u32(__ldg(offsets + row + 1) - start)};
  }

  // raw gives one word of a value, or all of a narrower one.
  INLINE u64 raw(u32 row, u32 word = 0) const {
    const u8* at = values + u64(row) * width;
    if (width >= 8) return __ldg(reinterpret_cast<const u64*>(at) + word);
    if (width == 4) return __ldg(reinterpret_cast<const u32*>(at));
    if (width == 2) return __ldg(reinterpret_cast<const u16*>(at));
    return width ? __ldg(at) : bit_at(values, row);
  }

  INLINE double real(u32 row) const {
    const u64 bits = raw(row);
    if (width == 8) return __longlong_as_double(i64(bits));
    float narrow = __uint_as_float(u32(bits));
    if (width == 2) asm("cvt.f32.f16 %0, %1;" : "=f"(narrow) : "h"(u16(bits)));
    return narrow;
  }

  // low gives the low 64 bits of a value that has no factors.
  INLINE u64 low(u32 row) const {
    if (kind == FLOAT) return float_bits(real(row));
    const u32 unused = kind == SIGNED && width < 8 ? 64 - 8 * width : 0;
    return u64(i64(raw(row) << unused) >> unused);
  }

  INLINE Number number(u32 row) const {
    if (kind == WHOLE_FLOAT) return whole_float(real(row));
    Number n = {{low(row), 0, 0, 0}};
    if (kind == SIGNED) {
      UNROLL for (u32 i = 1; i < 4; i++) n.w[i] = 8 * i < width ? raw(row, i) : sign_of(n.w[i - 1]);
    }
#pragma unroll 1
    for (u32 f = 0; f < 4 && factors[f]; f++) {
      u64 carry = 0;
      UNROLL for (u32 i = 0; i < 4; i++) {
        const u64 high = __umul64hi(n.w[i], factors[f]);
        n.w[i] = n.w[i] * factors[f] + carry;
        carry = high + (n.w[i] < carry);
      }
    }
    return n;
  }

  // hash folds a row's value into h.
  INLINE u64 hash(u64 h, u32 row) const {
    if (kind != BYTES) {
      const Number n = number(row);
      return mix(mix(h ^ n.w[0]) ^ (n.w[1] + 3 * n.w[2] + 5 * n.w[3]));
    }
    Text t = text(row);
    h += t.length * NULL_WORD;
#pragma unroll 2
    for (; t.length >= 8; t.bytes += 8, t.length -= 8) h = mix(h ^ load_bytes(t.bytes, 8));
    return mix(h ^ (t.length ? load_bytes(t.bytes, t.length) : 0));
  }
};

// word_of gives the word that stands for a row's keys, as backend.Words describes it.
INLINE u64 word_of(const Key* keys, u32 columns, bool narrow, u32 row, bool& has_null) {
  u64 word = 0;
  has_null = false;
#pragma unroll 1
  for (u32 c = 0; c < columns; c++) {
    if (keys[c].null(row)) word = mix(word ^ NULL_WORD), has_null = true;
    else word = narrow ? keys[c].low(row) : keys[c].hash(word, row);
  }
  return word;
}

INLINE bool same_text(Text a, Text b) {
  if (a.length != b.length) return false;
  u64 difference = 0;
#pragma unroll 1
  for (u64 at = 0; at < a.length; at += 8) {
    const u32 n = min(a.length - u32(at), 8u);
    difference |= load_bytes(a.bytes + at, n) ^ load_bytes(b.bytes + at, n);
  }
  return difference == 0;
}

// compare_keys compares two rows in n key columns. A null that gets here equals a null.
INLINE bool compare_keys(const Key* a, u32 i, const Key* b, u32 j, u32 n) {
  for (const Key* end = a + n; a < end; a++, b++) {
    const bool a_null = a->null(i), b_null = b->null(j);
    if (a_null != b_null) return false;
    if (a_null) continue;
    if (!(a->kind == BYTES ? same_text(a->text(i), b->text(j)) : a->number(i) == b->number(j))) return false;
  }
  return true;
}

// same_keys is compare_keys as a call, which spares its many callers the code.
__device__ __noinline__ bool same_keys(const Key* a, u32 i, const Key* b, u32 j, u32 n) {
  return compare_keys(a, i, b, j, n);
}
