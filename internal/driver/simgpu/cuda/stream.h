// Streams, whose work runs as late as CUDA allows: when someone waits for it.
// A program that forgets a wait then reads stale bytes every time, not by chance.
//
// Time is modelled apart from that. Work gets its due time when it is queued, and
// only copies over a link take any. Work is complete once it has run and is due.
#pragma once

#include <deque>
#include <functional>

#include "context.h"
#include "shared_state.h"

namespace simgpu {

struct Stream {
  explicit Stream(Context& context) : context(&context) {}

  Context* context;
  std::deque<std::function<void()>> pending;
  uint64_t queued = 0;      // pieces of work ever queued
  uint64_t polled = 0;      // how many of them a query has asked about
  Clock::time_point due{};  // of the last one

  uint64_t ran() const { return queued - pending.size(); }

  // ready returns when the stream would reach work that is queued now.
  Clock::time_point ready() const { return std::max(due, Clock::now()); }

  void enqueue(std::function<void()> work) {
    pending.push_back(std::move(work));
    queued++;
  }
};

// find_stream needs a current context. The default stream is not simulated.
std::shared_ptr<Stream> find_stream(Stream* handle);

// A Mark is the point in a stream behind its first count pieces of work.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t count;
  Clock::time_point due;

  static Mark end_of(const std::shared_ptr<Stream>& stream) { return {stream, stream->queued, stream->ready()}; }

  // run runs the work before the mark, and of other streams only what that work waits for.
  void run() const;

  // wait is run, and then sleeps until the mark is due. Other threads may use the driver meanwhile.
  void wait() const;

  // poll reports whether the work is complete, and runs it if it is due.
  bool poll() const;

  bool complete() const { return stream->ran() >= count && Clock::now() >= due; }
};

}  // namespace simgpu
