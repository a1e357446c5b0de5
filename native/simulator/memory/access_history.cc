#include "simulator/memory/access_history.h"

#include <bit>

#include "simulator/violations.h"

namespace execplace::simulator {
namespace {

// Whether `earlier` is among the predecessors, or is the actor itself.
bool isOrdered(const Actor& earlier, const Actor* actor, const Predecessors& predecessors) {
  if (predecessors.steps.covers(earlier.step)) return true;
  if (actor == nullptr || earlier.step != actor->step) return false;
  if (!earlier.node || !actor->node) return true;
  if (actor->iteration.follows(earlier.iteration)) return true;
  return earlier.node == actor->node || predecessors.edges->leads(*earlier.node, *actor->node);
}

}  // namespace

std::string Actor::describe() const {
  const std::string position = node ? " in node " + std::to_string(*node) + " of a graph" : "";
  const std::string pass = iteration.number > 0 ? " in iteration " + std::to_string(iteration.number) : "";
  return name + pass + position + " on stream " + hex(stream);
}

std::optional<Conflict> AccessHistory::record(std::span<const Stripe> stripes, const Actor& actor,
                                              const Predecessors& predecessors) {
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, &actor, predecessors, conflict);
  return conflict;
}

std::optional<Conflict> AccessHistory::erase(uintptr_t address, size_t bytes, const Clock& predecessors) {
  std::vector<Stripe> stripes;
  appendRange(stripes, address, bytes, true);
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, nullptr, {predecessors}, conflict);
  return conflict;
}

void AccessHistory::prune(const Clock& settled) {
  for (auto segment = segments_.begin(); segment != segments_.end(); segment = tidy(segment)) {
    std::erase_if(segment->second.touches,
                  [&](const Touch& touch) { return settled.covers(touch.actor.step); });
  }
  pruneAbove_ = std::max(kSmallHistory, 2 * segments_.size());
}

void AccessHistory::apply(const Stripe& stripe, const Actor* actor, const Predecessors& predecessors,
                          std::optional<Conflict>& conflict) {
  splitAt(stripe.endLine);
  auto segment = splitAt(stripe.firstLine);
  for (uintptr_t line = stripe.firstLine; line < stripe.endLine; segment = tidy(segment)) {
    const uintptr_t gapEnd = segment == segments_.end() ? stripe.endLine : segment->first;
    if (line < gapEnd)
      segment = segments_.emplace_hint(segment, line, Segment{std::min(gapEnd, stripe.endLine), {}});

    std::vector<Touch>& touches = segment->second.touches;
    for (Touch& touch : touches) {
      if (!touch.isWrite && !stripe.isWrite) break;
      const uint64_t shared = touch.mask & stripe.mask;
      if (shared != 0 && !conflict && !isOrdered(touch.actor, actor, predecessors)) {
        conflict = {line * kLineBytes + std::countr_zero(shared), stripe.isWrite, touch.actor, touch.isWrite};
      }
      // Order is transitive, so whatever would race with a superseded access races with this one too.
      if (stripe.isWrite) touch.mask &= ~shared;
    }
    if (stripe.isWrite) {
      std::erase_if(touches, [](const Touch& touch) { return touch.mask == 0; });
      if (actor != nullptr) touches.insert(touches.begin(), {*actor, stripe.mask, true});
    } else if (actor != nullptr) {
      addRead(touches, {*actor, stripe.mask, false}, predecessors);
    }
    line = segment->second.endLine;
  }
}

// A read supersedes the reads that it follows. Thousands of unordered nodes may read the same bytes, so the
// search stops at one of the same launch and iteration: that one has already superseded all that they follow.
void AccessHistory::addRead(std::vector<Touch>& touches, const Touch& read,
                            const Predecessors& predecessors) {
  auto oldest = touches.end();
  for (bool isDone = false; !isDone && oldest != touches.begin() && !std::prev(oldest)->isWrite;) {
    Touch& touch = *--oldest;
    isDone = touch.actor.step == read.actor.step && touch.actor.iteration == read.actor.iteration &&
             (read.mask & ~touch.mask) == 0;
    if (isOrdered(touch.actor, &read.actor, predecessors)) touch.mask &= ~read.mask;
  }
  touches.erase(std::remove_if(oldest, touches.end(), [](const Touch& touch) { return touch.mask == 0; }),
                touches.end());
  touches.push_back(read);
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
