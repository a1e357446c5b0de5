#include "lanes/stream_issuer.h"

#include <algorithm>

#include "driver/slab.h"
#include "lanes/callee.h"
#include "lanes/graph.h"
#include "lanes/operations.h"
#include "nvtx/nvtx.h"

namespace execplace {
namespace {

// How many commands one stream may issue before the lane moves on to its next stream.
constexpr int kMaxCommandsPerPass = 16;

// The threads of a helped pass wait for each other at its end, so longer ones are faster. They delay no more
// urgent tenant, since a device that has one gets no help.
constexpr int kMaxCommandsPerHelpedPass = 64;

// A launch blocks once about 1,020 are queued on its stream, and would stall the lane's other streams too.
constexpr uint64_t kMaxOperationsInFlight = 512;

// A graph launch takes several slots of the stream's queue, and more the wider the graph is.
constexpr size_t kMaxGraphsInFlight = 16;

}  // namespace

StreamIssuer::StreamIssuer(std::shared_ptr<Stream> stream, Precedence precedence,
                           std::shared_ptr<StreamTimeline> timeline, std::shared_ptr<CopyTenant> tenant,
                           LaneResources& lane)
    : stream_(std::move(stream)),
      timeline_(std::move(timeline)),
      lane_(lane),
      issued_(timeline_->completed),
      latestWatched_(issued_),
      slicer_(stream_->handle(), precedence, *timeline_, lane),
      pacer_(stream_->handle(), std::move(tenant), lane.events),
      timer_(*stream_, *timeline_) {}

bool StreamIssuer::issueSome() { return issueUpTo(kMaxCommandsPerPass); }

bool StreamIssuer::issueLaunches() { return issueUpTo(countLaunchCommands(kMaxCommandsPerHelpedPass)); }

bool StreamIssuer::issueUpTo(int most) {
  int count = 0;
  for (; count < most && !batches_.empty(); ++count) {
    if (!watched_.empty() && issued_ - timeline_->completed >= kMaxOperationsInFlight) break;
    CommandBatch& batch = batches_.front();
    const Command command(&batch.words[cursor_]);
    generation_ = batch.generation;
    isStalled_ = !issue(command);
    if (isStalled_) break;
    cursor_ += command.length();
    if (cursor_ == batch.words.size()) {
      batches_.pop_front();
      cursor_ = 0;
    }
    if (command.opcode() == Opcode::kReplay) count = most;  // it takes as long as a whole pass
  }
  if ((count == 0 || batches_.empty()) && slicer_.precedence().isPreemptible && !isHandedOver()) pause();
  return count > 0;
}

// A stream with much in flight is waiting for the GPU, and not for the lane. More threads in the driver slow
// each other's calls, so none help on a device where more urgent work may come. Preemptible streams share
// their lane's costs, which have no lock.
bool StreamIssuer::wantsHelp() {
  return !isStalled_ && issued_ - timeline_->completed < kMaxOperationsInFlight / 2 &&
         !slicer_.precedence().isPreemptible &&
         countLaunchCommands(kMaxCommandsPerPass) == kMaxCommandsPerPass && !lane_.demand.mayExceed(rank());
}

// How many of the next commands are launches or their waits, up to `most`. An event within a batch usually
// means that other streams wait for it. Such streams advance in step, and one thread serves them best.
int StreamIssuer::countLaunchCommands(int most) {
  int count = 0;
  size_t offset = cursor_;
  for (CommandBatch& batch : batches_) {
    while (offset < batch.words.size()) {
      const Command command(&batch.words[offset]);
      const Opcode opcode = command.opcode();
      offset += command.length();
      if (opcode != Opcode::kLaunch && opcode != Opcode::kSelect && opcode != Opcode::kWait) return count;
      if (command.records() && offset < batch.words.size()) return count;
      if (++count == most) return count;
    }
    offset = 0;
  }
  return count;
}

bool StreamIssuer::issue(Command command) {
  if (command.opcode() == Opcode::kWait) return wait(command);
  if (command.opcode() == Opcode::kReplay && !canReplay(command)) return false;
  if (command.isTimed() && !timer_.start(issued_ + 1)) return false;
  slicer_.begin(issued_ + 1);
  try {
    if (lane_.status.hasFailed(generation_)) {
      slicer_.endHold();
    } else if (!slicer_.mayResume() || !perform(command)) {
      return false;
    }
  } catch (const Error& error) {
    lane_.status.fail(generation_, error);
  }
  if (command.opcode() == Opcode::kHandOver && !handOver()) return false;
  if (command.opcode() == Opcode::kCall && !call(command)) return false;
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
  if (const Wait wait{issued_, other, position}; waits_.empty() || waits_.back() != wait)
    waits_.push_back(wait);
  if (const bool isOnLane = command.word() != 0; isOnLane) return other->completed >= position;
  const std::optional<Event> event = other->eventCovering(position, lane_.doorbell);
  if (!event) return false;
  if (!*event) return true;
  slicer_.noteWait();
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
bool StreamIssuer::perform(Command command) {
  // A body only waits for its slice here. It is called afterwards, even in a generation that has failed.
  if (command.opcode() == Opcode::kHandOver || command.opcode() == Opcode::kCall)
    return slicer_.issueUncut([] {});
  const nvtx::Range range(label_);
  switch (command.opcode()) {
    case Opcode::kLabel:
      label_ = command.text();
      break;
    case Opcode::kSelect:
      launchConfig_.read(command);
      break;
    case Opcode::kLaunch:
      return issueLaunch(launchConfig_, command.rest(), slicer_);
    case Opcode::kReplay:
      return replay(command);
    case Opcode::kFill:
      return issueFill(command, slicer_);
    case Opcode::kCopy:
      return issueCopy(
          {command.wide(), command.wide(), command.wide(), static_cast<CopyDirection>(command.word())},
          slicer_, &pacer_);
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

bool StreamIssuer::replay(Command& command) {
  auto* graph = command.pointer<Graph*>();
  const uint32_t copiesBefore = command.word();
  const uint32_t copiesAfter = command.word();
  const auto copy = [&](uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
      if (!issueCopy({command.wide(), command.wide(), command.wide(), CopyDirection::kOther}, slicer_,
                     nullptr))
        return false;
    }
    return true;
  };
  const bool hasArguments = command.length() > 5 + 6 * (copiesBefore + copiesAfter);
  latestReplay_ = issued_ + 1;
  return copy(copiesBefore) && graph->launch(slicer_, hasArguments ? command.rest() : nullptr) &&
         copy(copiesAfter);
}

// A preemptible stream may stop for long in the midst of a batch. What it has issued gets a watched event, so
// that nothing that waits for that work waits for the rest.
void StreamIssuer::pause() {
  if (batches_.empty()) slicer_.endHold();
  try {
    slicer_.endSlice();
  } catch (const Error& error) {
    lane_.status.fail(generation_, error);
  }
  if (latestWatched_ < issued_) record(true);
}

int StreamIssuer::demand() {
  const uint64_t completed = timeline_->completed;
  const auto isOver = [&](const Wait& wait) {
    return wait.after < completed || wait.other->completed >= wait.position;
  };
  while (!waits_.empty() && isOver(waits_.front())) waits_.pop_front();
  const bool hasWork = issued_ > completed || !batches_.empty();
  const bool isWaiting = !waits_.empty() && waits_.front().after == completed;
  return hasWork && !isWaiting ? rank() : kLowestRank;
}

void StreamIssuer::record(bool isWatched) {
  if (isWatched) latestWatched_ = issued_;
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
  const bool hasSliced = slicer_.poll();
  if (reached == 0) return hasTimed || hasCopied || hasSliced;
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
  // A body that has not returned, or a partly issued operation, may have enqueued work beyond issued_.
  const bool isBusy = std::max(timeline_->handedOver.load(), slicer_.position()) > timeline_->completed;
  if (canWait && isBusy) driver().cuStreamSynchronize.attempt(stream_->handle());
  timeline_->complete(issued_, lane_.events);
  pacer_.finish();
  slicer_.finish();
  timer_.finish(canWait);
}

}  // namespace execplace
