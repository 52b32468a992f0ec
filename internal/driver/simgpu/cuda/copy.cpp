// Copies and fills.
#include <cstring>

#include "memory.h"
#include "stream.h"

namespace simgpu {

// An Operand is the source or destination of a copy, checked when the copy is queued.
class Operand {
 public:
  Operand(uintptr_t address, size_t n, const Context& context) : address_(address) {
    const auto memory = find_allocation(address, n);
    if (!memory) {
      if (!is_mapped(address, n)) fail(invalid_value, "a copy of %zu bytes at %#zx, which is unmapped", n, address);
      return;
    }
    if (!memory->holds(address, n)) {
      fail(invalid_value, "a copy of %zu bytes at %#zx leaves the allocation of %zu bytes at %#zx", n, address,
           memory->size, memory->address);
    }
    // A real driver would stage this through the host, slowly and without a word.
    if (memory->hidden_from_host() && memory->device != context.device &&
        !machine().peers(context.device, memory->device)) {
      fail(peer_access_unsupported, "device %d copies memory of device %d without peer access", context.device,
           memory->device);
    }
    memory_ = memory;
    pageable = false;
    if (!memory->on_host()) device = memory->device;
  }

  bool pageable = true;
  int device = -1;  // -1 is the host

  char* bytes() const {
    if (pageable) return reinterpret_cast<char*>(address_);
    const auto memory = memory_.lock();
    if (!memory) fail(illegal_address, "the memory at %#zx was freed before a queued copy was waited for", address_);
    return memory->bytes + (address_ - memory->address);
  }

 private:
  uintptr_t address_;
  std::weak_ptr<Allocation> memory_;
};

// Not every copy is asynchronous. One from pageable memory has read its source
// on return, and one to pageable memory or within the host is complete.
extern "C" Result cuMemcpyAsync(uintptr_t to, uintptr_t from, size_t n, Stream* handle) {
  return api([&] {
    const auto stream = find_stream(handle);
    if (n == 0) return;
    const Operand dst(to, n, *stream->context), src(from, n, *stream->context);
    if (src.pageable && dst.device >= 0) {
      stream->enqueue([dst, staged = std::string(src.bytes(), n)] { staged.copy(dst.bytes(), staged.size()); });
      return;
    }
    if (machine().link_speed && src.device >= 0 && dst.device >= 0 && src.device != dst.device) {
      stream->due = shared_state::book_link(src.device, dst.device, stream->ready(), n);
    }
    stream->enqueue([=] { memmove(dst.bytes(), src.bytes(), n); });
    if (dst.pageable || (src.device < 0 && dst.device < 0)) Mark::end_of(stream).wait();
  });
}

extern "C" Result cuMemsetD8Async(uintptr_t to, unsigned char value, size_t n, Stream* handle) {
  return api([&] {
    const auto stream = find_stream(handle);
    if (n == 0) return;
    const Operand dst(to, n, *stream->context);
    require(!dst.pageable, invalid_value);
    stream->enqueue([=] { memset(dst.bytes(), value, n); });
  });
}

}  // namespace simgpu
