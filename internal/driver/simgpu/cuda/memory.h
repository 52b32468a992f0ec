// The memory that the driver knows, by address.
//
// Device memory is a memfd, mapped twice. The address that callers get has no
// access rights, so the host faults on it. Copies go through the second mapping.
// Kernels cannot, as they find pointers inside structures: the first mapping is
// opened for them while they run (see access.h).
#pragma once

#include <cstdint>
#include <memory>

#include "context.h"

namespace simgpu {

enum class Kind {
  device,
  imported,    // another process's device memory, through CUDA IPC
  managed,
  pinned,      // by cuMemHostAlloc
  registered,  // by cuMemHostRegister
};

// An Allocation gives back whatever it holds when it is destroyed. Only the
// address table owns it, so queued work does not keep it alive.
struct Allocation {
  Allocation(Kind kind, size_t size) : kind(kind), size(size), context(&current()), device(context->device) {}
  Allocation(const Allocation&) = delete;
  ~Allocation();

  const Kind kind;
  const size_t size;
  Context* const context;  // that made, registered or imported it
  int device;              // where the bytes lie, unless on the host
  uintptr_t address = 0;
  char* bytes = nullptr;  // where the simulator reads and writes
  int file = -1;          // the memfd of device memory
  size_t charged = 0;     // to the device, in the shared state

  bool hidden_from_host() const { return kind == Kind::device || kind == Kind::imported; }
  bool on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
  bool holds(uintptr_t start, size_t n) const { return start - address <= size && n <= size - (start - address); }

  // map_file makes the two mappings of file, and map_anonymous one that the host can use.
  void map_file();
  void map_anonymous();
};

// add_allocation returns the allocation's address.
uintptr_t add_allocation(std::shared_ptr<Allocation> allocation);

// find_allocation returns the allocation that a range touches, or null. The
// guard behind device memory counts, so that an overrun is not taken for host memory.
std::shared_ptr<Allocation> find_allocation(uintptr_t address, size_t n = 1);

// remove_allocation reports whether an allocation of that kind started at the address.
bool remove_allocation(uintptr_t address, Kind kind);
void remove_allocations(const Context& context);

// is_mapped reports whether the process has memory at the whole range.
bool is_mapped(uintptr_t address, size_t n);

}  // namespace simgpu
