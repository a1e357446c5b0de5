// The race detector. For each byte it keeps the last write, and the reads since then, except those that a
// later read is ordered after.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "simulator/edges.h"
#include "simulator/memory/footprint.h"
#include "simulator/vector_clock.h"

namespace execplace::simulator {

// One pass through the body of a loop.
struct Iteration {
  size_t loop = 0;      // among those of its graph
  uint64_t number = 0;  // counted from 1, and 0 outside a loop

  bool follows(const Iteration& other) const {
    return loop == other.loop && number > other.number && other.number > 0;
  }
  bool operator==(const Iteration&) const = default;
};

// One execution of an operation or of a graph node, as reports name it.
struct Execution {
  const char* name = nullptr;  // lives as long as the process
  const void* stream = nullptr;
  Step step;
  std::optional<NodeIndex> node;
  Iteration iteration;

  std::string describe() const;
  bool operator==(const Execution&) const = default;
};

// What an execution is ordered after.
struct Predecessors {
  const VectorClock& steps;
  const Edges* edges = nullptr;  // of its graph, if it is a node
};

struct Conflict {
  uintptr_t address;
  bool isWrite;
  Execution other;
  bool otherIsWrite;
};

class AccessHistory {
 public:
  // Adds the accesses of an operation that is ordered after `predecessors`, and returns a conflict with one
  // that is not among them. Operations may be added in any order that keeps each after its predecessors.
  std::optional<Conflict> record(std::span<const Stripe> stripes, const Execution& execution,
                                 const Predecessors& predecessors);

  // Forgets a range that is being freed, and returns a conflict as a write of all of it would.
  std::optional<Conflict> erase(uintptr_t address, size_t bytes, const VectorClock& predecessors);

  // Whether the history has doubled since it was pruned, which keeps the cost of pruning constant per access.
  bool wantsPruning() const { return segments_.size() > pruneAbove_; }

  // Forgets the operations in `settled`, which all operations still to be added are ordered after.
  void prune(const VectorClock& settled);

 private:
  struct Access {
    Execution execution;
    uint64_t mask;
    bool isWrite;

    bool operator==(const Access&) const = default;
  };

  // Consecutive lines with the same history.
  struct Segment {
    uintptr_t endLine;
    std::vector<Access> accesses;  // the writes, and then the reads from the oldest on
  };
  using Segments = std::map<uintptr_t, Segment>;  // by first line; disjoint

  // With a null execution, the stripe erases the accesses that it overlaps, and adds none.
  void apply(const Stripe& stripe, const Execution* execution, const Predecessors& predecessors,
             std::optional<Conflict>& conflict);
  static void addRead(std::vector<Access>& accesses, const Access& read, const Predecessors& predecessors);
  Segments::iterator splitAt(uintptr_t line);
  Segments::iterator tidy(Segments::iterator segment);

  static constexpr size_t kSmallHistory = 4096;
  Segments segments_;
  size_t pruneAbove_ = kSmallHistory;
};

}  // namespace execplace::simulator
