#pragma once

#include <memory>

#include "driver/context.h"

namespace execplace {

class SpareStreams;

// A non-blocking stream whose kernels run on its context's SMs, whichever context is current.
class Stream {
 public:
  Stream(std::shared_ptr<Context> context, int urgency);

  // Waits for the stream's work, since the context may be destroyed next.
  ~Stream() {
    releaseIn(*context_, [this] {
      driver().cuStreamSynchronize.attempt(handle_);
      driver().cuStreamDestroy.attempt(handle_);
    });
  }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  cu::Stream handle() const { return handle_; }
  const Context& context() const { return *context_; }
  int urgency() const { return urgency_; }

 private:
  std::shared_ptr<Context> context_;
  std::shared_ptr<SpareStreams>
      spares_;  // only on CUDA 12.4, where they last as long as any stream of the context
  int urgency_;
  cu::Stream handle_ = nullptr;
};

}  // namespace execplace
