// Running a kernel's grid on the host.
#pragma once

#include <string>
#include <vector>

#include "../kernel/runtime.h"
#include "context.h"

namespace simgpu {

struct Launch {
  std::string name;
  const Kernel* kernel;
  const Context* context;
  unsigned blocks, threads, shared_bytes;
  std::vector<uint64_t> arguments;
};

// run_grid throws the kernel's fault, if it has one.
void run_grid(const Launch& launch);

// trap ends the running kernel, from one of its threads.
[[noreturn]] __attribute__((format(printf, 2, 3))) void trap(Result fault, const char* format, ...);

}  // namespace simgpu
