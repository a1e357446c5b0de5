#include "simulator/memory/access_history.h"

#include <bit>

#include "simulator/violations.h"

namespace execplace::simulator {
namespace {

// Whether `earlier` is ordered before the execution, or is the execution itself.
bool isOrdered(const Execution& earlier, const Execution* execution, const Predecessors& predecessors) {
  if (predecessors.steps.covers(earlier.step)) return true;
  if (execution == nullptr || earlier.step != execution->step) return false;
  if (!earlier.node || !execution->node) return true;
  if (execution->iteration.follows(earlier.iteration)) return true;
  return earlier.node == execution->node || predecessors.edges->leads(*earlier.node, *execution->node);
}

}  // namespace

std::string Execution::describe() const {
  const std::string position = node ? " in node " + std::to_string(*node) + " of a graph" : "";
  const std::string pass = iteration.number > 0 ? " in iteration " + std::to_string(iteration.number) : "";
  return name + pass + position + " on stream " + hex(stream);
}

std::optional<Conflict> AccessHistory::record(std::span<const Stripe> stripes, const Execution& execution,
                                              const Predecessors& predecessors) {
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, &execution, predecessors, conflict);
  return conflict;
}

std::optional<Conflict> AccessHistory::erase(uintptr_t address, size_t bytes,
                                             const VectorClock& predecessors) {
  std::vector<Stripe> stripes;
  appendRange(stripes, address, bytes, true);
  std::optional<Conflict> conflict;
  for (const Stripe& stripe : stripes) apply(stripe, nullptr, {predecessors}, conflict);
  return conflict;
}

void AccessHistory::prune(const VectorClock& settled) {
  for (auto segment = segments_.begin(); segment != segments_.end(); segment = tidy(segment)) {
    std::erase_if(segment->second.accesses,
                  [&](const Access& access) { return settled.covers(access.execution.step); });
  }
  pruneAbove_ = std::max(kSmallHistory, 2 * segments_.size());
}

void AccessHistory::apply(const Stripe& stripe, const Execution* execution, const Predecessors& predecessors,
                          std::optional<Conflict>& conflict) {
  splitAt(stripe.endLine);
  auto segment = splitAt(stripe.firstLine);
  for (uintptr_t line = stripe.firstLine; line < stripe.endLine; segment = tidy(segment)) {
    const uintptr_t gapEnd = segment == segments_.end() ? stripe.endLine : segment->first;
    if (line < gapEnd)
      segment = segments_.emplace_hint(segment, line, Segment{std::min(gapEnd, stripe.endLine), {}});

    std::vector<Access>& accesses = segment->second.accesses;
    for (Access& access : accesses) {
      if (!access.isWrite && !stripe.isWrite) break;
      const uint64_t shared = access.mask & stripe.mask;
      if (shared != 0 && !conflict && !isOrdered(access.execution, execution, predecessors)) {
        conflict = {line * kLineBytes + std::countr_zero(shared), stripe.isWrite, access.execution,
                    access.isWrite};
      }
      // Order is transitive, so whatever would race with a superseded access races with this one too.
      if (stripe.isWrite) access.mask &= ~shared;
    }
    if (stripe.isWrite) {
      std::erase_if(accesses, [](const Access& access) { return access.mask == 0; });
      if (execution != nullptr) accesses.insert(accesses.begin(), {*execution, stripe.mask, true});
    } else if (execution != nullptr) {
      addRead(accesses, {*execution, stripe.mask, false}, predecessors);
    }
    line = segment->second.endLine;
  }
}

// A read supersedes the reads that are ordered before it. Thousands of unordered nodes may read the same
// bytes, so the search stops at a read of the same launch and iteration, which has already superseded all
// that the launch's nodes follow.
void AccessHistory::addRead(std::vector<Access>& accesses, const Access& read,
                            const Predecessors& predecessors) {
  auto oldest = accesses.end();
  for (bool isDone = false; !isDone && oldest != accesses.begin() && !std::prev(oldest)->isWrite;) {
    Access& access = *--oldest;
    isDone = access.execution.step == read.execution.step &&
             access.execution.iteration == read.execution.iteration && (read.mask & ~access.mask) == 0;
    if (isOrdered(access.execution, &read.execution, predecessors)) access.mask &= ~read.mask;
  }
  accesses.erase(
      std::remove_if(oldest, accesses.end(), [](const Access& access) { return access.mask == 0; }),
      accesses.end());
  accesses.push_back(read);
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
  if (segment->second.accesses.empty()) return segments_.erase(segment);
  if (segment != segments_.begin()) {
    Segment& before = std::prev(segment)->second;
    if (before.endLine == segment->first && before.accesses == segment->second.accesses) {
      before.endLine = segment->second.endLine;
      return segments_.erase(segment);
    }
  }
  return std::next(segment);
}

}  // namespace execplace::simulator
