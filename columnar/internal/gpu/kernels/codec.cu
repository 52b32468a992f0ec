// Frames and their checksums. A warp takes one block of a run, and each thread one lane of that.
#include "frame.cuh"

constexpr int CODEC_THREADS = 128;
constexpr u32 IN_FLIGHT = 16; // rows that a thread loads before it uses any

// A Frame mirrors frame in codec.go. Its bytes are null if the run does not shrink.
struct Frame {
  u8* bytes;
  u64 room;
};

// with_signed calls body with a value of the signed type of that many bytes, and one of the
// unsigned type in which its differences are taken.
template <typename Body>
INLINE void with_signed(u32 width, Body body) {
  if (width == 8) body(i64(), u64());
  else if (width == 4) body(int(), u32());
  else if (width == 2) body(short(), u32());
  else body(static_cast<signed char>(0), u32());
}

// A Task is the warp's block: number i of a run.
struct Task {
  u32 run, i;
  Layout layout;
};

INLINE u32 warp_in_grid() { return u32(thread_in_grid() / 32); }

INLINE Task find_task(const Layout* layouts, u32 runs) {
  const u32 run = last_at_most(runs, warp_in_grid(), [&](u32 i) { return __ldg(&layouts[i].first); });
  return {run, warp_in_grid() - layouts[run].first, layouts[run]};
}

// A Lane is a thread's integers in a run.
template <typename T>
struct Lane {
  T* first;
  u32 step, rows;

  INLINE Lane(u8* values, const Layout& layout, const Block& b) {
    const u32 lane = threadIdx.x % 32;
    first = reinterpret_cast<T*>(values) + b.from + (lane < b.lanes ? lane * layout.streams : 0);
    step = b.lanes * layout.streams;
    rows = b.count == BLOCK_VALUES ? BLOCK_ROWS : lane < b.lanes ? (b.count - lane + b.lanes - 1) / b.lanes : 0;
  }

  // load gives the rows from row on, with the filler in place of those past the last.
  template <typename V>
  INLINE void load(u32 row, V filler, V (&values)[IN_FLIGHT]) const {
    UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) values[i] = row + i < rows ? V(__ldg(first + (row + i) * step)) : filler;
  }
};

extern "C" __global__ void __launch_bounds__(CODEC_THREADS)
measure_blocks(const Layout* __restrict__ layouts, u8* const* __restrict__ values, u32 runs, u32 blocks,
               i64* __restrict__ bases, u32* __restrict__ widths) {
  if (warp_in_grid() >= blocks) return;
  const Task task = find_task(layouts, runs);
  with_signed(task.layout.width, [&](auto type, auto excess) {
    using V = decltype(type + 0);
    const Lane<decltype(type)> lane(values[task.run], task.layout, task.layout.integers(task.i));
    const V any = __ldg(lane.first);
    V low = any, high = any;
    UNROLL for (u32 row = 0; row < BLOCK_ROWS; row += IN_FLIGHT) {
      V some[IN_FLIGHT];
      lane.load(row, any, some);
      UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) low = min(low, some[i]), high = max(high, some[i]);
    }
    UNROLL for (u32 by = 16; by; by /= 2) {
      low = min(low, __shfl_down_sync(ALL_LANES, low, by));
      high = max(high, __shfl_down_sync(ALL_LANES, high, by));
    }
    if (threadIdx.x % 32) return;
    const u64 span = decltype(excess)(high) - decltype(excess)(low);
    bases[warp_in_grid()] = low;
    widths[warp_in_grid()] = span >> 32 ? 64 - __clz(u32(span >> 32)) : 32 - __clz(u32(span));
  });
}

// Ends gives a run's ends, from the sums of the widths before each block of the call.
struct Ends {
  const u64* sums; // from the run's first block on
  INLINE u32 operator()(u32 i) const { return u32(__ldg(sums + i + 1) - __ldg(sums)); }
};

// count_cells has a thread for each run.
extern "C" __global__ void count_cells(const Layout* __restrict__ layouts, u32 runs, const u64* sums, u64* cells) {
  if (thread_in_grid() >= runs) return;
  const Layout layout = layouts[thread_in_grid()];
  cells[thread_in_grid()] = layout.blocks ? layout.block(layout.blocks - 1, Ends{sums + layout.first}).end : 0;
}

// finish_frame writes the stamp and the padding, given the last block.
INLINE void finish_frame(const Frame& frame, const Layout& layout, const Block& last, u64 stamp) {
  *reinterpret_cast<u64*>(frame.bytes) = stamp;
#pragma unroll 1
  for (u32 at = STAMP_BYTES + layout.blocks * layout.width; at < layout.ends_at; at++) frame.bytes[at] = 0;
  u32* payload = reinterpret_cast<u32*>(frame.bytes + layout.payload_at);
  if (layout.ends_at + 4 * layout.blocks < layout.payload_at) payload[-1] = 0;
  if (last.end < frame.room) payload[last.end] = 0;
}

// A CellWriter strings bits together, and writes each cell as it fills if its lane has such a cell.
struct CellWriter {
  u32* cells;
  u32 at, step, end;
  u32 held = 0, filled = 0;

  INLINE void flush() {
    if (at < end) cells[at] = held;
    at += step;
  }

  // put adds from 1 to 32 bits.
  INLINE void put(u32 value, u32 bits) {
    const u64 shifted = u64(value) << filled;
    held |= u32(shifted), filled += bits;
    if (filled >= 32) flush(), held = u32(shifted >> 32), filled -= 32;
  }
};

extern "C" __global__ void __launch_bounds__(CODEC_THREADS)
pack_blocks(const Layout* __restrict__ layouts, u8* const* __restrict__ values, u32 runs, u32 blocks,
            const i64* __restrict__ bases, const u64* sums, const Frame* __restrict__ frames, u64 stamp) {
  if (warp_in_grid() >= blocks) return;
  const Task task = find_task(layouts, runs);
  const Layout& layout = task.layout;
  const Frame frame = frames[task.run];
  if (!frame.bytes) return;
  const Ends ends = {sums + layout.first};
  const Block b = layout.block(task.i, ends);
  if (threadIdx.x % 32 >= b.lanes) return;
  if (threadIdx.x % 32 == 0) {
    reinterpret_cast<u32*>(frame.bytes + layout.ends_at)[task.i] = ends(task.i);
    if (task.i + 1 == layout.blocks) finish_frame(frame, layout, b, stamp);
  }
  with_signed(layout.width, [&](auto type, auto excess) {
    using T = decltype(type);
    using U = decltype(excess);
    const U base = U(bases[warp_in_grid()]);
    if (threadIdx.x % 32 == 0) reinterpret_cast<T*>(frame.bytes + STAMP_BYTES)[task.i] = T(base);
    if (b.bits == 0) return;
    const Lane<T> lane(values[task.run], layout, b);
    u32* cells = reinterpret_cast<u32*>(frame.bytes + layout.payload_at) + b.start;
    CellWriter out = {cells, threadIdx.x % 32, b.lanes, u32(b.end - b.start)};
    // Rows past the lane's last add zeros, and 32 rows end with a full cell.
#pragma unroll 1
    for (u32 row = 0; row < BLOCK_ROWS; row += IN_FLIGHT) {
      U some[IN_FLIGHT];
      lane.load(row, base, some);
      if (sizeof(T) < 8 || b.bits <= 32) {
        UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) out.put(u32(some[i] - base), b.bits);
      } else {
        UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) {
          out.put(u32(some[i] - base), 32);
          out.put(u32(u64(some[i] - base) >> 32), b.bits - 32);
        }
      }
    }
  });
}

// unpack_lane fills a lane whose rows each span at most SPAN cells. Rows that share a cell each
// load it, from L1, so that no load waits for another.
template <u32 SPAN, typename T>
INLINE void unpack_lane(const Lane<T>& lane, const u32* cells, const Block& b, T base) {
  constexpr u32 ROWS = IN_FLIGHT / 2;
  const u64 mask = b.bits ? ~0ull >> (64 - b.bits) : 0;
#pragma unroll 1
  for (u32 row = 0; row < lane.rows; row += ROWS) {
    u32 held[ROWS][3] = {};
    UNROLL for (u32 i = 0; i < ROWS; i++) {
      const u32 at = (row + i) * b.bits, reach = row + i < lane.rows ? at % 32 + b.bits : 0;
      UNROLL for (u32 c = 0; c < SPAN; c++) held[i][c] = reach > 32 * c ? __ldg(cells + (at / 32 + c) * b.lanes) : 0;
    }
    UNROLL for (u32 i = 0; i < ROWS; i++) {
      const u32 shift = (row + i) * b.bits % 32, low = __funnelshift_r(held[i][0], held[i][1], shift);
      const u64 high = SPAN > 2 ? __funnelshift_r(held[i][1], held[i][2], shift) : 0;
      if (row + i < lane.rows) lane.first[(row + i) * lane.step] = T(u64(base) + ((high << 32 | low) & mask));
    }
  }
}

// unpack_blocks trusts only that each frame reaches to its payload, and has its room beyond that.
extern "C" __global__ void __launch_bounds__(CODEC_THREADS)
unpack_blocks(const Layout* __restrict__ layouts, u8* const* __restrict__ values, u32 runs, u32 blocks,
              const Frame* __restrict__ frames, u64* damaged) {
  if (warp_in_grid() >= blocks) return;
  const Task task = find_task(layouts, runs);
  const Layout& layout = task.layout;
  const Frame frame = frames[task.run];
  const u32* ends = reinterpret_cast<const u32*>(frame.bytes + layout.ends_at);
  const Block b = layout.block(task.i, [&](u32 i) { return __ldg(ends + i); });
  if (!layout.holds(task.i, b, frame.room)) {
    *damaged = 1;
    return;
  }
  const u32* cells = reinterpret_cast<const u32*>(frame.bytes + layout.payload_at) + b.start + threadIdx.x % 32;
  with_signed(layout.width, [&](auto type, auto) {
    using T = decltype(type);
    const T base = __ldg(reinterpret_cast<const T*>(frame.bytes + STAMP_BYTES) + task.i);
    const Lane<T> lane(values[task.run], layout, b);
    if (sizeof(T) < 8 || b.bits <= 32) unpack_lane<2>(lane, cells, b, base);
    else unpack_lane<3>(lane, cells, b, base);
  });
}

constexpr u32 CHUNK_WORDS = 2048;

// A Summed is a buffer, and the number of chunks in the earlier ones. It mirrors summed in codec.go.
struct Summed {
  const u64* words;
  u64 count, first;
};

// sum_words adds the hashes of each buffer's words to its sum, a chunk a warp. The hash is one to
// one at each position, so a change to one word always shows.
extern "C" __global__ void __launch_bounds__(CODEC_THREADS)
sum_words(const Summed* __restrict__ buffers, u32 n, u32 chunks, u64* sums) {
  if (warp_in_grid() >= chunks) return;
  const u32 which = last_at_most(n, warp_in_grid(), [&](u32 i) { return __ldg(&buffers[i].first); });
  const Summed buffer = buffers[which];
  const u64 from = (warp_in_grid() - buffer.first) * CHUNK_WORDS;
  const u32 count = u32(min(buffer.count - from, u64(CHUNK_WORDS)));
  u64 sum = 0;
#pragma unroll 1
  for (u32 at = threadIdx.x % 32; at < count; at += 32 * IN_FLIGHT) {
    u64 words[IN_FLIGHT];
    UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) {
      words[i] = at + 32 * i < count ? __ldg(buffer.words + from + at + 32 * i) : 0;
    }
    UNROLL for (u32 i = 0; i < IN_FLIGHT; i++) {
      if (at + 32 * i < count) sum += mix(words[i] + (from + at + 32 * i + 1) * 0x9e3779b97f4a7c15ull);
    }
  }
  sum = warp_inclusive_scan(sum);
  if (threadIdx.x % 32 == 31) atomicAdd(sums + which, sum);
}
