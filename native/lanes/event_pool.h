#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "driver/driver.h"

namespace execplace {

// An event is shared, so that another lane can hold it for as long as it takes to issue a wait for it.
using Event = std::shared_ptr<const cu::Event>;

// The reusable events of one lane and its helpers. Every call needs that lane's context current.
class EventPool {
 public:
  Event take() {
    if (Event event = takeSpare()) return event;
    cu::Event handle = nullptr;
    driver().cuEventCreate(&handle, cu::kEventDisableTiming);
    return std::make_shared<const cu::Event>(handle);
  }

  void give(Event event) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(std::move(event));
  }

  void destroyAll() noexcept {
    for (const Event& event : spare_) {
      while (!isUnshared(event)) std::this_thread::yield();
      driver().cuEventDestroy.attempt(*event);
    }
    spare_.clear();
  }

 private:
  // A stream wait binds to the event's latest record. So an event is not reused while another thread still
  // holds it to issue a wait.
  Event takeSpare() {
    const std::lock_guard lock(mutex_);
    if (spare_.empty() || !isUnshared(spare_.front())) return nullptr;
    Event event = std::move(spare_.front());
    spare_.pop_front();
    return event;
  }

  // use_count() is a relaxed load. The fence puts the other lanes' last uses before what comes next.
  static bool isUnshared(const Event& event) {
    if (event.use_count() > 1) return false;
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
  }

  std::mutex mutex_;
  std::deque<Event> spare_;
};

}  // namespace execplace
