// Tells the times of timing events on the host's steady clock, in milliseconds.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "driver/driver.h"

namespace execplace {

double steadyNow();

// The driver gives only the time between two events, so one event is kept as the anchor for the others.
//
// Nothing is run to calibrate it. Each event is known to lie between two times of the host's, and the clock
// is corrected whenever it says otherwise, which also follows the drift. A correction holds only from that
// event on, so all events keep the order that they had on the GPU, whichever lanes read them and when.
//
// A context and its green contexts share one clock, as they do events. Every call needs that context current.
class DeviceClock {
 public:
  // For a complete event, which cannot have been reached before `earliest`. The clock may keep the event as
  // its anchor, and then sets it to null.
  double read(cu::Event& event, double earliest, const void* reader);

  // Gives back the anchor if this reader recorded it, so that no event outlives its stream. Otherwise null.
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
  double anchorTime_ = 0;  // the device's
  std::deque<Instant> corrections_;
  Instant latest_{};
};

}  // namespace execplace
