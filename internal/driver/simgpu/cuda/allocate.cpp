// Allocating and freeing memory. Nothing here waits for queued work, so work
// that outlives its memory fails when it runs.
#include <sys/mman.h>
#include <unistd.h>

#include "shared_state.h"
#include "memory.h"

namespace simgpu {

static std::shared_ptr<Allocation> new_allocation(Kind kind, size_t size) {
  require(size > 0, invalid_value);
  auto allocation = std::make_shared<Allocation>(kind, size);
  if (!allocation->on_host()) {
    shared_state::charge(allocation->device, size);
    allocation->charged = size;
  }
  return allocation;
}

static uintptr_t allocate_anonymous(Kind kind, size_t size) {
  const auto allocation = new_allocation(kind, size);
  allocation->map_anonymous();
  return add_allocation(allocation);
}

extern "C" Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return api([&] {
    *free = std::max<int64_t>(machine().free_memory - shared_state::used(current().device), 0);
    *total = machine().memory;
  });
}

extern "C" Result cuMemAlloc_v2(uintptr_t* address, size_t size) {
  return api([&] {
    const auto allocation = new_allocation(Kind::device, size);
    allocation->file = memfd_create("simulated-gpu", MFD_CLOEXEC);
    require(allocation->file >= 0 && ftruncate(allocation->file, size) == 0, out_of_memory);
    allocation->map_file();
    *address = add_allocation(allocation);
  });
}

// Managed memory counts against its device from the start, and never moves.
extern "C" Result cuMemAllocManaged(uintptr_t* address, size_t size, unsigned) {
  return api([&] { *address = allocate_anonymous(Kind::managed, size); });
}

extern "C" Result cuMemPrefetchAsync(uintptr_t address, size_t size, int ordinal, void*) {
  return api([&] {
    current();
    physical(ordinal);
    const auto allocation = find_allocation(address);
    require(allocation && allocation->kind == Kind::managed && allocation->holds(address, size), invalid_value);
  });
}

extern "C" Result cuMemFree_v2(uintptr_t address) {
  return api([&] {
    current();
    require(remove_allocation(address, Kind::device) || remove_allocation(address, Kind::managed), invalid_value);
  });
}

extern "C" Result cuMemHostAlloc(uintptr_t* address, size_t size, unsigned) {
  return api([&] { *address = allocate_anonymous(Kind::pinned, size); });
}

extern "C" Result cuMemFreeHost(uintptr_t address) {
  return api([&] {
    current();
    require(remove_allocation(address, Kind::pinned), invalid_value);
  });
}

extern "C" Result cuMemHostRegister_v2(uintptr_t address, size_t size, unsigned) {
  return api([&] {
    const auto allocation = new_allocation(Kind::registered, size);
    require(is_mapped(address, size), invalid_value);
    require(!find_allocation(address, size), already_registered);
    allocation->address = address;
    allocation->bytes = reinterpret_cast<char*>(address);
    add_allocation(allocation);
  });
}

extern "C" Result cuMemHostUnregister(uintptr_t address) {
  return api([&] {
    current();
    require(remove_allocation(address, Kind::registered), not_registered);
  });
}

extern "C" Result cuMemHostGetDevicePointer_v2(uintptr_t* on_device, uintptr_t address, unsigned) {
  return api([&] {
    current();
    const auto allocation = find_allocation(address);
    require(allocation && allocation->on_host(), invalid_value);
    *on_device = address;
  });
}

}  // namespace simgpu
