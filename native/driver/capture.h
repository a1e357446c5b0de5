#pragma once

#include "driver/driver.h"

namespace execplace {

// Captures what a function enqueues on a stream as a graph, without running it.
class Capture {
 public:
  // The capture is thread-local, so only this thread is barred from the calls that a capture forbids, and
  // other libraries' threads carry on.
  template <class Enqueue>
  Capture(cu::Stream stream, Enqueue enqueue) {
    driver().cuStreamBeginCapture(stream, cu::kCaptureThreadLocal);
    try {
      enqueue();
      driver().cuStreamEndCapture(stream, &graph_);
    } catch (...) {
      // A capture that is left open bars this thread from allocating and synchronizing.
      driver().cuStreamEndCapture.attempt(stream, &graph_);
      if (graph_) driver().cuGraphDestroy.attempt(graph_);
      throw;
    }
  }

  ~Capture() { driver().cuGraphDestroy.attempt(graph_); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  cu::Graph graph() const { return graph_; }

  bool isEmpty() const {
    size_t count = 0;
    driver().cuGraphGetNodes(graph_, nullptr, &count);
    return count == 0;
  }

 private:
  cu::Graph graph_ = nullptr;
};

}  // namespace execplace
