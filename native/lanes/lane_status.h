#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "driver/error.h"

namespace execplace {

// What a scheduler's lanes tell it.
//
// A driver error fails a whole generation: all the commands enqueued before the scheduler takes the error.
// Lanes skip that generation's remaining work, so that no kernel runs on data that never arrived.
class LaneStatus {
 public:
  explicit LaneStatus(std::function<void()> wake) : wake_(std::move(wake)) {}

  void wake() const { wake_(); }
  // The same, for whoever may outlive the scheduler.
  std::function<void()> wakeFunction() const { return wake_; }

  uint64_t generation() const { return generation_; }
  bool hasFailed(uint64_t generation) const { return generation <= failedGeneration_; }

  // Must come before any timeline moves past the operation that failed.
  void fail(uint64_t generation, const Error& error) {
    {
      const std::lock_guard lock(mutex_);
      if (hasFailed(generation)) return;
      error_ = error;
      failedGeneration_ = generation;
    }
    wake();
  }

  std::optional<Error> takeError() {
    const std::lock_guard lock(mutex_);
    if (error_) ++generation_;
    return std::exchange(error_, std::nullopt);
  }

 private:
  std::function<void()> wake_;
  uint64_t generation_ = 1;  // the JavaScript thread's
  std::atomic<uint64_t> failedGeneration_{0};
  std::mutex mutex_;
  std::optional<Error> error_;
};

}  // namespace execplace
