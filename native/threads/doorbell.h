#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace execplace {

// Wakes one thread. A ring stays pending until that thread consumes it, so none is lost.
class Doorbell {
 public:
  void ring() {
    {
      const std::lock_guard lock(mutex_);
      hasRung_ = true;
    }
    changed_.notify_one();
  }

  bool consume() { return hasRung_.load(std::memory_order_relaxed) && hasRung_.exchange(false); }

  void sleep() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return hasRung_.load(); });
  }

  void sleep(std::chrono::nanoseconds limit) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [this] { return hasRung_.load(); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> hasRung_{false};
};

}  // namespace execplace
