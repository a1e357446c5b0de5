#include "driver/picked_streams.h"

#include <algorithm>

#include "threads/weak_registry.h"

namespace execplace {
namespace {

// The limit for each urgency.
constexpr int kMaxStreams = 4;

}  // namespace

std::shared_ptr<PickedStreams> PickedStreams::of(const std::shared_ptr<Context>& context) {
  static auto* const byContextId = new WeakRegistry<uint64_t, PickedStreams>;
  return byContextId->obtain(context->id(), context);
}

PickedStreams::PickedStreams(std::shared_ptr<Context> context)
    : context_(std::move(context)), maxUrgency_(context_->maxUrgency()) {}

cu::Stream PickedStreams::pick(int priority) {
  const int urgency = std::clamp(priority, 0, maxUrgency_);
  std::unique_lock lock(mutex_);
  auto& [claim, streams, next] = byUrgency_.try_emplace(urgency, *context_).first->second;
  for (;;) {
    if (next >= static_cast<size_t>(std::min(kMaxStreams, claim.share()))) next = 0;
    if (next < streams.size()) return streams[next++]->handle();
    // On CUDA 12.4 creating a stream may wait for a body, which may itself pick one.
    lock.unlock();
    auto stream = std::make_shared<Stream>(context_, urgency);
    lock.lock();
    streams.push_back(std::move(stream));
  }
}

void PickedStreams::synchronize() {
  std::vector<std::shared_ptr<Stream>> all;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [urgency, roundRobin] : byUrgency_)
      all.insert(all.end(), roundRobin.streams.begin(), roundRobin.streams.end());
  }
  releaseIn(*context_, [&] {
    for (const auto& stream : all) driver().cuStreamSynchronize.attempt(stream->handle());
  });
}

}  // namespace execplace
