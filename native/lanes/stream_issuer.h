// Turns one stream's commands into driver calls, and polls for their completion. It runs on a lane, which may
// have a helper call issueLaunches().
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "driver/stream.h"
#include "lanes/command.h"
#include "lanes/copy_pacer.h"
#include "lanes/slicer.h"
#include "lanes/stream_timeline.h"
#include "lanes/stream_timer.h"

namespace execplace {

// The commands of one enqueue() call. LaneStatus explains generations.
struct CommandBatch {
  std::vector<uint32_t> words;
  uint64_t generation = 0;
};

class StreamIssuer {
 public:
  StreamIssuer(std::shared_ptr<Stream> stream, Precedence precedence,
               std::shared_ptr<StreamTimeline> timeline, std::shared_ptr<CopyTenant> tenant,
               LaneResources& lane);

  int urgency() const { return stream_->urgency(); }
  int rank() const { return slicer_.precedence().rank; }
  // Its rank if it has work that can run, and otherwise the lowest.
  int demand();
  // Whether there is anything to poll.
  bool isWatching() const {
    return !watched_.empty() || pacer_.isWatching() || timer_.isWatching() || slicer_.isWatching();
  }
  // Whether JavaScript or a callee has the stream now.
  bool isHandedOver() const {
    return std::max<uint64_t>(timeline_->handedOver, latestCall_) > timeline_->handedBack;
  }
  // Whether it has a copy, a graph or a slice in flight, or is held.
  bool needsPromptPolls() const {
    return std::max(latestReplay_, pacer_.position()) > timeline_->completed || slicer_.isWatching();
  }

  // Whether a helper may call issueLaunches() in this pass, and that would pay.
  bool wantsHelp();

  void append(CommandBatch batch) { batches_.push_back(std::move(batch)); }

  // Each returns whether it made progress. None waits: if the stream cannot go on, the lane serves its
  // other streams and tries again later.
  bool issueSome();
  bool issueLaunches();  // more than issueSome() would, but it stops at any other work
  bool poll();

  // Drops the commands that are not issued. With `canWait`, which means that the context still exists, it
  // waits for those that are.
  void finish(bool canWait);

 private:
  struct WatchedEvent {
    uint64_t position;
    cu::Event event;
  };

  // The operations after a position wait for a position on another timeline.
  struct Wait {
    uint64_t after;
    const StreamTimeline* other;
    uint64_t position;

    bool operator==(const Wait&) const = default;
  };

  bool issueUpTo(int most);
  int countLaunchCommands(int most);

  // A result of false means that the command must be tried again later.
  bool issue(Command command);
  bool wait(Command& command);
  bool handOver();
  bool call(Command command);
  bool perform(Command command);
  bool canReplay(Command command);
  bool replay(Command& command);
  void pause();
  void record(bool isWatched);
  void recover(const Error& error);

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<StreamTimeline> timeline_;
  LaneResources& lane_;
  std::deque<CommandBatch> batches_;
  size_t cursor_ = 0;       // the offset of the next command in the first batch
  bool isStalled_ = false;  // whether that command has been tried, and could not be issued
  // Positions on the timeline: the last operation issued, watched event recorded, call taken by a callee, and
  // graph launched.
  uint64_t issued_;
  uint64_t latestWatched_;
  uint64_t latestCall_ = 0;
  uint64_t latestReplay_ = 0;
  uint64_t generation_ = 0;  // that of the latest command
  std::deque<WatchedEvent> watched_;
  std::deque<Wait> waits_;  // those that are not known to be over
  LaunchConfig launchConfig_;
  Slicer slicer_;
  CopyPacer pacer_;
  StreamTimer timer_;
  std::string label_;  // the name of the next operation's NVTX range, or empty
};

}  // namespace execplace
