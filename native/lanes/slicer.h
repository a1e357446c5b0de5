// Issues a preemptible stream's work in short slices, and holds it while the device has work of a higher
// rank.
//
// Work comes in units, such as a kernel, a piece of a graph or a chunk of a copy. A slice is as many units as
// take about sliceMicros, by the times that earlier slices took. Nothing is held on the device: a slice that
// has been issued runs to its end.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lanes/demand.h"
#include "lanes/event_pool.h"
#include "lanes/lane_status.h"
#include "lanes/stream_timeline.h"

namespace execplace {

// How long a slice takes, and the share of the time that a held stream keeps. Only tests change these.
inline std::atomic<double> sliceMicros{100};
inline std::atomic<double> leastShare{0.05};

// Whether a unit joins work that takes `micros` so far. It does if at least half of it fits the slice.
inline bool joinsSlice(double micros, double unitMicros) {
  return micros == 0 || micros + unitMicros / 2 < sliceMicros;
}

// How long one unit of some work takes. Until it is measured, the unit gets a slice of its own.
struct Cost {
  double micros = sliceMicros;
};

// The costs of kernels, copies and fills, which the streams of one lane share.
class CostTable {
 public:
  using Key = std::array<uint64_t, 3>;
  const std::shared_ptr<Cost>& operator[](const Key& key);

 private:
  std::map<Key, std::shared_ptr<Cost>> costs_;
};

// What the streams of one lane share.
struct LaneResources {
  LaneStatus& status;
  std::shared_ptr<Doorbell> doorbell;
  Demand demand;
  EventPool events;
  CostTable costs;
};

// How a stream's work stands to the other work on its device.
struct Precedence {
  int rank;
  bool isPreemptible;
};

class Slicer {
 public:
  Slicer(cu::Stream stream, Precedence precedence, const StreamTimeline& timeline, LaneResources& lane)
      : stream_(stream), precedence_(precedence), timeline_(timeline), lane_(lane) {}

  cu::Stream stream() const { return stream_; }
  const Precedence& precedence() const { return precedence_; }
  // The position of the latest operation that was begun.
  uint64_t position() const { return position_; }
  // Whether the lane must keep polling, for the end of a slice or of a hold.
  bool isWatching() const { return !inFlight_.empty() || heldSince_; }

  // Begins an attempt to issue the operation at `position`. Each attempt makes the same calls of issue(),
  // until one returns false, and those skip the units that are out already.
  void begin(uint64_t position) {
    offered_ = 0;
    if (std::exchange(position_, position) == position) return;
    sent_ = 0;
    lacksSlice_ = false;
  }

  // False if the last attempt got no slice, and this one would get none either.
  bool mayResume() { return !lacksSlice_ || openSlice(); }

  // Whether this attempt has come to the first unit that has yet to be issued.
  bool isAtNewWork() const { return offered_ == sent_; }

  // Issues as many of the units as may go now, and returns whether all are out. `issueRun(first, count)`
  // makes the driver calls, or returns false if it cannot yet. An ordinary stream gets all the units in one
  // run.
  template <class IssueRun>
  bool issue(const CostTable::Key& key, uint64_t units, IssueRun issueRun) {
    return precedence_.isPreemptible ? issue(lane_.costs[key], units, issueRun) : issueRun(0, units);
  }

  // The same for a preemptible stream's work that keeps its own cost.
  template <class IssueRun>
  bool issue(const std::shared_ptr<Cost>& cost, uint64_t units, IssueRun issueRun) {
    const uint64_t first = std::exchange(offered_, offered_ + units);
    while (sent_ < offered_) {
      const uint64_t count = makeRoom(*cost, offered_ - sent_);
      if (count == 0 || !issueRun(sent_ - first, count)) return false;
      sent_ += count;
      add(cost, count);
    }
    return true;
  }

  // The same for work that can be neither divided nor foreseen, which gets a slice of its own.
  template <class IssueAll>
  bool issueUncut(IssueAll issueAll) {
    const auto issueRun = [&](uint64_t, uint64_t) { return issueAll(), true; };
    return precedence_.isPreemptible ? issue(std::make_shared<Cost>(Cost{2 * sliceMicros}), 1, issueRun)
                                     : issueRun(0, 1);
  }

  // Ends the open slice, if there is one.
  void endSlice();
  // The stream waits for an event, so the slice that gets the next work may take longer than its work does.
  void noteWait() { hasWaited_ = true; }
  // Lets go of a hold, when the work that was held is skipped, or its least share has taken the last of it.
  void endHold() { heldSince_.reset(); }

  // Returns whether a slice has finished.
  bool poll();
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  using Micros = std::chrono::duration<double, std::micro>;

  struct Slice {
    std::vector<std::pair<std::shared_ptr<Cost>, uint64_t>> parts;  // with their numbers of units
    double micros = 0;                                              // as expected
    Clock::time_point openedAt;
    bool isDisturbed = false;  // by a wait, or by work of a higher rank
    Event end;
  };

  uint64_t makeRoom(const Cost& cost, uint64_t most);
  bool openSlice();
  bool isHeld();
  void add(const std::shared_ptr<Cost>& cost, uint64_t units);
  void learn(const Slice& slice, Clock::time_point now);

  cu::Stream stream_;
  Precedence precedence_;
  const StreamTimeline& timeline_;
  LaneResources& lane_;

  uint64_t position_ = 0;
  // Units of the operation at position_: those that are issued, and those that this attempt has come to.
  uint64_t sent_ = 0;
  uint64_t offered_ = 0;

  std::optional<Slice> open_;
  std::deque<Slice> inFlight_;
  bool lacksSlice_ = false;
  bool hasWaited_ = false;
  std::optional<Clock::time_point> heldSince_;

  // Polls show that a slice ended between two times.
  struct End {
    Clock::time_point after;
    Clock::time_point by;
  };
  Clock::time_point runningAt_;  // when a poll last found the oldest slice unfinished
  End latestEnd_;
  Micros latestDuration_{0};
};

}  // namespace execplace
