// Turns one stream's commands into driver calls, and watches them finish. It runs on a lane.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "driver/stream.h"
#include "lanes/command.h"
#include "lanes/copy_pacer.h"
#include "lanes/lane_status.h"
#include "lanes/stream_timeline.h"
#include "lanes/stream_timer.h"

namespace execplace {

struct CommandBatch {
  std::vector<uint32_t> words;
  uint64_t generation = 0;
};

class StreamIssuer {
 public:
  // What the feeders of one lane share.
  struct LaneResources {
    LaneStatus& status;
    std::shared_ptr<Doorbell> doorbell;
    EventPool events;
  };

  StreamIssuer(std::shared_ptr<Stream> stream, std::shared_ptr<StreamTimeline> timeline,
               std::shared_ptr<CopyTenant> tenant, LaneResources& lane);

  int urgency() const { return stream_->urgency(); }
  bool isWatching() const { return !watched_.empty() || pacer_.isWatching() || timer_.isWatching(); }
  bool isHandedOver() const {
    return std::max<uint64_t>(timeline_->handedOver, latestCall_) > timeline_->handedBack;
  }
  bool hasCopyOrGraphInFlight() const {
    return std::max(latestReplay_, pacer_.position()) > timeline_->completed;
  }

  void append(CommandBatch batch) { batches_.push_back(std::move(batch)); }

  // Each returns whether it got anywhere. Neither waits: a stream that cannot go on is set aside.
  bool issueSome();
  bool poll();

  // Gives up what is not issued, and waits for the rest if the context is still there to ask.
  void finish(bool canWait);

 private:
  struct WatchedEvent {
    uint64_t position;
    cu::Event event;
  };

  bool issue(Command command);
  bool wait(Command& command);
  bool handOver();
  bool call(Command command);
  bool perform(Command& command);
  bool canReplay(Command command);
  void replay(Command& command);
  void fill(Command& command);
  void record(bool isWatched);
  void recover(const Error& error);

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<StreamTimeline> timeline_;
  LaneResources& lane_;
  std::deque<CommandBatch> batches_;
  size_t cursor_ = 0;  // into the first batch
  uint64_t issued_;
  uint64_t latestCall_ = 0;  // that a callee has taken
  uint64_t latestReplay_ = 0;
  uint64_t generation_ = 0;  // of the latest command
  std::deque<WatchedEvent> watched_;
  LaunchConfig launchConfig_;
  CopyPacer pacer_;
  StreamTimer timer_;
  std::string label_;  // of the next operation's NVTX range, if it has one
};

}  // namespace execplace
