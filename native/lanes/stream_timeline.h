// How far one stream has come. Its own lane writes; other lanes and the JavaScript thread read.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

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
  // JavaScript is woken once `completed` reaches this. Each side writes its own before it reads the other's.
  std::atomic<uint64_t> wakeAt{0};
  // The stream is JavaScript's while handedOver is ahead of handedBack. A callee's reply moves both at once.
  std::atomic<uint64_t> handedOver{0};
  std::atomic<uint64_t> handedBack{0};

  // The event to wait on for `position`, or a null one if that is complete. If it is not recorded yet there
  // is no answer, and `waiter` rings when it is worth asking again.
  std::optional<Event> eventCovering(uint64_t position, const std::shared_ptr<Doorbell>& waiter);

  void record(uint64_t position, Event event);
  void complete(uint64_t position, EventPool& pool);

  // Each call gets one reply, and JavaScript takes them in order. Replying gives the stream back.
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
