// Converts the times of timing events to the host's steady clock, in milliseconds.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "driver/driver.h"

namespace execplace {

double steadyNow();

// The driver gives only the time between two events, so one event is kept as the anchor for the others.
//
// Nothing is run to calibrate the clock. Each event is known to lie between two host times, and the clock is
// corrected whenever it puts an event outside them, which also follows the drift. A correction applies only
// from that event on, so all events keep the order that they had on the GPU, whichever lanes read them and
// when.
//
// A context and its green contexts share one clock, as they share events. Every call needs that context
// current.
class DeviceClock {
 public:
  // Returns the host time of a completed event, which is known to be no earlier than `earliest`. The clock
  // may keep the event as its anchor, and then sets `event` to null.
  double read(cu::Event& event, double earliest, const void* reader);

  // Gives the anchor event back if this reader recorded it, so that no event outlives its stream. Otherwise
  // returns null.
  cu::Event takeAnchor(const void* reader);

 private:
  struct Instant {
    double device;
    double host;
  };

  std::optional<double> sinceAnchor(cu::Event event) const;
  double toHost(double device) const;
  void advanceTo(double device, double earliest);

  std::mutex mutex_;
  cu::Event anchor_ = nullptr;
  const void* anchorReader_ = nullptr;
  double anchorTime_ = 0;  // on the device's time scale
  std::deque<Instant> corrections_;
  Instant latest_{};
};

}  // namespace execplace
