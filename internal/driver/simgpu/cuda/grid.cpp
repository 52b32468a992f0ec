// Blocks run one after another, and each thread of a block is a fiber. A thread
// runs until it reaches a barrier or ends, and then hands over to the next ready one.
// A barrier releases threads in the order they came, so a warp's lanes always run in order.
#include "grid.h"

#include <cstdarg>

#include "access.h"
#include "device.h"
#include "fiber.h"

namespace simgpu {

Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

// A Barrier gathers the threads of a block or a warp. One that has ended is not waited for.
struct Barrier {
  unsigned living = 0;
  std::vector<unsigned> waiting;
  unsigned rounds = 0;  // how often it has opened
  unsigned votes = 0;   // of the waiting threads
  unsigned result = 0;  // the last round's votes, which all read before the next round can end
};

constexpr unsigned shift_history = 32;

struct Warp {
  Barrier barrier;
  // Even and odd rounds have their own values, since a lane can be one round ahead of another.
  uint64_t values[2][warp_size];
  uint64_t shifted[shift_history][warp_size];  // what each lane passed to warp_shift_up
  unsigned shifts[warp_size];                  // how much of that history each lane has filled
};

// The odd cache line keeps the tops of the stacks out of each other's cache sets.
alignas(64) char stacks[max_block_threads][(64 << 10) + 64];
alignas(16) char shared_memory[max_shared_bytes];

std::vector<Continuation> starts;         // of each fiber made so far
Continuation threads[max_block_threads];  // where each thread goes on
Continuation launcher;                    // where run_block goes on

const Launch* running;
Barrier block;
Warp warps[max_block_threads / warp_size];
std::vector<unsigned> ready;  // a stack, so a warp gets as far as it can before the next starts
Result trapped;
char trap_message[256];

Warp& own_warp() { return warps[threadIdx.x / warp_size]; }

// next_thread returns where to go on: in a ready thread, or else in the launcher.
Continuation& next_thread() {
  if (ready.empty()) return launcher;
  threadIdx.x = ready.back();
  ready.pop_back();
  return threads[threadIdx.x];
}

void open_if_full(Barrier& barrier) {
  if (barrier.waiting.size() < barrier.living) return;
  ready.insert(ready.end(), barrier.waiting.rbegin(), barrier.waiting.rend());
  barrier.waiting.clear();
  barrier.result = barrier.votes;
  barrier.votes = 0;
  barrier.rounds++;
}

unsigned arrive(Barrier& barrier, unsigned bits) {
  Continuation& self = threads[threadIdx.x];
  barrier.votes |= bits;
  barrier.waiting.push_back(threadIdx.x);
  open_if_full(barrier);
  suspend(self, next_thread());
  return barrier.result;
}

void thread_body() {
  running->kernel->run_thread(running->arguments.data());
  for (Barrier* barrier : {&block, &own_warp().barrier}) {
    barrier->living--;
    open_if_full(*barrier);
  }
  resume(next_thread());
}

void run_block() {
  block = {};
  for (Warp& warp : warps) warp.barrier = {};
  ready.clear();
  for (unsigned thread = blockDim.x; thread-- > 0;) {
    threads[thread] = starts[thread];
    ready.push_back(thread);
    block.living++;
    warps[thread / warp_size].barrier.living++;
    warps[thread / warp_size].shifts[thread % warp_size] = 0;
  }
  trapped = success;
  suspend(launcher, next_thread());

  const char* name = running->name.c_str();
  if (trapped) fail(trapped, "kernel %s, block %u, thread %u: %s", name, blockIdx.x, threadIdx.x, trap_message);
  if (block.living) fail(launch_failed, "kernel %s, block %u: threads wait at different barriers", name, blockIdx.x);
}

}  // namespace

void run_grid(const Launch& launch) {
  for (size_t i = starts.size(); i < launch.threads; i++) {
    starts.push_back(new_fiber(stacks[i], sizeof stacks[i], thread_body));
  }
  const Kernel& kernel = *launch.kernel;
  const Access access(*launch.context, {{stacks, sizeof stacks},
                                        {kernel.image_start, size_t(kernel.image_end - kernel.image_start)},
                                        {shared_memory, launch.shared_bytes},
                                        {launch.arguments.data(), launch.arguments.size() * sizeof(uint64_t)}});
  running = &launch;
  gridDim.x = launch.blocks;
  blockDim.x = launch.threads;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block();
}

// An exception cannot leave a fiber, so the launcher throws it.
void trap(Result fault, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(trap_message, sizeof trap_message, format, arguments);
  va_end(arguments);
  trapped = fault;
  resume(launcher);
}

void* dynamic_shared_memory() { return shared_memory; }

unsigned block_vote(unsigned bits) { return arrive(block, bits); }

static void require_all_lanes(unsigned mask) {
  if (mask != ~0u) trap(not_supported, "a warp function on only some lanes is not simulated");
}

unsigned warp_vote(unsigned mask, unsigned bits) {
  require_all_lanes(mask);
  return arrive(own_warp().barrier, bits);
}

uint64_t warp_exchange(unsigned mask, uint64_t value, int lane) {
  Warp& warp = own_warp();
  uint64_t* values = warp.values[warp.barrier.rounds % 2];
  values[threadIdx.x % warp_size] = value;
  warp_vote(mask, 0);
  return unsigned(lane) < warp_size ? values[lane] : value;
}

// Prefix sums would cause most switches if this waited. It need not, since the earlier
// lanes have run already. The warp meets only before its history is overwritten.
uint64_t warp_shift_up(unsigned mask, uint64_t value, unsigned by) {
  require_all_lanes(mask);
  Warp& warp = own_warp();
  const unsigned lane = threadIdx.x % warp_size;
  if (warp.shifts[lane] == shift_history) {
    arrive(warp.barrier, 0);
    warp.shifts[lane] = 0;
  }
  uint64_t* values = warp.shifted[warp.shifts[lane]++];
  values[lane] = value;
  return lane >= by ? values[lane - by] : value;
}

}  // namespace simgpu
