#include "context.h"

#include "shared_state.h"
#include "memory.h"

namespace simgpu {

static Context contexts[max_devices];
static thread_local Context* current_context;

Context& current() {
  require(current_context, invalid_context);
  require(current_context->holds > 0, context_is_destroyed);
  require(current_context->fault == success, current_context->fault);
  return *current_context;
}

extern "C" Result cuDevicePrimaryCtxRetain(Context** handle, int ordinal) {
  return api([&] {
    const int device = physical(ordinal);
    Context& context = contexts[device];
    if (context.holds == 0) {
      require(!machine().exclusive || shared_state::claim(device), device_unavailable);
      context = {device};
    }
    context.holds++;
    *handle = &context;
  });
}

extern "C" Result cuDevicePrimaryCtxRelease_v2(int ordinal) {
  return api([&] {
    Context& context = contexts[physical(ordinal)];
    require(context.holds > 0, invalid_context);
    if (--context.holds > 0) return;
    remove_allocations(context);
    shared_state::unclaim(context.device);
  });
}

extern "C" Result cuCtxSetCurrent(Context* context) {
  return api([&] { current_context = context; });
}

// No profiler is ever attached, and then the real ones do nothing either.
extern "C" Result cuProfilerStart() { return api(current); }
extern "C" Result cuProfilerStop() { return api(current); }

}  // namespace simgpu
