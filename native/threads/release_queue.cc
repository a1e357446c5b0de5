#include "threads/release_queue.h"

#include <deque>
#include <mutex>
#include <thread>

#include "threads/exit_gate.h"

namespace execplace {
namespace {

struct ReleaseQueue {
  std::mutex mutex;
  std::deque<std::shared_ptr<void>> objects;
  bool isRunning = false;

  void run() {
    for (;;) {
      const ExitGate gate;
      std::shared_ptr<void> object;  // declared first, so it is dropped after the lock is released
      const std::lock_guard lock(mutex);
      isRunning = !objects.empty();
      if (!isRunning) return;
      object = std::move(objects.front());
      objects.pop_front();
    }
  }
};

}  // namespace

void dropLater(std::shared_ptr<void> object) {
  if (!object) return;
  static auto* const queue = new ReleaseQueue;
  const std::lock_guard lock(queue->mutex);
  queue->objects.push_back(std::move(object));
  if (queue->isRunning) return;
  std::thread(&ReleaseQueue::run, queue).detach();
  queue->isRunning = true;
}

}  // namespace execplace
