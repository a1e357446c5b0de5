// cuda.h allows a green context to be current on one thread at a time. This says whose turn it is.
//
// A JavaScript thread waits for its turn, and may nest turns. A background thread, which runs bodies in C or
// Python, has one turn at a time and gives way to reservations. So the event loop need not wait for one.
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
  // Lasts until it is destroyed. The tenancy must outlive it.
  using Guard = std::unique_ptr<ContextLock, void (*)(ContextLock*)>;

  static Guard noGuard() { return {nullptr, nullptr}; }

  Guard acquire();

  // For background threads. If it gives no turn, `waiter` rings when it is worth asking again.
  Guard tryAcquire(const std::shared_ptr<Doorbell>& waiter);

  // Keeps background threads out until unreserve(). If one is inside, this returns false and calls `onVacant`
  // when it has left.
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
