// The edges that a careful programmer gives a hand-built graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "jobs.h"

namespace bench {

using Predecessors = std::vector<std::vector<std::size_t>>;

// A task follows the last writer of all that it touches, and the readers of what it overwrites.
inline Predecessors Conflicts(const Loop& loop) {
  std::vector<std::optional<std::size_t>> writers(loop.buffer_count);
  std::vector<std::vector<std::size_t>> readers(loop.buffer_count);
  Predecessors conflicts;
  for (const Task& task : loop.tasks) {
    const std::size_t index = conflicts.size();
    auto& earlier = conflicts.emplace_back();
    earlier.swap(readers[task.output]);
    if (writers[task.output]) earlier.push_back(*writers[task.output]);
    writers[task.output] = index;
    for (unsigned i = 0; i < task.input_count; ++i) {
      if (writers[task.inputs[i]]) earlier.push_back(*writers[task.inputs[i]]);
      readers[task.inputs[i]].push_back(index);
    }
  }
  return conflicts;
}

// Launching a graph takes the CPU over a microsecond for each branch, so a wide one runs faster on a few
// chains.
inline Predecessors InFewBranches(Predecessors all) {
  constexpr std::size_t kBranches = 8;
  for (std::size_t task = kBranches; task < all.size(); ++task) all[task].push_back(task - kBranches);
  return all;
}

// Drops every edge that others imply. Only a later predecessor can imply an earlier one.
inline Predecessors TransitiveReduction(Predecessors all) {
  const std::size_t count = all.size();
  std::vector<std::vector<bool>> ancestors(count, std::vector<bool>(count));
  Predecessors kept(count);
  for (std::size_t task = 0; task < count; ++task) {
    std::sort(all[task].begin(), all[task].end(), std::greater<>());
    for (const std::size_t earlier : all[task]) {
      if (ancestors[task][earlier]) continue;
      kept[task].push_back(earlier);
      ancestors[task][earlier] = true;
      for (std::size_t i = 0; i < earlier; ++i) {
        if (ancestors[earlier][i]) ancestors[task][i] = true;
      }
    }
  }
  return kept;
}

}  // namespace bench
