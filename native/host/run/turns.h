// Lets the blocks of an observed launch take turns, each on a CPU thread of its own, so that they can wait
// for each other. The observer is called by one thread at a time.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "host/host_kernel.h"

namespace execplace::host {

class Turns final : public MemoryObserver {
 public:
  explicit Turns(MemoryObserver& observer) : observer_(observer) {}

  // Waits until every thread that asked earlier has had its turn.
  void lock() {
    thread_local std::condition_variable own;
    std::unique_lock lock(mutex_);
    queue_.push_back(&own);
    own.wait(lock, [this] { return queue_.front() == &own; });
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    queue_.pop_front();
    if (!queue_.empty()) queue_.front()->notify_one();
  }

  // Refuses all later accesses, since the blocks that are left may be waiting for one that has stopped.
  void cancel() { isCancelled_ = true; }

  bool access(uintptr_t address, size_t bytes, bool isWrite) override {
    return countAccess() && observer_.access(address, bytes, isWrite);
  }

  bool accessPrivateGlobal() override { return countAccess(); }

  void setCondition(uint64_t handle, unsigned value) override { observer_.setCondition(handle, value); }

 private:
  static constexpr uint64_t kAccessesPerTurn = 256;

  // A block that waits must read memory, so it cannot keep its turn. Returns false once cancelled.
  bool countAccess() {
    if (++accesses_ % kAccessesPerTurn == 0) {
      unlock();
      lock();
    }
    return !isCancelled_;
  }

  MemoryObserver& observer_;
  std::mutex mutex_;
  std::deque<std::condition_variable*> queue_;  // the first has the turn
  // Only the thread that has the turn uses these.
  uint64_t accesses_ = 0;
  bool isCancelled_ = false;
};

}  // namespace execplace::host
