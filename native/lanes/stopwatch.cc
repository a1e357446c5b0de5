#include "lanes/stopwatch.h"

#include <algorithm>

namespace execplace {
namespace {

// Events take room in the stream's queue too, and a full queue would block the lane.
constexpr size_t kMostStamps = 256;

}  // namespace

bool Stopwatch::start(uint64_t position) {
  if (position == started_) return true;
  if (stamps_.size() >= kMostStamps) return false;
  started_ = position;
  stamp(false);
  return true;
}

void Stopwatch::stop() { stamp(true); }

void Stopwatch::stamp(bool isEnd) {
  if (spare_.empty()) {
    cu::Event event = nullptr;
    if (driver().cuEventCreate.attempt(&event, cu::kEventDefault) != cu::kSuccess) return;
    spare_.push_back(event);
  }
  const double now = steadyNow();
  if (driver().cuEventRecord.attempt(spare_.back(), stream_.handle()) != cu::kSuccess) return;
  stamps_.push_back({spare_.back(), started_, isEnd, now});
  spare_.pop_back();
}

bool Stopwatch::poll() {
  const size_t before = stamps_.size();
  for (; isWatching(); stamps_.pop_front()) {
    Stamp& first = stamps_.front();
    const double now = steadyNow();
    const cu::Result result = driver().cuEventQuery.attempt(first.event);
    if (result == cu::kNotReady) {
      pendingAt_ = now;
      break;
    }
    if (result == cu::kSuccess) read(first);
    if (first.event) spare_.push_back(first.event);
  }
  return stamps_.size() < before;
}

void Stopwatch::read(Stamp& stamp) {
  const double time = clock().read(stamp.event, std::max(stamp.recordedAt, pendingAt_), this);
  if (!stamp.isEnd) {
    open_ = {stamp.position, time, time};
  } else if (open_.position == stamp.position) {
    open_.end = std::max(open_.start, time);
    timeline_.addInterval(open_);
  }
}

void Stopwatch::finish(bool isAlive) {
  if (const cu::Event anchor = clock().withdraw(this)) spare_.push_back(anchor);
  if (!isAlive) return;
  for (const Stamp& stamp : stamps_) spare_.push_back(stamp.event);
  for (const cu::Event event : spare_) driver().cuEventDestroy.attempt(event);
}

}  // namespace execplace
