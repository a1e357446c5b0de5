#include "lanes/stream_timer.h"

#include <algorithm>

namespace execplace {
namespace {

// Timing events take slots in the stream's queue too, and a full queue would block the lane. Each timed
// operation has two.
constexpr size_t kMaxTimestamps = 256;

}  // namespace

bool StreamTimer::start(uint64_t position) {
  if (position == started_) return true;
  if (timestamps_.size() >= kMaxTimestamps) return false;
  started_ = position;
  record(false);
  return true;
}

void StreamTimer::stop() { record(true); }

void StreamTimer::record(bool isEnd) {
  if (spare_.empty()) {
    cu::Event event = nullptr;
    if (driver().cuEventCreate.attempt(&event, cu::kEventDefault) != cu::kSuccess) return;
    spare_.push_back(event);
  }
  const double now = steadyNow();
  if (driver().cuEventRecord.attempt(spare_.back(), stream_.handle()) != cu::kSuccess) return;
  timestamps_.push_back({spare_.back(), started_, isEnd, now});
  spare_.pop_back();
}

bool StreamTimer::poll() {
  const size_t before = timestamps_.size();
  for (; isWatching(); timestamps_.pop_front()) {
    Timestamp& first = timestamps_.front();
    const double now = steadyNow();
    const cu::Result result = driver().cuEventQuery.attempt(first.event);
    if (result == cu::kNotReady) {
      pendingAt_ = now;
      break;
    }
    if (result == cu::kSuccess) read(first);
    if (first.event) spare_.push_back(first.event);
  }
  return timestamps_.size() < before;
}

void StreamTimer::read(Timestamp& timestamp) {
  const double time = clock().read(timestamp.event, std::max(timestamp.recordedAt, pendingAt_), this);
  if (!timestamp.isEnd) {
    open_ = {timestamp.position, time, time};
  } else if (open_.position == timestamp.position) {
    open_.end = std::max(open_.start, time);
    timeline_.addInterval(open_);
  }
}

void StreamTimer::finish(bool isAlive) {
  if (const cu::Event anchor = clock().takeAnchor(this)) spare_.push_back(anchor);
  if (!isAlive) return;
  for (const Timestamp& timestamp : timestamps_) spare_.push_back(timestamp.event);
  for (const cu::Event event : spare_) driver().cuEventDestroy.attempt(event);
}

}  // namespace execplace
