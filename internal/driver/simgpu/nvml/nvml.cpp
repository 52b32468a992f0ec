// A libnvidia-ml.so.1 for the simulated machine. Peers are wired by NVLink and other
// pairs by PCIe, and a device lists the processes that hold memory on it. These
// variables add what can go wrong:
//
//   SIMGPU_NVML_ERROR=CODE     nvmlInit fails with this nvmlReturn_t, such as 9 or 18
//   SIMGPU_THROTTLE=BITS       the reasons of nvmlClocksThrottleReasons, in decimal. Any but
//                              "idle" (1) halves the SM clock; the power cap (4) and thermal
//                              slowdown (32) also run their counters
//   SIMGPU_OTHER_PROGRAMS=N    more processes on the device
//   SIMGPU_TROUBLED=LIST       the devices that the last two apply to (default: all)
//   SIMGPU_HIDE_PROCESSES=1    no process is listed, as in some containers
//   SIMGPU_PCIE=1              peers too are wired by PCIe
//   SIMGPU_NVLINK_DOWN=1       peers claim NVLink, but no link is active
//
// The shared state is compiled in, since the real NVML does not load libcuda either.
#include "../cuda/error.cpp"
#include "../cuda/shared_state.cpp"
#include "../machine.h"

namespace simgpu::nvml {

// Return is nvmlReturn_t.
enum Return : int { ok = 0, invalid_argument = 2, not_supported = 3, not_found = 6, insufficient_size = 7 };

struct Trouble {
  int init_error = Setting("nvml-error").number(0, 0, 999);
  int throttle = Setting("throttle").number(0, 0, 511);
  int other_programs = Setting("other-programs").number(0, 0, 1000);
  std::vector<int> devices = Setting("troubled").devices(machine().gpus);
  bool hide_processes = Setting("hide-processes").on();
  bool pcie = Setting("pcie").on();
  bool nvlink_down = Setting("nvlink-down").on();
};
static const Trouble trouble;

// A Device is what nvmlDevice_t points at: a card, or a MIG instance.
struct Device {
  int number;
  bool instance;

  bool troubled() const {
    return trouble.devices.empty() || std::count(trouble.devices.begin(), trouble.devices.end(), number);
  }
  int reasons() const { return troubled() ? trouble.throttle : 0; }
};
static Device cards[max_devices], instances[max_devices];

extern "C" Return nvmlInit_v2() {
  if (trouble.init_error) return Return(trouble.init_error);
  for (int number = 0; number < max_devices; number++) {
    cards[number] = {number, false};
    instances[number] = {number, true};
  }
  shared_state::open();
  return ok;
}

extern "C" const char* nvmlErrorString(int code) {
  switch (code) {
    case not_found: return "Not Found";
    case 9: return "Driver Not Loaded";
    case 18: return "Driver/library version mismatch";
    default: return "Unknown Error";
  }
}

extern "C" Return nvmlSystemGetDriverVersion(char* version, unsigned length) {
  snprintf(version, length, "999.%d", machine().driver_version / 10);
  return ok;
}

extern "C" Return nvmlDeviceGetHandleByUUID(const char* uuid, Device** device) {
  for (int number = 0; number < machine().gpus; number++) {
    if (!machine().in_cgroup(number) || machine().uuid_text(number) != uuid) continue;
    *device = machine().mig ? &instances[number] : &cards[number];
    return ok;
  }
  return not_found;
}

extern "C" Return nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Device* instance, Device** card) {
  if (!instance->instance) return invalid_argument;
  *card = &cards[machine().card(instance->number)];
  return ok;
}

constexpr int clock_sm = 1;  // of nvmlClockType_t

extern "C" Return nvmlDeviceGetMaxClockInfo(Device* device, int type, unsigned* mhz) {
  if (device->instance) return invalid_argument;
  *mhz = type == clock_sm ? 2000 : 3000;
  return ok;
}

extern "C" Return nvmlDeviceGetClockInfo(Device* device, int type, unsigned* mhz) {
  const Return result = nvmlDeviceGetMaxClockInfo(device, type, mhz);
  if (result == ok && type == clock_sm && device->reasons() > 1) *mhz /= 2;
  return result;
}

extern "C" Return nvmlDeviceGetCurrentClocksThrottleReasons(Device* device, unsigned long long* reasons) {
  if (device->instance) return invalid_argument;
  *reasons = device->reasons();
  return ok;
}

struct ViolationTime {
  unsigned long long reference_microseconds, violation_nanoseconds;
};

// Every card was throttled for an hour at some time in the past.
extern "C" Return nvmlDeviceGetViolationStatus(Device* device, unsigned policy, ViolationTime* time) {
  constexpr int reason_of_policy[] = {4, 32};  // power, thermal
  if (device->instance) return invalid_argument;
  if (policy >= std::size(reason_of_policy)) return not_supported;
  const unsigned long long now = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
  *time = {now / 1000, 3'600'000'000'000 + (device->reasons() & reason_of_policy[policy] ? now : 0)};
  return ok;
}

struct ProcessInfo {
  unsigned pid;
  unsigned long long used_bytes;
  unsigned gpu_instance, compute_instance;
};

// The IDs are those of another PID namespace, and match no process here.
extern "C" Return nvmlDeviceGetComputeRunningProcesses_v2(Device* device, unsigned* count, ProcessInfo* infos) {
  std::vector<unsigned long long> sizes(device->troubled() ? trouble.other_programs : 0, 1 << 20);
  for (int account = 0; account < shared_state::max_processes; account++) {
    const int64_t bytes = shared_state::contents->accounts[account][device->number];
    if (bytes > 0 && shared_state::alive(account)) sizes.push_back(bytes);
  }
  if (trouble.hide_processes) sizes.clear();
  const unsigned room = *count;
  *count = sizes.size();
  if (*count > room) return insufficient_size;
  for (unsigned i = 0; i < *count; i++) infos[i] = {(1u << 23) + i, sizes[i], ~0u, ~0u};
  return ok;
}

extern "C" Return nvmlDeviceGetP2PStatus(Device* a, Device* b, int index, int* status) {
  enum { index_nvlink = 2, status_ok = 0, status_not_supported = 5 };
  if (a->instance || b->instance) return invalid_argument;
  const bool can = machine().peers(a->number, b->number) && !(index == index_nvlink && trouble.pcie);
  *status = can ? status_ok : status_not_supported;
  return ok;
}

// Link 0 is unused, as on a card with one of its bridges fitted.
extern "C" Return nvmlDeviceGetNvLinkState(Device*, unsigned link, int* active) {
  if (trouble.pcie) return not_supported;
  if (link >= 12) return invalid_argument;
  *active = link > 0 && !trouble.nvlink_down;
  return ok;
}

}  // namespace simgpu::nvml
