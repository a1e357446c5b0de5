#include "driver/picked_streams.h"

#include <algorithm>

namespace execplace {
namespace {

// For each urgency. By default a device has only 8 queues.
constexpr size_t kMostStreams = 4;

}  // namespace

std::shared_ptr<PickedStreams> PickedStreams::of(const std::shared_ptr<Context>& context) {
  static auto* const mutex = new std::mutex;
  static auto* const byContextId = new std::map<uint64_t, std::weak_ptr<PickedStreams>>;
  const std::lock_guard lock(*mutex);
  std::erase_if(*byContextId, [](const auto& entry) { return entry.second.expired(); });
  auto& entry = (*byContextId)[context->id()];
  auto streams = entry.lock();
  if (!streams) entry = streams = std::make_shared<PickedStreams>(context);
  return streams;
}

PickedStreams::PickedStreams(std::shared_ptr<Context> context)
    : context_(std::move(context)), maxUrgency_(context_->maxUrgency()) {}

cu::Stream PickedStreams::pick(int priority) {
  const int urgency = std::clamp(priority, 0, maxUrgency_);
  const std::lock_guard lock(mutex_);
  auto& streams = byUrgency_[urgency];
  if (streams.size() < kMostStreams) {
    streams.push_back(std::make_shared<Stream>(context_, urgency));
  } else {
    std::rotate(streams.begin(), streams.begin() + 1, streams.end());
  }
  return streams.back()->handle();
}

void PickedStreams::synchronize() {
  const auto all = [this] {
    const std::lock_guard lock(mutex_);
    return byUrgency_;
  }();
  releaseIn(*context_, [&] {
    for (const auto& [urgency, streams] : all) {
      for (const auto& stream : streams) driver().cuStreamSynchronize.attempt(stream->handle());
    }
  });
}

}  // namespace execplace
