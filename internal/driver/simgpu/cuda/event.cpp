// Events, which are marks in streams.
#include <optional>

#include "stream.h"

namespace simgpu {

struct Event {
  Context* context;
  std::optional<Mark> mark;  // an event that was never recorded counts as complete
};

static Handles<Event> events;

static std::optional<Mark> mark_of(Event* handle) {
  current();
  return events.at(handle)->mark;
}

extern "C" Result cuEventCreate(Event** handle, unsigned) {
  return api([&] { *handle = events.add({&current(), std::nullopt}); });
}

extern "C" Result cuEventDestroy_v2(Event* handle) {
  return api([&] { events.remove(handle); });
}

extern "C" Result cuEventRecord(Event* handle, Stream* stream_handle) {
  return api([&] {
    const auto stream = find_stream(stream_handle);
    const auto event = events.at(handle);
    require(event->context == stream->context, invalid_handle);
    event->mark = Mark::end_of(stream);
  });
}

extern "C" Result cuStreamWaitEvent(Stream* stream_handle, Event* handle, unsigned) {
  return api([&] {
    const auto stream = find_stream(stream_handle);
    if (const auto mark = mark_of(handle)) {
      stream->due = std::max(stream->due, mark->due);
      stream->enqueue([mark] { mark->run(); });
    }
  });
}

extern "C" Result cuEventSynchronize(Event* handle) {
  return api([&] {
    if (const auto mark = mark_of(handle)) mark->wait();
  });
}

extern "C" Result cuEventQuery(Event* handle) {
  bool done = true;
  const Result result = api([&] {
    if (const auto mark = mark_of(handle)) done = mark->poll();
  });
  return done ? result : not_ready;
}

// The time is the modelled one, in which kernels take none.
extern "C" Result cuEventElapsedTime(float* milliseconds, Event* start_handle, Event* end_handle) {
  return api([&] {
    const auto start = mark_of(start_handle), end = mark_of(end_handle);
    require(start && end && start->stream->context == end->stream->context, invalid_handle);
    require(start->complete() && end->complete(), not_ready);
    *milliseconds = std::chrono::duration<float, std::milli>(end->due - start->due).count();
  });
}

}  // namespace simgpu
