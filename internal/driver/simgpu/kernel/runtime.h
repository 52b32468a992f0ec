// What the driver and a kernel that was compiled for the host know of each other.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace simgpu {

// A Kernel is exported by its module as simgpu_kernel_NAME.
struct Kernel {
  void (*run_thread)(const uint64_t* arguments);  // each argument lies in the low bytes of a word
  size_t parameter_count;
  const size_t* parameter_sizes;
  const char *image_start, *image_end;  // the module in memory, with its constants and __shared__ variables
};

// Grids and blocks have one dimension.
struct Index {
  unsigned x;
};

// The running thread. The driver sets these as it switches between threads.
extern Index threadIdx, blockIdx, blockDim, gridDim;

void* dynamic_shared_memory();

// These wait for all living threads of the block or the warp. A vote returns the OR of their bits.
unsigned block_vote(unsigned bits);
unsigned warp_vote(unsigned mask, unsigned bits);

// warp_exchange returns the value that the given lane passed, or the caller's if there is no such lane.
uint64_t warp_exchange(unsigned mask, uint64_t value, int lane);

// warp_shift_up is warp_exchange with the lane that lies so many before the caller's.
uint64_t warp_shift_up(unsigned mask, uint64_t value, unsigned by);

}  // namespace simgpu
#pragma GCC visibility pop
