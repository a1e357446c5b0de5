#include "driver/context_lock.h"

#include <algorithm>
#include <utility>

#include "driver/error.h"
#include "threads/exit_gate.h"

namespace execplace {
namespace {

// A thread holds this for as long as it holds any context lock from acquire(). Otherwise two threads that
// nest two contexts in opposite orders would deadlock. Never destroyed: threads may still use it while the
// process exits.
std::recursive_timed_mutex& lockOrderMutex() {
  static auto* const instance = new std::recursive_timed_mutex;
  return *instance;
}

// Waits in short steps, and gives up once the process is exiting. A thread that calls exit while it holds the
// lock goes on to join the Workers, and would deadlock with one that waits for the lock.
template <class TryFor>
void keepTrying(TryFor tryFor) {
  while (!tryFor(std::chrono::milliseconds(10))) {
    if (ExitGate::isClosed()) throw Error("CLOSED", "The process is exiting");
  }
}

}  // namespace

ContextLock::Guard ContextLock::acquire() {
  std::unique_lock lock(mutex_);
  if (holder_ != std::this_thread::get_id()) {
    lock.unlock();
    std::unique_lock outer(lockOrderMutex(), std::defer_lock);
    keepTrying([&](auto limit) { return outer.try_lock_for(limit); });
    lock.lock();
    ++reservations_;
    keepTrying([&](auto limit) { return released_.wait_for(lock, limit, [this] { return depth_ == 0; }); });
    --reservations_;
    holder_ = std::this_thread::get_id();
    outer.release();
  }
  ++depth_;
  return {this, [](ContextLock* held) { held->release(); }};
}

ContextLock::Guard ContextLock::tryAcquire(const std::shared_ptr<Doorbell>& waiter) {
  const std::lock_guard lock(mutex_);
  if (depth_ > 0 || reservations_ > 0) {
    if (std::ranges::find(waiters_, waiter) == waiters_.end()) waiters_.push_back(waiter);
    return noGuard();
  }
  holder_ = std::this_thread::get_id();
  depth_ = 1;
  isHeldInBackground_ = true;
  return {this, [](ContextLock* held) { held->release(); }};
}

bool ContextLock::reserve(std::function<void()> onReleased) {
  const std::lock_guard lock(mutex_);
  ++reservations_;
  if (isHeldInBackground_) onReleased_.push_back(std::move(onReleased));
  return !isHeldInBackground_;
}

void ContextLock::unreserve() {
  std::unique_lock lock(mutex_);
  if (--reservations_ == 0 && depth_ == 0) notifyWaiters(std::move(lock));
}

void ContextLock::release() {
  std::unique_lock lock(mutex_);
  if (--depth_ > 0) return;
  holder_ = {};
  if (!std::exchange(isHeldInBackground_, false)) lockOrderMutex().unlock();
  released_.notify_all();
  notifyWaiters(std::move(lock));
}

void ContextLock::notifyWaiters(std::unique_lock<std::mutex> lock) {
  const auto callbacks = std::exchange(onReleased_, {});
  const auto waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (const auto& callback : callbacks) callback();
  for (const auto& waiter : waiters) waiter->ring();
}

}  // namespace execplace
