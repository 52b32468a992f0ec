// The limits of a simulated device. They are an H100's, but for the multiprocessors.
#pragma once

namespace simgpu {

constexpr unsigned warp_size = 32;
constexpr unsigned max_block_threads = 1024;
constexpr int default_shared_bytes = 48 << 10;  // for a kernel that has not asked for more
constexpr int max_shared_bytes = 227 << 10;

// Some grids grow with the multiprocessors, and idle threads take time here.
constexpr int multiprocessors = 2;

}  // namespace simgpu
