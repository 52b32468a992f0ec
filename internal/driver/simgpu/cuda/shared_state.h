// What the processes of one simulated machine share: each one's device memory,
// exclusive devices, and how long each link is busy.
//
// The shared state is a file that ci/sim-gpu.sh makes and every process maps. A claim
// on anything is a lock on a byte of it, so a killed process leaves none behind.
#pragma once

#include <chrono>
#include <cstdint>

namespace simgpu {

using Clock = std::chrono::steady_clock;  // CLOCK_MONOTONIC, the same in all processes

namespace shared_state {

void open();

// used returns the bytes that all living processes hold on a device.
int64_t used(int device);

// charge adds to this process's bytes on a device, and fails if it has no room.
void charge(int device, int64_t bytes);
void refund(int device, int64_t bytes);

// claim reports whether this process got the device to itself.
bool claim(int device);
void unclaim(int device);

// book_link puts a copy, which can start at ready, behind the others on its link. It returns the copy's end.
Clock::time_point book_link(int from, int to, Clock::time_point ready, size_t bytes);

}  // namespace shared_state
}  // namespace simgpu
