#pragma once

#include "driver/driver.h"

namespace execplace {

// Lets this thread allocate, free, poll and wait while another library captures a stream. In CUDA's default
// mode a capture bars every thread from such calls: the call fails, and invalidates the capture too. The
// relaxed mode is safe here, since our calls never involve the captured stream.
class CaptureExemption {
 public:
  CaptureExemption() : isExempt_(exchange()) {}
  ~CaptureExemption() {
    if (isExempt_) exchange();
  }
  CaptureExemption(const CaptureExemption&) = delete;
  CaptureExemption& operator=(const CaptureExemption&) = delete;

 private:
  bool exchange() {
    return driver().cuThreadExchangeStreamCaptureMode.attemptTwice(&otherMode_) == cu::kSuccess;
  }

  int otherMode_ = cu::kCaptureRelaxed;
  bool isExempt_;
};

}  // namespace execplace
