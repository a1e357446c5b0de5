// Times operations on one stream, with an event before each and one after. It runs on a lane.
#pragma once

#include <deque>
#include <vector>

#include "driver/stream.h"
#include "lanes/stream_timeline.h"

namespace execplace {

// A driver error here loses a measurement, and fails no work.
class StreamTimer {
 public:
  StreamTimer(const Stream& stream, StreamTimeline& timeline) : stream_(stream), timeline_(timeline) {}

  bool isWatching() const { return !timestamps_.empty(); }

  // Call it before each attempt at the operation: only the first counts, so the operation may take many
  // turns. False while too many are in flight.
  bool start(uint64_t position);
  // Once all of the operation is issued.
  void stop();

  // Gives the timeline the intervals that have ended. Returns whether it got anywhere.
  bool poll();

  // A context that is gone has taken its events with it.
  void finish(bool isAlive);

 private:
  struct Timestamp {
    cu::Event event;
    uint64_t position;
    bool isEnd;
    double recordedAt;
  };

  void record(bool isEnd);
  void read(Timestamp& timestamp);
  DeviceClock& clock() const { return stream_.context().primaryOrSelf().clock; }

  const Stream& stream_;
  StreamTimeline& timeline_;
  std::deque<Timestamp> timestamps_;
  std::vector<cu::Event> spare_;
  uint64_t started_ = 0;
  Interval open_{};       // that of the latest start that was read
  double pendingAt_ = 0;  // when the first stamp was last seen not to be reached
};

}  // namespace execplace
