#include "threads/copy_pool.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace execplace {
namespace {

// Its threads last as long as the process. Starting one maps a stack, which waits for the page faults of the
// copies under way.
class CopyPool {
 public:
  void run(CopyPriority priority, size_t chunks, const std::function<void(size_t)>& copyChunk) {
    Copy copy{.priority = priority, .chunks = chunks, .copyChunk = copyChunk};
    std::unique_lock lock(mutex_);
    while (threads_ < wantedThreads_ && tryStartThread()) ++threads_;
    queue_.insert(std::ranges::upper_bound(queue_, priority, std::greater(), &Copy::priority), &copy);
    queued_.notify_all();
    while (copy.taken < chunks) copyNextChunk(copy, lock);
    finished_.wait(lock, [&] { return copy.done == chunks; });
  }

 private:
  struct Copy {
    const CopyPriority priority;
    const size_t chunks;
    const std::function<void(size_t)>& copyChunk;
    size_t taken = 0;
    size_t done = 0;
  };

  // If the system allows no more threads, the caller copies with those that there are, or alone.
  bool tryStartThread() {
    try {
      std::thread thread(&CopyPool::serve, this);
      pthread_setname_np(thread.native_handle(), "execplace copy");
      thread.detach();
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      queued_.wait(lock, [this] { return !queue_.empty(); });
      copyNextChunk(*queue_.front(), lock);
    }
  }

  void copyNextChunk(Copy& copy, std::unique_lock<std::mutex>& lock) {
    const size_t index = copy.taken++;
    if (copy.taken == copy.chunks) std::erase(queue_, &copy);
    lock.unlock();
    copy.copyChunk(index);
    lock.lock();
    if (++copy.done == copy.chunks) finished_.notify_all();
  }

  // A quarter of the cores is left for the callers and the lanes.
  const unsigned wantedThreads_ = std::min(std::thread::hardware_concurrency(), 16U) * 3 / 4;
  unsigned threads_ = 0;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable finished_;
  // The copies with a chunk that no thread has taken, in the order of service.
  std::vector<Copy*> queue_;
};

}  // namespace

void runOnCopyPool(CopyPriority priority, size_t chunks, const std::function<void(size_t)>& copyChunk) {
  static auto* const pool = new CopyPool;
  if (chunks > 0) pool->run(priority, chunks, copyChunk);
}

}  // namespace execplace
