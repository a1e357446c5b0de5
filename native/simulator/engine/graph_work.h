// A launch of a graph, and how far it has come.
#pragma once

#include <utility>

#include "simulator/edges.h"
#include "simulator/engine/work.h"

namespace execplace::simulator {

// Launches with the same parameters share one.
struct GraphWork {
  struct Part {
    std::shared_ptr<const Work> work;  // null for a node that only joins others, and so is its device
    Device* device;
  };

  std::shared_ptr<const Edges> edges;
  std::vector<Part> parts;  // by node
};

// The nodes of a launch that may start now.
class Frontier {
 public:
  void start(const Edges& edges) {
    unfinished_ = edges.nodeCount();
    awaited_.resize(unfinished_);
    for (NodeIndex node = 0; node < unfinished_; ++node) {
      awaited_[node] = edges.dependencyCount(node);
      if (awaited_[node] == 0) ready_.push_back(node);
    }
  }

  size_t readyCount() const { return ready_.size(); }
  bool isFinished() const { return unfinished_ == 0; }

  // `choice` is below readyCount().
  NodeIndex take(size_t choice) {
    const NodeIndex node = std::exchange(ready_[choice], ready_.back());
    ready_.pop_back();
    return node;
  }

  void finish(NodeIndex node, const Edges& edges) {
    --unfinished_;
    for (const NodeIndex dependent : edges.dependents(node)) {
      if (--awaited_[dependent] == 0) ready_.push_back(dependent);
    }
  }

 private:
  NodeList ready_;
  std::vector<size_t> awaited_;  // by node, how many of its dependencies are unfinished
  size_t unfinished_ = 0;
};

}  // namespace execplace::simulator
