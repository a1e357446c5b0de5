// What a launch of a graph runs.
#pragma once

#include <optional>

#include "simulator/edges.h"
#include "simulator/engine/work.h"

namespace execplace::simulator {

// Launches with the same parameters share one.
struct GraphWork {
  struct NodeWork {
    std::shared_ptr<const Work> work;  // null for a node that only joins others, and so is the rest
    Device* device = nullptr;
    cu::Context context = nullptr;
  };

  // Its body is the nodes between two tests of the condition. Other nodes have edges only to those two.
  struct Loop {
    NodeIndex entry;
    NodeIndex exit;
    cu::Condition condition;
    std::optional<unsigned> initialValue;
  };

  std::shared_ptr<const Edges> edges;
  std::vector<NodeWork> nodes;  // by node
  std::vector<Loop> loops;
};

}  // namespace execplace::simulator
