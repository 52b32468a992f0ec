// CUDA IPC: another process opens the allocation's memfd through /proc.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory.h"

namespace simgpu {

// IPCHandle is CUipcMemHandle.
struct IPCHandle {
  int process, file;
  int host, device;
  uint64_t inode;  // tells the memfd from a later file with the same number
  uint64_t size;
  char unused[32];
};
static_assert(sizeof(IPCHandle) == 64);

static uint64_t inode_of(int file) {
  struct stat status;
  require(fstat(file, &status) == 0, invalid_value);
  return status.st_ino;
}

extern "C" Result cuIpcGetMemHandle(IPCHandle* handle, uintptr_t address) {
  return api([&] {
    current();
    const auto memory = find_allocation(address);
    require(memory && memory->kind == Kind::device && memory->holds(address, 1), invalid_value);
    *handle = {getpid(), memory->file, machine().host, memory->device, inode_of(memory->file), memory->size, {}};
  });
}

// A device that only CUDA_VISIBLE_DEVICES hides is within reach, as it has been since CUDA 10.1.
static void require_reach(const IPCHandle& handle, int importer) {
  require(handle.process != getpid(), invalid_context);
  require(handle.host == machine().host, invalid_value);
  if (handle.device == importer) return;
  require(machine().in_cgroup(handle.device) && !machine().mig, invalid_value);
  require(machine().peers(importer, handle.device), peer_access_unsupported);
}

extern "C" Result cuIpcOpenMemHandle_v2(uintptr_t* address, IPCHandle handle, unsigned) {
  return api([&] {
    require_reach(handle, current().device);
    const std::string path = "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
    const auto memory = std::make_shared<Allocation>(Kind::imported, handle.size);
    memory->device = handle.device;
    memory->file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(inode_of(memory->file) == handle.inode, invalid_value);
    memory->map_file();
    *address = add_allocation(memory);
  });
}

extern "C" Result cuIpcCloseMemHandle(uintptr_t address) {
  return api([&] {
    current();
    require(remove_allocation(address, Kind::imported), invalid_value);
  });
}

}  // namespace simgpu
