#include "lanes/stream_issuer.h"

#include <algorithm>

#include "driver/slab.h"
#include "lanes/callee.h"
#include "lanes/graph.h"
#include "lanes/launch.h"
#include "nvtx/nvtx.h"

namespace execplace {
namespace {

// How many commands one stream may issue before the lane moves on to its next stream.
constexpr int kMaxCommandsPerPass = 16;

// A launch blocks once about 1,020 are queued on its stream, and would stall the lane's other streams too.
constexpr uint64_t kMaxOperationsInFlight = 512;

// A graph launch takes several slots of the stream's queue, and more the wider the graph is.
constexpr size_t kMaxGraphsInFlight = 16;

}  // namespace

StreamIssuer::StreamIssuer(std::shared_ptr<Stream> stream, std::shared_ptr<StreamTimeline> timeline,
                           std::shared_ptr<CopyTenant> tenant, LaneResources& lane)
    : stream_(std::move(stream)),
      timeline_(std::move(timeline)),
      lane_(lane),
      issued_(timeline_->completed),
      pacer_(stream_->handle(), std::move(tenant), lane.events),
      timer_(*stream_, *timeline_) {}

bool StreamIssuer::issueSome() {
  int count = 0;
  for (; count < kMaxCommandsPerPass && !batches_.empty(); ++count) {
    if (!watched_.empty() && issued_ - timeline_->completed >= kMaxOperationsInFlight) break;
    CommandBatch& batch = batches_.front();
    const Command command(&batch.words[cursor_]);
    generation_ = batch.generation;
    if (!issue(command)) break;
    cursor_ += command.length();
    if (cursor_ == batch.words.size()) {
      batches_.pop_front();
      cursor_ = 0;
    }
    if (command.opcode() == Opcode::kReplay) return true;  // one graph launch takes as long as a whole pass
  }
  return count > 0;
}

bool StreamIssuer::issue(Command command) {
  if (command.opcode() == Opcode::kWait) return wait(command);
  if (command.opcode() == Opcode::kReplay && !canReplay(command)) return false;
  if (command.isTimed() && !timer_.start(issued_ + 1)) return false;
  if (command.opcode() == Opcode::kHandOver && !handOver()) return false;
  if (command.opcode() == Opcode::kCall && !call(command)) return false;
  try {
    if (!lane_.status.hasFailed(generation_) && !perform(command)) return false;
  } catch (const Error& error) {
    lane_.status.fail(generation_, error);
  }
  if (!command.isOperation()) return true;
  ++issued_;
  label_.clear();
  if (command.isTimed()) timer_.stop();
  if (command.records()) record(command.isWatched());
  return true;
}

bool StreamIssuer::wait(Command& command) {
  auto* other = command.pointer<StreamTimeline*>();
  const uint64_t position = command.wide();
  if (const bool isOnLane = command.word() != 0; isOnLane) return other->completed >= position;
  const std::optional<Event> event = other->eventCovering(position, lane_.doorbell);
  if (!event) return false;
  if (!*event) return true;
  try {
    driver().cuStreamWaitEvent(stream_->handle(), **event, 0);
  } catch (const Error& error) {
    // Later work relies on this wait, so if the stream cannot wait, the lane blocks on the event instead.
    lane_.status.fail(generation_, error);
    driver().cuEventSynchronize.attempt(**event);
  }
  return true;
}

// Lends the stream to JavaScript, and returns whether it has been handed back.
bool StreamIssuer::handOver() {
  const uint64_t position = issued_ + 1;
  if (timeline_->handedOver.exchange(position) != position) lane_.status.wake();
  return timeline_->handedBack == position;
}

// Passes a body to its callee, once, and returns whether the callee has replied.
bool StreamIssuer::call(Command command) {
  const uint64_t position = issued_ + 1;
  if (latestCall_ != position) {
    // The callee may reply after the Worker that sent the call has ended, and this lane with it. So the reply
    // captures shared pointers, and not `this`.
    auto reply = [timeline = timeline_, position, lane = lane_.doorbell,
                  wake = lane_.status.wakeFunction()](std::string text) {
      timeline->reply(position, std::move(text));
      lane->ring();
      wake();
    };
    auto* callee = command.pointer<Callee*>();
    BodyCall bodyCall{command.text(), stream_, std::move(reply)};
    const nvtx::Range range(label_);
    if (lane_.status.hasFailed(generation_)) {
      bodyCall.reply({});
    } else if (!callee->tryCall(bodyCall, lane_.doorbell)) {
      return false;
    }
    latestCall_ = position;
    label_.clear();
  }
  return timeline_->handedBack == position;
}

// Returns false if the command has more to issue.
bool StreamIssuer::perform(Command& command) {
  const nvtx::Range range(label_);
  switch (command.opcode()) {
    case Opcode::kLabel:
      label_ = command.text();
      break;
    case Opcode::kSelect:
      launchConfig_.read(command);
      break;
    case Opcode::kLaunch:
      launchKernel(launchConfig_, command.rest(), stream_->handle());
      break;
    case Opcode::kReplay:
      replay(command);
      latestReplay_ = issued_ + 1;
      break;
    case Opcode::kFill:
      fill(command);
      break;
    case Opcode::kCopy:
      return pacer_.issue(issued_ + 1, {command.wide(), command.wide(), command.wide(),
                                        static_cast<CopyDirection>(command.word())});
    case Opcode::kPin: {
      auto* slab = command.pointer<Slab*>();
      slab->pin(static_cast<int>(command.word()));
      break;
    }
    default:
      break;
  }
  return true;
}

// Every graph launch has a watched event, so limiting the watched events limits the graphs in flight.
bool StreamIssuer::canReplay(Command command) {
  return watched_.size() < kMaxGraphsInFlight && !command.pointer<Graph*>()->isBuilding(lane_.doorbell);
}

void StreamIssuer::replay(Command& command) {
  auto* graph = command.pointer<Graph*>();
  const uint32_t copiesBefore = command.word();
  const uint32_t copiesAfter = command.word();
  const auto copy = [&] {
    const cu::Address to = command.wide();
    const cu::Address from = command.wide();
    driver().cuMemcpyAsync(to, from, command.wide(), stream_->handle());
  };
  const bool hasArguments = command.length() > 5 + 6 * (copiesBefore + copiesAfter);
  for (uint32_t i = 0; i < copiesBefore; ++i) copy();
  graph->launch(stream_->handle(), hasArguments ? command.rest() : nullptr);
  for (uint32_t i = 0; i < copiesAfter; ++i) copy();
}

// Fills memory with an 8-byte pattern of whole elements. The byte after the range may belong to another tile,
// so the length is never rounded up.
void StreamIssuer::fill(Command& command) {
  const cu::Address to = command.wide();
  const size_t bytes = command.wide();
  const uint32_t low = command.word();
  const uint32_t high = command.word();
  const cu::Stream stream = stream_->handle();
  if (low == high) {
    if ((to | bytes) % 4 == 0) {
      driver().cuMemsetD32Async(to, low, bytes / 4, stream);
    } else if ((to | bytes) % 2 == 0) {
      driver().cuMemsetD16Async(to, static_cast<uint16_t>(low), bytes / 2, stream);
    } else {
      driver().cuMemsetD8Async(to, static_cast<uint8_t>(low), bytes, stream);
    }
    return;
  }

  // The driver has no 64-bit memset: write one element, and keep doubling it.
  driver().cuMemsetD32Async(to, low, 1, stream);
  driver().cuMemsetD32Async(to + 4, high, 1, stream);
  for (size_t done = 8; done < bytes; done *= 2) {
    driver().cuMemcpyAsync(to + done, to, std::min(done, bytes - done), stream);
  }
}

void StreamIssuer::record(bool isWatched) {
  Event event;
  try {
    event = lane_.events.take();
    driver().cuEventRecord(*event, stream_->handle());
  } catch (const Error& error) {
    if (event) lane_.events.give(std::move(event));
    recover(error);
    return;
  }
  if (isWatched) watched_.push_back({issued_, *event});
  timeline_->record(issued_, std::move(event));
}

bool StreamIssuer::poll() {
  uint64_t reached = 0;
  for (; !watched_.empty(); watched_.pop_front()) {
    const auto& query = driver().cuEventQuery;
    const cu::Result result = query.attempt(watched_.front().event);
    if (result == cu::kNotReady) break;
    if (result != cu::kSuccess) {
      recover(driverError(query.name, result));
      return true;
    }
    reached = watched_.front().position;
  }
  // The timer is polled after the events, so that every operation about to show as completed has its
  // interval.
  const bool hasTimed = timer_.poll();
  const bool hasCopied = pacer_.poll(std::max<uint64_t>(reached, timeline_->completed));
  if (reached == 0) return hasTimed || hasCopied;
  const uint64_t before = timeline_->completed;
  timeline_->complete(reached, lane_.events);
  if (const uint64_t wakeAt = timeline_->wakeAt; before < wakeAt && wakeAt <= reached) lane_.status.wake();
  return true;
}

// After an event has failed to record or to be queried, only synchronizing the stream can tell that its work
// is over.
void StreamIssuer::recover(const Error& error) {
  lane_.status.fail(generation_, error);
  driver().cuStreamSynchronize.attempt(stream_->handle());
  watched_.clear();
  timeline_->complete(issued_, lane_.events);
  lane_.status.wake();
}

void StreamIssuer::finish(bool canWait) {
  // A body that has not returned, or a partly issued copy, may have enqueued work beyond issued_.
  const bool isBusy =
      std::max({issued_, timeline_->handedOver.load(), pacer_.position()}) > timeline_->completed;
  if (canWait && isBusy) driver().cuStreamSynchronize.attempt(stream_->handle());
  timeline_->complete(issued_, lane_.events);
  pacer_.finish();
  timer_.finish(canWait);
}

}  // namespace execplace
