// cuda.h allows a green context to be current on only one thread at a time. This lock enforces that.
//
// A JavaScript thread blocks in acquire(), which is reentrant. A background thread, which runs bodies in C or
// Python, uses tryAcquire(), holds one lock at a time, and gives way to reservations. So the event loop can
// reserve the lock first, and need not block behind such a body.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "threads/doorbell.h"

namespace execplace {

class ContextLock {
 public:
  // Holds the lock until it is destroyed. The lock must outlive it.
  using Guard = std::unique_ptr<ContextLock, void (*)(ContextLock*)>;

  static Guard noGuard() { return {nullptr, nullptr}; }

  Guard acquire();

  // For background threads. If it returns an empty guard, `waiter` is rung when the caller should try again.
  Guard tryAcquire(const std::shared_ptr<Doorbell>& waiter);

  // Keeps background threads from acquiring the lock until unreserve(). If one holds it now, this returns
  // false, and calls `onReleased` when that thread has released it.
  bool reserve(std::function<void()> onReleased);
  void unreserve();

 private:
  void release();
  void notifyWaiters(std::unique_lock<std::mutex> lock);

  std::mutex mutex_;
  std::condition_variable released_;
  std::thread::id holder_;
  int depth_ = 0;
  bool isHeldInBackground_ = false;
  int reservations_ = 0;
  std::vector<std::function<void()>> onReleased_;
  std::vector<std::shared_ptr<Doorbell>> waiters_;
};

}  // namespace execplace
