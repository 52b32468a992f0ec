// SIMGPU_EXPORT(name) describes a kernel to the driver, from its C++ signature.
#pragma once

#include <utility>

#include "runtime.h"

// The linker puts these at the two ends of the module.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

namespace simgpu {

template <auto function>
struct Export;

template <typename... Parameters, void (*function)(Parameters...)>
struct Export<function> {
  static_assert(((sizeof(Parameters) <= sizeof(uint64_t)) && ...), "the Go binding passes at most 8 bytes in each");

  template <size_t... i>
  static void call([[maybe_unused]] const uint64_t* arguments, std::index_sequence<i...>) {
    function(*reinterpret_cast<const Parameters*>(arguments + i)...);
  }

  static void run_thread(const uint64_t* arguments) { call(arguments, std::index_sequence_for<Parameters...>()); }

  static constexpr size_t sizes[] = {sizeof(Parameters)..., 0};  // an array cannot be empty
  static constexpr Kernel kernel = {run_thread, sizeof...(Parameters), sizes, __ehdr_start, _end};
};

}  // namespace simgpu

#define SIMGPU_EXPORT(name)                                                                    \
  extern "C" __attribute__((visibility("default"))) const simgpu::Kernel simgpu_kernel_##name = \
      simgpu::Export<name>::kernel;
