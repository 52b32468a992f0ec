#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "shared_state.h"

namespace simgpu {

// The unused addresses behind each allocation of device memory.
constexpr size_t guard_bytes = 2 << 20;

static std::map<uintptr_t, std::shared_ptr<Allocation>> allocations;

static char* map_memory(size_t size, int protection, int flags, int file) {
  void* start = mmap(nullptr, size, protection, flags, file, 0);
  require(start != MAP_FAILED, out_of_memory);
  return static_cast<char*>(start);
}

void Allocation::map_file() {
  address = uintptr_t(map_memory(size + guard_bytes, PROT_NONE, MAP_SHARED, file));
  bytes = map_memory(size, PROT_READ | PROT_WRITE, MAP_SHARED, file);
}

void Allocation::map_anonymous() {
  bytes = map_memory(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  address = uintptr_t(bytes);
}

Allocation::~Allocation() {
  if (address && hidden_from_host()) munmap(reinterpret_cast<void*>(address), size + guard_bytes);
  if (bytes && kind != Kind::registered) munmap(bytes, size);
  if (file >= 0) close(file);
  shared_state::refund(device, charged);
}

uintptr_t add_allocation(std::shared_ptr<Allocation> allocation) {
  allocations[allocation->address] = allocation;
  return allocation->address;
}

std::shared_ptr<Allocation> find_allocation(uintptr_t address, size_t n) {
  const auto after = allocations.lower_bound(address + n);
  if (after == allocations.begin()) return nullptr;
  const auto& last = std::prev(after)->second;
  const uintptr_t end = last->address + last->size + (last->hidden_from_host() ? guard_bytes : 0);
  return address < end ? last : nullptr;
}

bool remove_allocation(uintptr_t address, Kind kind) {
  const auto found = allocations.find(address);
  if (found == allocations.end() || found->second->kind != kind) return false;
  allocations.erase(found);
  return true;
}

void remove_allocations(const Context& context) {
  for (auto at = allocations.begin(); at != allocations.end();) {
    at = at->second->context == &context ? allocations.erase(at) : std::next(at);
  }
}

// With MS_ASYNC, msync does nothing but check the range.
bool is_mapped(uintptr_t address, size_t n) {
  const size_t skew = address % getpagesize();
  return msync(reinterpret_cast<void*>(address - skew), skew + n, MS_ASYNC) == 0;
}

}  // namespace simgpu
