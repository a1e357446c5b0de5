#include "driver/device_clock.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace execplace {
namespace {

// The anchor is renewed at this age. cuEventElapsedTime gives a float, which up to here is good to 30 ns.
constexpr double kMaxAnchorAgeMs = 500;

// Old corrections are needed only for events that are read late.
constexpr size_t kMaxCorrections = 256;

}  // namespace

double steadyNow() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

double DeviceClock::read(cu::Event& event, double earliest, const void* reader) {
  const std::lock_guard lock(mutex_);
  const std::optional<double> elapsed = sinceAnchor(event);
  const double device = elapsed ? anchorTime_ + *elapsed : 0;
  if (!elapsed) {
    latest_ = {device, std::max(earliest, latest_.host)};
    corrections_ = {latest_};
  } else if (device > latest_.device) {
    advanceTo(device, earliest);
  }

  if (!elapsed || *elapsed > kMaxAnchorAgeMs) {
    if (anchor_) driver().cuEventDestroy.attempt(anchor_);
    anchor_ = std::exchange(event, nullptr);
    anchorReader_ = reader;
    anchorTime_ = device;
  }
  return toHost(device);
}

cu::Event DeviceClock::takeAnchor(const void* reader) {
  const std::lock_guard lock(mutex_);
  return reader == anchorReader_ ? std::exchange(anchor_, nullptr) : nullptr;
}

std::optional<double> DeviceClock::sinceAnchor(cu::Event event) const {
  float elapsed = 0;
  if (!anchor_ || driver().cuEventElapsedTime.attempt(&elapsed, anchor_, event) != cu::kSuccess) return {};
  return elapsed;
}

void DeviceClock::advanceTo(double device, double earliest) {
  const double expected = toHost(device);
  latest_ = {device, std::min(std::max(expected, earliest), steadyNow())};
  if (latest_.host == expected) return;
  corrections_.push_back(latest_);
  if (corrections_.size() > kMaxCorrections) corrections_.pop_front();
}

double DeviceClock::toHost(double device) const {
  const auto next = std::ranges::upper_bound(corrections_, device, {}, &Instant::device);
  const Instant& base = next == corrections_.begin() ? *next : *std::prev(next);
  const double host = base.host + (device - base.device);
  return next == corrections_.end() ? host : std::min(host, next->host);
}

}  // namespace execplace
