// How far a launch of a graph has come: the nodes that may start now, and the state of its loops.
#pragma once

#include "simulator/engine/graph_work.h"

namespace execplace::simulator {

class GraphProgress {
 public:
  // The graph must last until the launch is finished.
  void start(const GraphWork& graph);

  size_t readyCount() const { return ready_.size(); }
  bool isFinished() const { return ready_.empty() && running_ == 0; }

  // `choice` is below readyCount().
  NodeIndex take(size_t choice);
  void finish(NodeIndex node);

  Iteration iterationOf(NodeIndex node) const;
  // Sets a condition's value. Returns false unless a loop of this graph has that condition, in the setter's
  // context.
  bool set(NodeIndex setter, cu::Condition condition, unsigned value);
  bool testsUnsetCondition(NodeIndex node) const;

 private:
  struct LoopState {
    std::optional<unsigned> value;
    uint64_t iterations = 0;  // those begun
  };

  std::optional<size_t> loopTestedBy(NodeIndex node) const;
  void beginIteration(size_t loop);
  void releaseDependents(NodeIndex node);

  const GraphWork* graph_ = nullptr;
  NodeList ready_;
  size_t running_ = 0;
  std::vector<size_t> awaited_;  // by node, how many of its dependencies are unfinished
  std::vector<LoopState> loops_;
};

}  // namespace execplace::simulator
