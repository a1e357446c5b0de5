#include "lanes/slicer.h"

#include <algorithm>
#include <cmath>

namespace execplace {
namespace {

// One slice runs while the next is queued, so the stream has no gap.
constexpr size_t kMostSlicesInFlight = 2;

// A program that keeps changing its grids would add costs for ever.
constexpr size_t kMostCosts = 4096;

constexpr double kLeastUnitMicros = 0.1;

// A slice that took longer has probably waited, so it earns no longer a hold than this does.
constexpr double kLongestChargeMicros = 5000;

}  // namespace

const std::shared_ptr<Cost>& CostTable::operator[](const Key& key) {
  if (costs_.size() > kMostCosts) costs_.clear();
  auto& cost = costs_[key];
  if (!cost) cost = std::make_shared<Cost>();
  return cost;
}

// Returns how many units the open slice takes, after starting a new slice if need be. With 0, none may start.
// The units go in equal runs, since every run costs the GPU a few microseconds.
uint64_t Slicer::makeRoom(const Cost& cost, uint64_t most) {
  const auto units = static_cast<double>(most);
  const double count = std::ceil(units / std::max(1.0, std::round(units * cost.micros / sliceMicros)));
  if (open_ && !joinsSlice(open_->micros, count * cost.micros)) endSlice();
  return open_ || openSlice() ? static_cast<uint64_t>(count) : 0;
}

bool Slicer::openSlice() {
  lacksSlice_ = isHeld() || inFlight_.size() >= kMostSlicesInFlight;
  if (!lacksSlice_) open_.emplace(Slice{}).openedAt = Clock::now();
  return !lacksSlice_;
}

bool Slicer::isHeld() {
  const int rank = std::max<int>(precedence_.rank, lane_.status.leastRank);
  if (!lane_.demand.exceeds(timeline_.rankOf(position_, rank))) {
    endHold();
    return false;
  }
  const auto now = Clock::now();
  if (!heldSince_) {
    heldSince_ = now;
    ++lane_.status.holds;
  }
  const double share = leastShare;
  const double charge =
      std::min(std::max<double>(latestDuration_.count(), sliceMicros), kLongestChargeMicros);
  if (!inFlight_.empty() || Micros(now - *heldSince_).count() * share < charge * (1 - share)) return true;
  heldSince_ = now;
  return false;
}

void Slicer::add(const std::shared_ptr<Cost>& cost, uint64_t units) {
  Slice& slice = *open_;  // NOLINT(bugprone-unchecked-optional-access): makeRoom() has opened it
  slice.micros += cost->micros * static_cast<double>(units);
  slice.isDisturbed |= std::exchange(hasWaited_, false);
  const auto same = std::ranges::find_if(slice.parts, [&](const auto& part) { return part.first == cost; });
  if (same == slice.parts.end()) {
    slice.parts.emplace_back(cost, units);
  } else {
    same->second += units;
  }
}

void Slicer::endSlice() {
  std::optional<Slice> slice = std::exchange(open_, std::nullopt);
  if (!slice || slice->parts.empty()) return;
  slice->end = lane_.events.take();
  // The event is stored before it is recorded, so that it returns to the pool even if recording fails.
  driver().cuEventRecord(*inFlight_.emplace_back(std::move(*slice)).end, stream_);
}

// A failed query counts as the end of the slice. The StreamIssuer reports the error, when it polls its own
// events.
bool Slicer::poll() {
  if (inFlight_.empty()) return false;
  Slice& oldest = inFlight_.front();
  oldest.isDisturbed |= lane_.demand.exceeds(precedence_.rank);
  const auto before = Clock::now();
  if (driver().cuEventQuery.attempt(*oldest.end) == cu::kNotReady) {
    runningAt_ = before;
    return false;
  }
  learn(oldest, Clock::now());
  lane_.events.give(std::move(oldest.end));
  inFlight_.pop_front();
  return true;
}

// Polls give only bounds on a slice's duration, which are wide if the lane was busy or not running. Its costs
// are scaled just enough to agree with those bounds.
void Slicer::learn(const Slice& slice, Clock::time_point now) {
  const Micros least = runningAt_ - std::max(slice.openedAt, latestEnd_.by);
  const Micros most = now - std::max(slice.openedAt, latestEnd_.after);
  latestEnd_ = {runningAt_, now};
  latestDuration_ = least;

  double expected = 0;
  for (const auto& [cost, units] : slice.parts) expected += cost->micros * static_cast<double>(units);
  const double measured = std::clamp(expected, slice.isDisturbed ? 0 : least.count(), most.count());
  for (const auto& [cost, units] : slice.parts)
    cost->micros = std::max(cost->micros * measured / expected, kLeastUnitMicros);
}

void Slicer::finish() {
  for (; !inFlight_.empty(); inFlight_.pop_front()) lane_.events.give(std::move(inFlight_.front().end));
}

}  // namespace execplace
