#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "driver/error.h"
#include "lanes/demand.h"

namespace execplace {

// What one scheduler's lanes share to report to it: the way to wake it, and the driver error that it has yet
// to take.
//
// A generation is all the commands that are enqueued until the scheduler next takes an error. A driver error
// fails its whole generation. Lanes skip that generation's remaining work, so that no kernel runs on data
// that never arrived.
class LaneStatus {
 public:
  explicit LaneStatus(std::function<void()> wake) : wake_(std::move(wake)) {}

  // How often a preemptible stream has been held.
  std::atomic<uint64_t> holds{0};
  // Only work of a higher rank than this holds any of the scheduler's streams. JavaScript writes it.
  std::atomic<int> leastRank{kLowestRank};

  void wake() const { wake_(); }
  // A copy of wake(), for callers that may outlive the scheduler.
  std::function<void()> wakeFunction() const { return wake_; }

  uint64_t generation() const { return generation_; }
  bool hasFailed(uint64_t generation) const { return generation <= failedGeneration_; }

  // Call this before any timeline moves past the operation that failed.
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
  uint64_t generation_ = 1;  // used only on the JavaScript thread
  std::atomic<uint64_t> failedGeneration_{0};
  std::mutex mutex_;
  std::optional<Error> error_;
};

}  // namespace execplace
