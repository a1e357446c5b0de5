// Streams that are being captured, and the calls that a capture forbids.
#pragma once

#include <thread>

#include "simulator/model/graph.h"

namespace execplace::simulator {

// CUstreamCaptureMode, beside those in cuda_abi.h
inline constexpr int kCaptureGlobal = 0;

// A stream capture in progress. Its stream owns it.
struct Capture {
  // A forbidden call invalidates the capture, which then accepts no more work but must still be ended.
  [[noreturn]] void refuse(Result result) {
    isInvalidated = true;
    throw DriverError{result};
  }

  const Stream& stream;
  int mode;
  std::thread::id thread;
  Graph graph;
  bool isInvalidated = false;
};

// Every method needs the machine's lock.
class Captures {
 public:
  void begin(Stream& stream, int mode);
  // Returns the graph, or null if the capture was invalidated.
  std::shared_ptr<Graph> end(Stream& stream);

  // Sets the calling thread's mode, which says whose captures restrict it, and returns the one before.
  static int exchangeThreadMode(int mode);

  // Whether a blocking stream of the context is being captured, which leaves its legacy stream unusable.
  bool hasBlocking(const Context& context) const;

  // For a call that allocates, frees, waits or polls, which a launch of the graph would not repeat.
  void requireUnsafeCallAllowed();
  // For a call that asks about all the work of a context, on any thread and in any mode.
  void requireNoneIn(const Context& context);
  // For a use of the context's legacy stream, which would have to wait for its blocking streams.
  void requireNoneBlocking(const Context& context);

 private:
  template <class Predicate>
  void refuseIfAny(Result result, Predicate forbids);

  std::vector<std::weak_ptr<Capture>> begun_;
};

}  // namespace execplace::simulator
