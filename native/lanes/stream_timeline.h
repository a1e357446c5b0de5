// The progress of one stream, whose operations are numbered by position from 1. It is the native half of a
// stream timeline in TypeScript. The stream's lane advances it, and other lanes and the JavaScript thread
// read it.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "lanes/demand.h"
#include "lanes/event_pool.h"
#include "threads/doorbell.h"

namespace execplace {

// When an operation ran, in milliseconds of the host's steady clock.
struct Interval {
  uint64_t position;
  double start;
  double end;
};

class StreamTimeline {
 public:
  // Every operation up to this position has finished, or failed.
  std::atomic<uint64_t> completed{0};
  // JavaScript is woken once `completed` reaches this. JavaScript writes wakeAt and then reads `completed`,
  // and the lane does the reverse, so at least one of them sees that the position was reached.
  std::atomic<uint64_t> wakeAt{0};
  // The stream is lent to JavaScript while handedOver is ahead of handedBack. A callee's reply moves both at
  // once.
  std::atomic<uint64_t> handedOver{0};
  std::atomic<uint64_t> handedBack{0};
  // For each rank, the last position that work of that rank waits for. Only JavaScript writes these.
  std::array<std::atomic<uint64_t>, kRanks> neededThrough{};

  // The highest rank that waits for the operation, if that is above its own.
  int rankOf(uint64_t position, int ownRank) const;

  // Returns the first event recorded at or after `position`, or a null event if the position is complete. If
  // no such event is recorded yet it returns nullopt, and `waiter` is rung when the caller should try again.
  std::optional<Event> eventCovering(uint64_t position, const std::shared_ptr<Doorbell>& waiter);

  void record(uint64_t position, Event event);
  void complete(uint64_t position, EventPool& pool);

  // Each call of a body gets one reply, and JavaScript takes them in order. Replying gives the stream back to
  // the lane.
  void reply(uint64_t position, std::string text);
  std::string takeReply();

  // An operation's interval is added before it shows as completed.
  void addInterval(const Interval& interval);
  std::vector<Interval> takeIntervals();

 private:
  struct Record {
    uint64_t position;
    Event event;
  };

  void ringWaiters();

  std::mutex mutex_;
  std::deque<Record> records_;
  std::deque<std::string> replies_;
  std::vector<Interval> intervals_;
  std::vector<std::shared_ptr<Doorbell>> waiters_;
};

}  // namespace execplace
