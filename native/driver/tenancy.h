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

class Tenancy {
 public:
  // Lasts until it is destroyed. The tenancy must outlive it.
  using Turn = std::unique_ptr<Tenancy, void (*)(Tenancy*)>;

  static Turn noTurn() { return {nullptr, nullptr}; }

  Turn wait();

  // For background threads. If it gives no turn, `waiter` rings when it is worth asking again.
  Turn attempt(const std::shared_ptr<Doorbell>& waiter);

  // Keeps background threads out until unreserve(). If one is inside, this returns false and calls `onVacant`
  // when it has left.
  bool reserve(std::function<void()> onVacant);
  void unreserve();

 private:
  void leave();
  void announce(std::unique_lock<std::mutex> lock);

  std::mutex mutex_;
  std::condition_variable vacated_;
  std::thread::id holder_;
  int depth_ = 0;
  bool isHeldInBackground_ = false;
  int reservations_ = 0;
  std::vector<std::function<void()>> onVacant_;
  std::vector<std::shared_ptr<Doorbell>> waiters_;
};

}  // namespace execplace
