// Passes over key columns, a thread a row.
#include "keys.cuh"

extern "C" __global__ void key_words(const Key* __restrict__ keys, u32 columns, u32 narrow, u32 rows,
                                     u64* __restrict__ words, u8* __restrict__ valid) {
  if (thread_in_grid() >= rows) return;
  const u32 row = u32(thread_in_grid());
  bool has_null;
  words[row] = word_of(keys, columns, narrow, row, has_null);
  if (valid && row % 8 == 0) {
    u8 all = 0xff;
    for (u32 c = 0; c < columns; c++) {
      if (keys[c].validity) all &= keys[c].validity[row / 8];
    }
    valid[row / 8] = all;
  }
}

// key_cast sets *lost if a value that is not null does not fit.
extern "C" __global__ void key_cast(const Key* __restrict__ whole, u64 rows, u32 width, u32 to_float,
                                    u8* __restrict__ out, u64* lost) {
  const u64 index = thread_in_grid();
  if (index >= rows) return;
  // An output can have more rows than a 32-bit row number reaches.
  Key key = *whole;
  const u32 row = index % 8;
  key.values += (index - row) * key.width;
  if (key.validity) key.validity += index / 8;

  Number n = key.number(row);
  bool fits = true;
  if (!to_float) {
    const u32 unused = width < 8 ? 64 - 8 * width : 0;
    Number written = {{u64(i64(n.w[0] << unused) >> unused)}};
    UNROLL for (u32 i = 1; i < 4; i++) written.w[i] = 8 * i < width ? n.w[i] : sign_of(written.w[i - 1]);
    fits = written == n;
  } else if (key.kind != FLOAT) {
    const double f = n.w[1] ? double(i64(n.w[0])) : double(n.w[0]);
    fits = whole_float(f) == n;
    n.w[0] = u64(__double_as_longlong(f));
  }
  out += index * width;
  if (width == 2) *reinterpret_cast<u16*>(out) = u16(n.w[0]);
  if (width == 4) *reinterpret_cast<u32*>(out) = u32(n.w[0]);
  UNROLL for (u32 i = 0; i < 4; i++) {
    if (8 * i + 8 <= width) reinterpret_cast<u64*>(out)[i] = n.w[i];
  }
  if (!fits && !key.null(row)) *lost = 1;
}
