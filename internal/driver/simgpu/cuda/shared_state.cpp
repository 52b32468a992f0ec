#include "shared_state.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "../machine.h"
#include "error.h"

namespace simgpu::shared_state {
namespace {

constexpr int max_processes = 512;

// The bytes to lock: one for each process's account, then one for each device.
constexpr int first_device_lock = max_processes;

// All zeros is an idle machine.
struct Contents {
  std::atomic<int64_t> accounts[max_processes][max_devices];  // bytes
  std::atomic<Clock::time_point> link_free[max_devices][max_devices];
};

int file;
Contents* contents;
int own_account;

flock byte_lock(short type, int byte) { return {type, SEEK_SET, byte, 1, 0}; }

bool set_lock(short type, int byte) {
  flock lock = byte_lock(type, byte);
  return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

bool alive(int account) {
  flock lock = byte_lock(F_WRLCK, account);
  return account == own_account || (fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

}  // namespace

void open() {
  const char* path = getenv("SIMGPU_LEDGER");
  if (!path) fail(operating_system, "SIMGPU_LEDGER is not set: start the command with ci/sim-gpu.sh");
  file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0 || ftruncate(file, sizeof(Contents)) != 0) {
    fail(operating_system, "%s, which lasts as long as the command of ci/sim-gpu.sh: %s", path, strerror(errno));
  }
  void* mapped = mmap(nullptr, sizeof(Contents), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(mapped != MAP_FAILED, out_of_memory);
  contents = static_cast<Contents*>(mapped);
  while (!set_lock(F_WRLCK, own_account)) {
    if (++own_account == max_processes) fail(operating_system, "more than %d processes", max_processes);
  }
  for (auto& bytes : contents->accounts[own_account]) bytes = 0;  // a dead process may have had it
}

int64_t used(int device) {
  int64_t total = 0;
  for (int account = 0; account < max_processes; account++) {
    const int64_t bytes = contents->accounts[account][device];
    if (bytes != 0 && alive(account)) total += bytes;
  }
  return total;
}

// Adding before checking keeps two processes from both taking the last room.
void charge(int device, int64_t bytes) {
  require(bytes >= 0 && bytes <= machine().memory - used(device), out_of_memory);
  contents->accounts[own_account][device] += bytes;
  if (used(device) > machine().memory) {
    refund(device, bytes);
    throw out_of_memory;
  }
}

void refund(int device, int64_t bytes) { contents->accounts[own_account][device] -= bytes; }

bool claim(int device) { return set_lock(F_WRLCK, first_device_lock + device); }

void unclaim(int device) { set_lock(F_UNLCK, first_device_lock + device); }

Clock::time_point book_link(int from, int to, Clock::time_point ready, size_t bytes) {
  const std::chrono::duration<double> seconds(bytes / machine().bytes_per_second(from, to));
  auto& link_free = contents->link_free[from][to];
  Clock::time_point before = link_free, end;
  do {
    end = std::max(before, ready) + std::chrono::ceil<Clock::duration>(seconds);
  } while (!link_free.compare_exchange_weak(before, end));
  return end;
}

}  // namespace simgpu::shared_state
