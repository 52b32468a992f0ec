#include "stream.h"

#include <thread>

namespace simgpu {

static Handles<Stream> streams;

std::shared_ptr<Stream> find_stream(Stream* handle) {
  current();
  return streams.at(handle);
}

void Mark::run() const {
  Result& fault = stream->context->fault;
  while (stream->ran() < count && fault == success) {
    const std::function<void()> work = std::move(stream->pending.front());
    stream->pending.pop_front();
    try {
      work();
    } catch (Result failure) {
      fault = failure;
    }
  }
  require(fault == success, fault);
}

// Running first hides the real time of a copy inside its modelled time.
void Mark::wait() const {
  run();
  driver_mutex.unlock();
  std::this_thread::sleep_until(due);
  driver_mutex.lock();
}

bool Mark::poll() const {
  if (Clock::now() < due) return false;
  // Where nothing takes time, a first refusal makes the caller's polling loop go round.
  if (machine().link_speed == 0 && count > std::max(stream->ran(), stream->polled)) {
    stream->polled = count;
    return false;
  }
  run();
  return true;
}

extern "C" Result cuStreamCreate(Stream** handle, unsigned) {
  return api([&] { *handle = streams.add(Stream(current())); });
}

// The work of a destroyed stream still runs, and nobody can ask for it later.
extern "C" Result cuStreamDestroy_v2(Stream* handle) {
  return api([&] {
    Mark::end_of(find_stream(handle)).run();
    streams.remove(handle);
  });
}

extern "C" Result cuStreamSynchronize(Stream* handle) {
  return api([&] { Mark::end_of(find_stream(handle)).wait(); });
}

extern "C" Result cuStreamQuery(Stream* handle) {
  bool done = true;
  const Result result = api([&] { done = Mark::end_of(find_stream(handle)).poll(); });
  return done ? result : not_ready;
}

}  // namespace simgpu
