// What a launch of a graph runs.
#pragma once

#include <optional>

#include "simulator/edges.h"
#include "simulator/engine/work.h"

namespace execplace::simulator {

// Launches of an executable graph share one of these until a node is patched.
struct GraphWork {
  struct NodeWork {
    std::shared_ptr<const Work> work;  // all three are null for an empty node, which only joins others
    Device* device = nullptr;
    cu::Context context = nullptr;
  };

  // A loop's body is the nodes between `entry` and `exit`, which both test the condition. Nodes outside the
  // loop have edges only to those two.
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
