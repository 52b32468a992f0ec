// The check of every load and store of a kernel.
//
// Kernels are compiled with -fsanitize=kernel-address, which calls a function
// before each access and brings no library of its own. Those functions are in
// access.cpp. They end the kernel at an address that its GPU could not reach, and
// make device memory accessible when the kernel first touches it. Until the kernel
// ends, other threads of the process could read that allocation too.
#pragma once

#include <vector>

#include "context.h"

namespace simgpu {

struct Range {
  const void* start;
  size_t size;
};

// An Access lasts for one launch. It allows the memory of the context, and the given ranges.
struct Access {
  Access(const Context& context, std::vector<Range> own);
  ~Access();
};

}  // namespace simgpu
