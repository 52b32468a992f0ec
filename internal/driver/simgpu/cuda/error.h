// The driver's result codes. Inside the simulator a failure is a thrown Result.
#pragma once

namespace simgpu {

// Result is CUresult.
enum Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  device_unavailable = 46,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  peer_access_unsupported = 217,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  operating_system = 304,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  context_is_destroyed = 709,
  already_registered = 712,
  not_registered = 713,
  misaligned_address = 716,
  launch_failed = 719,
  not_supported = 801,
};

inline void require(bool condition, Result otherwise) {
  if (!condition) throw otherwise;
}

// fail also prints what a code cannot say, such as the address of a bad access.
[[noreturn]] __attribute__((format(printf, 2, 3))) void fail(Result result, const char* format, ...);

}  // namespace simgpu
