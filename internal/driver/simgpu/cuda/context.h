// Contexts, and the frame around every function of the driver API.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "../machine.h"
#include "error.h"

namespace simgpu {

// A Context is this process's primary context on one device.
struct Context {
  int device = 0;          // physical
  int holds = 0;           // 0 when the context does not exist
  Result fault = success;  // of queued work; every later call returns it, as on a real GPU
};

// current returns the calling thread's context, which must be usable.
Context& current();

// visible_devices holds the physical device of each ordinal. It is empty until cuInit succeeds.
inline std::vector<int> visible_devices;

inline int physical(int ordinal) {
  require(ordinal >= 0 && ordinal < int(visible_devices.size()), invalid_device);
  return visible_devices[ordinal];
}

// driver_mutex guards all of the simulator's state. So one process runs one
// kernel at a time, whatever its threads and devices.
inline std::mutex driver_mutex;

// api runs the body of a driver function, and returns what it throws.
template <typename Body>
Result api(Body body) {
  const std::lock_guard lock(driver_mutex);
  try {
    require(!visible_devices.empty(), not_initialized);
    body();
    return success;
  } catch (Result failure) {
    return failure;
  }
}

// Handles owns the objects of one type that callers hold, so that a stale handle is an error.
template <typename T>
class Handles {
 public:
  T* add(T object) {
    const auto owner = std::make_shared<T>(std::move(object));
    live_[owner.get()] = owner;
    return owner.get();
  }

  std::shared_ptr<T> at(T* handle) const {
    const auto found = live_.find(handle);
    require(found != live_.end(), invalid_handle);
    return found->second;
  }

  void remove(T* handle) { require(live_.erase(handle), invalid_handle); }

 private:
  std::unordered_map<T*, std::shared_ptr<T>> live_;
};

}  // namespace simgpu
