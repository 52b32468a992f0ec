// Starting the driver, and what it says of the devices.
#include "device.h"

#include "context.h"
#include "shared_state.h"

namespace simgpu {

// select_device returns the one device that an entry of CUDA_VISIBLE_DEVICES
// names, by its index among the allowed ones or by the start of its UUID; or -1.
static int select_device(const std::string& entry, const std::vector<int>& allowed) {
  if (const int index = parse_count(entry); index >= 0) return index < int(allowed.size()) ? allowed[index] : -1;
  std::vector<int> matches;
  for (int device : allowed) {
    if (entry.size() > 4 && machine().uuid_text(device).rfind(entry, 0) == 0) matches.push_back(device);
  }
  return matches.size() == 1 ? matches[0] : -1;
}

// As in the real driver, a bad entry ends the list, and a repeated one is an error.
static std::vector<int> find_visible_devices() {
  std::vector<int> allowed, chosen;
  for (int device = 0; device < machine().gpus; device++) {
    if (machine().in_cgroup(device)) allowed.push_back(device);
  }
  const char* list = getenv("CUDA_VISIBLE_DEVICES");
  if (!list) return allowed;
  for (const std::string& entry : split(list, ',')) {
    const int device = select_device(entry, allowed);
    if (device < 0) break;
    require(!std::count(chosen.begin(), chosen.end(), device), invalid_device);
    chosen.push_back(device);
  }
  require(!chosen.empty(), no_device);
  return chosen;
}

extern "C" Result cuInit(unsigned) {
  const std::lock_guard lock(driver_mutex);
  if (!visible_devices.empty()) return success;
  if (machine().init_error) return Result(machine().init_error);
  try {
    const std::vector<int> devices = find_visible_devices();
    shared_state::open();
    visible_devices = devices;
    return success;
  } catch (Result failure) {
    return failure;
  }
}

extern "C" Result cuDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return success;
}

extern "C" Result cuDeviceGetCount(int* count) {
  return api([&] { *count = int(visible_devices.size()); });
}

static int attribute_value(int attribute) {
  // The values of CUdevice_attribute and CUcomputemode.
  enum { multiprocessor_count = 16, integrated = 18, compute_mode = 20, major = 75, minor = 76, shared_opt_in = 97 };
  enum { default_mode = 0, exclusive_process = 3 };
  switch (attribute) {
    case multiprocessor_count: return multiprocessors;
    case integrated: return false;
    case compute_mode: return machine().exclusive ? exclusive_process : default_mode;
    case major: return 9;
    case minor: return 0;
    case shared_opt_in: return max_shared_bytes;
    default: fail(invalid_value, "device attribute %d is not simulated; add it to device.cpp", attribute);
  }
}

extern "C" Result cuDeviceGetAttribute(int* value, int attribute, int ordinal) {
  return api([&] {
    physical(ordinal);
    *value = attribute_value(attribute);
  });
}

extern "C" Result cuDeviceGetName(char* name, int length, int ordinal) {
  return api([&] {
    physical(ordinal);
    snprintf(name, length, "%s", device_name);
  });
}

extern "C" Result cuDeviceGetPCIBusId(char* id, int length, int ordinal) {
  return api([&] { snprintf(id, length, "%s", machine().bus_id(physical(ordinal)).c_str()); });
}

extern "C" Result cuDeviceGetUuid(UUID* uuid, int ordinal) {
  return api([&] { *uuid = machine().card_uuid(physical(ordinal)); });
}

extern "C" Result cuDeviceGetUuid_v2(UUID* uuid, int ordinal) {
  return api([&] { *uuid = machine().uuid(physical(ordinal)); });
}

extern "C" Result cuDeviceTotalMem_v2(size_t* bytes, int ordinal) {
  return api([&] {
    physical(ordinal);
    *bytes = machine().memory;
  });
}

extern "C" Result cuDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return api([&] { *can = machine().peers(physical(ordinal), physical(peer)); });
}

}  // namespace simgpu
