// The simulated machine, as the SIMGPU_* variables describe it. ci/sim-gpu.sh
// sets one for each of its flags, and documents them.
//
// A device here is a physical one, numbered as on the whole machine. A cgroup
// hides some from a process, and CUDA_VISIBLE_DEVICES renumbers the rest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace simgpu {

constexpr int max_devices = 16;
constexpr char device_name[] = "Simulated GPU";

using UUID = std::array<unsigned char, 16>;

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

// parse_count returns the value of a string of digits, or -1.
inline int parse_count(const std::string& text) {
  const bool digits = !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == text.npos;
  return digits ? std::stoi(text) : -1;
}

// A Setting is the variable of one flag. A bad value ends the process with status 2.
class Setting {
 public:
  explicit Setting(const std::string& flag) : flag_(flag) {
    for (char c : flag) variable_ += c == '-' ? '_' : char(toupper(c));
    if (const char* value = getenv(variable_.c_str())) text_ = value;
  }

  bool on() const { return number(0, 0, 1); }

  int number(int unset, int low, int high) const {
    if (text_.empty()) return unset;
    const int n = parse_count(text_);
    if (n < low || n > high) refuse("a number from " + std::to_string(low) + " to " + std::to_string(high));
    return n;
  }

  int64_t size(int64_t unset) const {
    if (text_.empty()) return unset;
    const std::map<std::string, double> units = {
        {"", 1},     {"B", 1},        {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},
        {"GB", 1e9}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30},
    };
    char* rest;
    const double n = strtod(text_.c_str(), &rest);
    const double bytes = units.count(rest) ? n * units.at(rest) : 0;
    if (!(bytes >= 1 && bytes <= 0x1p42)) refuse("a size from 1B to 4096GiB, such as 50MB or 2GiB");
    return int64_t(bytes);
  }

  // devices reads a list such as 0,1.
  std::vector<int> devices(int gpus) const {
    std::vector<int> list;
    for (const std::string& part : split(text_, ',')) {
      const int device = parse_count(part);
      if (device < 0 || device >= gpus) refuse("devices from 0 to " + std::to_string(gpus - 1) + ", as in 0,1");
      list.push_back(device);
    }
    return list;
  }

  // version reads 11.4 as 11040, the way cuDriverGetVersion gives it.
  int version(int unset) const {
    if (text_.empty()) return unset;
    const std::vector<std::string> parts = split(text_, '.');
    const int major = parse_count(parts[0]), minor = parts.size() == 2 ? parse_count(parts[1]) : -1;
    if (major < 10 || major > 99 || minor < 0 || minor > 9) refuse("a CUDA version from 10.0 on, such as 11.4");
    return major * 1000 + minor * 10;
  }

  [[noreturn]] void refuse(const std::string& wanted) const {
    fprintf(stderr, "sim-gpu: --%s (%s) is \"%s\", but needs %s\n", flag_.c_str(), variable_.c_str(), text_.c_str(),
            wanted.c_str());
    _Exit(2);
  }

 private:
  std::string flag_, variable_ = "SIMGPU_", text_;
};

struct Machine {
  int gpus = Setting("gpus").number(2, 1, max_devices);
  int host = Setting("host").number(0, 0, 255);
  int island_size = Setting("island-size").number(max_devices, 1, max_devices);
  int init_error = Setting("init-error").number(0, 0, 999);
  int driver_version = Setting("driver-version").version(13000);
  bool no_peer = Setting("no-peer").on();
  bool mig = Setting("mig").on();  // the devices are instances of one card
  bool exclusive = Setting("exclusive").on();
  int64_t memory = Setting("memory").size(int64_t(4) << 30);
  int64_t free_memory = Setting("free-memory").size(memory);  // the most that is reported as free
  int64_t link_speed = Setting("link-speed").size(0);         // bytes a second; 0 delays nothing
  std::vector<int> slow_link = Setting("slow-link").devices(gpus);
  std::vector<int> cgroup = Setting("cgroup").devices(gpus);  // empty hides nothing

  Machine() {
    if (free_memory > memory) Setting("free-memory").refuse("to be at most --memory");
    if (slow_link.empty()) return;
    if (slow_link.size() != 2 || slow_link[0] == slow_link[1]) Setting("slow-link").refuse("two devices, as in 1,0");
    if (link_speed == 0) Setting("slow-link").refuse("--link-speed too");
  }

  bool in_cgroup(int device) const { return cgroup.empty() || std::count(cgroup.begin(), cgroup.end(), device); }

  // peers reports whether two different devices can reach each other's memory.
  bool peers(int a, int b) const { return a != b && !no_peer && !mig && a / island_size == b / island_size; }

  double bytes_per_second(int from, int to) const {
    const bool slow = !slow_link.empty() && slow_link[0] == from && slow_link[1] == to;
    return slow ? link_speed / 10.0 : link_speed;
  }

  int card(int device) const { return mig ? 0 : device; }

  UUID card_uuid(int device) const { return make_uuid(card(device), false); }
  UUID uuid(int device) const { return make_uuid(device, mig); }

  // uuid_text and card_uuid_text are as nvidia-smi -L prints them.
  std::string uuid_text(int device) const { return format(mig ? "MIG" : "GPU", uuid(device)); }
  std::string card_uuid_text(int device) const { return format("GPU", card_uuid(device)); }

  // bus_id lies in a PCI domain that real machines lack, so sysfs knows nothing of it.
  std::string bus_id(int device) const {
    char text[16];
    snprintf(text, sizeof text, "51AD:%02X:00.0", 0xA0 + card(device));
    return text;
  }

 private:
  // The first bytes tell devices apart, since users shorten a UUID to its start.
  UUID make_uuid(int number, bool instance) const {
    UUID id;
    id.fill(instance ? 0x16 : 0x51);
    id[0] = 0xa0 + number;
    id[1] = host;
    return id;
  }

  static std::string format(std::string text, const UUID& id) {
    for (size_t i = 0; i < id.size(); i++) {
      if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
      text += {"0123456789abcdef"[id[i] / 16], "0123456789abcdef"[id[i] % 16]};
    }
    return text;
  }
};

inline const Machine& machine() {
  static const Machine settings;
  return settings;
}

}  // namespace simgpu
