// The record of a timed event, which notes when its stream got there.
#pragma once

#include <chrono>

#include "simulator/engine/work.h"

namespace execplace::simulator {

class StampWork final : public Work {
 public:
  const char* name() const override { return "time stamp"; }

  Effects run(const Execution& /*self*/, const Device& /*device*/) const override {
    time_ = std::chrono::steady_clock::now();
    return {};
  }

  // Valid only once the engine counts this work as done.
  std::chrono::steady_clock::time_point time() const { return time_; }

 private:
  mutable std::chrono::steady_clock::time_point time_;
};

}  // namespace execplace::simulator
