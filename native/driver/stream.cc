#include "driver/stream.h"

#include <mutex>
#include <vector>

#include "threads/weak_registry.h"

namespace execplace {

// CUDA 12.4 can create a green context's stream only while that context is current, and a body in C or Python
// keeps it current for as long as it runs. So streams are created ahead, for the event loop to take
// meanwhile.
class SpareStreams {
 public:
  explicit SpareStreams(std::shared_ptr<Context> context)
      : context_(std::move(context)), byUrgency_(context_->maxUrgency() + 1) {}

  ~SpareStreams() {
    releaseIn(*context_, [this] {
      for (const auto& streams : byUrgency_) {
        for (const cu::Stream stream : streams) driver().cuStreamDestroy.attempt(stream);
      }
    });
  }

  SpareStreams(const SpareStreams&) = delete;
  SpareStreams& operator=(const SpareStreams&) = delete;

  // Waits for a running body only if no spare of this urgency is left.
  cu::Stream take(int urgency) {
    ContextLock& lock = context_->activationLock;
    const bool isBodyRunning = !lock.reserve([] {});
    const ContextLock::Guard reservation(&lock, [](ContextLock* reserved) { reserved->unreserve(); });
    if (const cu::Stream spare = isBodyRunning ? pop(urgency) : nullptr) return spare;

    const Activation active(*context_);
    refill();
    return create(urgency);
  }

 private:
  // Enough for a tenant's 16 streams for kernels and 4 for copies, and the 4 of pickStream.
  static constexpr size_t kCount = 24;

  static cu::Stream create(int urgency) {
    cu::Stream stream = nullptr;
    driver().cuStreamCreateWithPriority(&stream, cu::kStreamNonBlocking, -urgency);
    return stream;
  }

  cu::Stream pop(int urgency) {
    const std::lock_guard lock(mutex_);
    std::vector<cu::Stream>& streams = byUrgency_.at(urgency);
    if (streams.empty()) return nullptr;
    const cu::Stream stream = streams.back();
    streams.pop_back();
    return stream;
  }

  void refill() {
    const std::lock_guard lock(mutex_);
    int urgency = 0;
    for (std::vector<cu::Stream>& streams : byUrgency_) {
      while (streams.size() < kCount) streams.push_back(create(urgency));
      ++urgency;
    }
  }

  std::shared_ptr<Context> context_;
  std::mutex mutex_;  // taken after the context's lock, never before
  std::vector<std::vector<cu::Stream>> byUrgency_;
};

Stream::Stream(std::shared_ptr<Context> context, int urgency)
    : context_(std::move(context)), urgency_(urgency) {
  if (context_->green() && !driver().cuGreenCtxStreamCreate.isPresent()) {
    static auto* const byContextId = new WeakRegistry<uint64_t, SpareStreams>;
    spares_ = byContextId->obtain(context_->id(), context_);
    handle_ = spares_->take(urgency);
    return;
  }
  const Activation active(context_->primaryOrSelf());
  if (context_->green()) {
    driver().cuGreenCtxStreamCreate(&handle_, context_->green(), cu::kStreamNonBlocking, -urgency);
  } else {
    driver().cuStreamCreateWithPriority(&handle_, cu::kStreamNonBlocking, -urgency);
  }
}

}  // namespace execplace
