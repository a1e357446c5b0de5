// Turns one stream's commands into driver calls, and watches them finish. It runs on a lane.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "driver/stream.h"
#include "lanes/command.h"
#include "lanes/reporter.h"
#include "lanes/stopwatch.h"
#include "lanes/timeline.h"

namespace execplace {

struct Batch {
  std::vector<uint32_t> words;
  uint64_t generation = 0;
};

class Feeder {
 public:
  // What the feeders of one lane share.
  struct Shared {
    Reporter& reporter;
    std::shared_ptr<Doorbell> doorbell;
    EventPool events;
  };

  Feeder(std::shared_ptr<Stream> stream, std::shared_ptr<Timeline> timeline, Shared& lane);

  int urgency() const { return stream_->urgency(); }
  bool isWatching() const { return !watches_.empty() || stopwatch_.isWatching(); }
  bool isLent() const {
    return std::max<uint64_t>(timeline_->handedOver, latestCall_) > timeline_->handedBack;
  }
  bool hasBriefWork() const { return latestBrief_ > timeline_->completed; }

  void append(Batch batch) { batches_.push_back(std::move(batch)); }

  // Each returns whether it got anywhere. Neither waits: a stream that cannot go on is set aside.
  bool issueSome();
  bool poll();

  // Gives up what is not issued, and waits for the rest if the context is still there to ask.
  void finish(bool canWait);

 private:
  struct Watch {
    uint64_t position;
    cu::Event event;
  };

  bool issue(Command command);
  bool wait(Command& command);
  bool handOver();
  bool call(Command command);
  void perform(Command& command);
  bool canReplay(Command command);
  void replay(Command& command);
  void fill(Command& command);
  void record(bool isWatched);
  void recover(const Error& error);

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<Timeline> timeline_;
  Shared& lane_;
  std::deque<Batch> batches_;
  size_t cursor_ = 0;  // into the first batch
  uint64_t issued_;
  uint64_t latestCall_ = 0;   // that a callee has taken
  uint64_t latestBrief_ = 0;  // a copy or a graph
  uint64_t generation_ = 0;   // of the latest command
  std::deque<Watch> watches_;
  Selection selection_;
  Stopwatch stopwatch_;
  std::string label_;  // of the next operation's NVTX range, if it has one
};

}  // namespace execplace
