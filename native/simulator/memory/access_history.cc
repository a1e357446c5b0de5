#include "simulator/memory/access_history.h"

#include <bit>

#include "simulator/violations.h"

namespace execplace::simulator {

std::string Actor::describe() const { return name + (" on stream " + hex(stream)); }

std::optional<Conflict> AccessHistory::record(std::span<const Stripe> stripes, const Actor& actor,
                                              const Clock& predecessors) {
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, &actor, predecessors, conflict);
  return conflict;
}

std::optional<Conflict> AccessHistory::erase(uintptr_t address, size_t bytes, const Clock& predecessors) {
  std::vector<Stripe> stripes;
  appendRange(stripes, address, bytes, true);
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, nullptr, predecessors, conflict);
  return conflict;
}

void AccessHistory::prune(const Clock& settled) {
  for (auto segment = segments_.begin(); segment != segments_.end(); segment = tidy(segment)) {
    std::erase_if(segment->second.touches,
                  [&](const Touch& touch) { return settled.covers(touch.actor.step); });
  }
  pruneAbove_ = std::max(kSmallHistory, 2 * segments_.size());
}

void AccessHistory::apply(const Stripe& stripe, const Actor* actor, const Clock& predecessors,
                          std::optional<Conflict>& conflict) {
  splitAt(stripe.endLine);
  auto segment = splitAt(stripe.firstLine);
  for (uintptr_t line = stripe.firstLine; line < stripe.endLine; segment = tidy(segment)) {
    const uintptr_t gapEnd = segment == segments_.end() ? stripe.endLine : segment->first;
    if (line < gapEnd)
      segment = segments_.emplace_hint(segment, line, Segment{std::min(gapEnd, stripe.endLine), {}});

    std::vector<Touch>& touches = segment->second.touches;
    for (Touch& touch : touches) {
      const uint64_t shared = touch.mask & stripe.mask;
      const bool ordered =
          predecessors.covers(touch.actor.step) || (actor != nullptr && touch.actor == *actor);
      if (shared != 0 && !ordered && (touch.isWrite || stripe.isWrite) && !conflict) {
        conflict = {line * kLineBytes + std::countr_zero(shared), stripe.isWrite, touch.actor, touch.isWrite};
      }
      // Order is transitive, so whatever would race with a superseded access races with this one too.
      if (stripe.isWrite || (ordered && !touch.isWrite)) touch.mask &= ~shared;
    }
    std::erase_if(touches, [](const Touch& touch) { return touch.mask == 0; });
    if (actor != nullptr) touches.push_back({*actor, stripe.mask, stripe.isWrite});
    line = segment->second.endLine;
  }
}

// Makes `line` a boundary, and returns the first segment that starts at or after it.
AccessHistory::Segments::iterator AccessHistory::splitAt(uintptr_t line) {
  const auto next = segments_.lower_bound(line);
  if (next == segments_.begin()) return next;
  Segment& before = std::prev(next)->second;
  if (before.endLine <= line) return next;
  const auto tail = segments_.emplace_hint(next, line, before);
  before.endLine = line;
  return tail;
}

// Drops a segment that is empty or only continues the one before, and returns the next.
AccessHistory::Segments::iterator AccessHistory::tidy(Segments::iterator segment) {
  if (segment->second.touches.empty()) return segments_.erase(segment);
  if (segment != segments_.begin()) {
    Segment& before = std::prev(segment)->second;
    if (before.endLine == segment->first && before.touches == segment->second.touches) {
      before.endLine = segment->second.endLine;
      return segments_.erase(segment);
    }
  }
  return std::next(segment);
}

}  // namespace execplace::simulator
