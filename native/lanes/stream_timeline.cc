#include "lanes/stream_timeline.h"

#include <algorithm>
#include <utility>

namespace execplace {

int StreamTimeline::rankOf(uint64_t position, int ownRank) const {
  int rank = kRanks - 1;
  while (rank > ownRank && neededThrough[rank] < position) --rank;
  return rank;
}

std::optional<Event> StreamTimeline::eventCovering(uint64_t position,
                                                   const std::shared_ptr<Doorbell>& waiter) {
  const std::lock_guard lock(mutex_);
  if (position <= completed) return Event{};
  const auto found = std::ranges::lower_bound(records_, position, {}, &Record::position);
  if (found != records_.end()) return found->event;
  if (std::ranges::find(waiters_, waiter) == waiters_.end()) waiters_.push_back(waiter);
  return std::nullopt;
}

void StreamTimeline::record(uint64_t position, Event event) {
  const std::lock_guard lock(mutex_);
  records_.push_back({position, std::move(event)});
  ringWaiters();
}

void StreamTimeline::complete(uint64_t position, EventPool& pool) {
  const std::lock_guard lock(mutex_);
  for (; !records_.empty() && records_.front().position <= position; records_.pop_front()) {
    pool.give(std::move(records_.front().event));
  }
  completed = position;
  ringWaiters();
}

void StreamTimeline::reply(uint64_t position, std::string text) {
  const std::lock_guard lock(mutex_);
  replies_.push_back(std::move(text));
  handedOver = position;
  handedBack = position;
}

std::string StreamTimeline::takeReply() {
  const std::lock_guard lock(mutex_);
  std::string text = std::move(replies_.front());
  replies_.pop_front();
  return text;
}

void StreamTimeline::addInterval(const Interval& interval) {
  const std::lock_guard lock(mutex_);
  intervals_.push_back(interval);
}

std::vector<Interval> StreamTimeline::takeIntervals() {
  const std::lock_guard lock(mutex_);
  return std::exchange(intervals_, {});
}

void StreamTimeline::ringWaiters() {
  for (const auto& waiter : waiters_) waiter->ring();
  waiters_.clear();
}

}  // namespace execplace
