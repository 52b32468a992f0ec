#include "access.h"

#include <sys/mman.h>

#include "grid.h"
#include "memory.h"

namespace simgpu {
namespace {

const Context* accessor;
std::vector<Range> allowed;  // what the kernel has touched so far: few enough to search in order
std::vector<Range> opened;   // the device memory among it

void protect(Range range, int protection) { mprotect(const_cast<void*>(range.start), range.size, protection); }

// admit allows the allocation at an address from now on, or ends the kernel.
__attribute__((noinline)) void admit(uintptr_t address, size_t n, const char* verb) {
  const Allocation* memory = find_allocation(address).get();
  if (!memory || !memory->holds(address, n)) {
    trap(illegal_address, "%s %zu bytes at %#zx, outside any allocation", verb, n, address);
  }
  const Range range = {reinterpret_cast<void*>(memory->address), memory->size};
  if (memory->hidden_from_host()) {
    // Even between peers a kernel needs access turned on, and only CUDA IPC does that here.
    if (memory->context != accessor) {
      trap(illegal_address, "%s memory of device %d, which device %d has not mapped", verb, memory->device,
           accessor->device);
    }
    protect(range, PROT_READ | PROT_WRITE);
    opened.push_back(range);
  }
  allowed.push_back(range);
}

inline void check(uintptr_t address, size_t n, size_t alignment, const char* verb) {
  if (address % alignment) trap(misaligned_address, "%s %zu bytes at %#zx, which is misaligned", verb, n, address);
  for (const Range& range : allowed) {
    const size_t offset = address - uintptr_t(range.start);
    if (offset < range.size && n <= range.size - offset) return;
  }
  admit(address, n, verb);
}

}  // namespace

Access::Access(const Context& context, std::vector<Range> own) {
  accessor = &context;
  allowed = std::move(own);
}

Access::~Access() {
  for (const Range& range : opened) protect(range, PROT_NONE);
  opened.clear();
}

#define SIMGPU_CHECKS(n, alignment)                                                                   \
  extern "C" void __asan_load##n##_noabort(uintptr_t address) { check(address, n, alignment, "reads"); } \
  extern "C" void __asan_store##n##_noabort(uintptr_t address) { check(address, n, alignment, "writes"); }

SIMGPU_CHECKS(1, 1)
SIMGPU_CHECKS(2, 2)
SIMGPU_CHECKS(4, 4)
SIMGPU_CHECKS(8, 8)
SIMGPU_CHECKS(16, 8)  // the compiler uses these for a structure of two words too

extern "C" void __asan_loadN_noabort(uintptr_t address, size_t n) { check(address, n, 1, "reads"); }
extern "C" void __asan_storeN_noabort(uintptr_t address, size_t n) { check(address, n, 1, "writes"); }

}  // namespace simgpu
