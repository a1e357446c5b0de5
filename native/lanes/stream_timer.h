// Times operations on one stream, with an event before each and one after. It runs on a lane.
#pragma once

#include <deque>
#include <vector>

#include "driver/stream.h"
#include "lanes/stream_timeline.h"

namespace execplace {

// A driver error in the timer loses a measurement, but fails no work.
class StreamTimer {
 public:
  StreamTimer(const Stream& stream, StreamTimeline& timeline) : stream_(stream), timeline_(timeline) {}

  bool isWatching() const { return !timestamps_.empty(); }

  // Call this before each attempt to issue the operation. Only the first call for a position records an
  // event, so issuing may take many passes. Returns false while too many timed operations are in flight.
  bool start(uint64_t position);
  // Call this once the whole operation is issued.
  void stop();

  // Adds the intervals that have ended to the timeline. Returns whether it made progress.
  bool poll();

  // Destroys the events, unless their context is no longer alive, which has destroyed them already.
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
  uint64_t started_ = 0;  // the position of the latest start()
  Interval open_{};       // the interval whose start was read last
  double pendingAt_ = 0;  // the host time at which a poll last found the oldest timestamp not yet reached
};

}  // namespace execplace
