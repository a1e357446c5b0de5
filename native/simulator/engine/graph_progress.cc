#include "simulator/engine/graph_progress.h"

#include <utility>

namespace execplace::simulator {

void GraphProgress::start(const GraphWork& graph) {
  graph_ = &graph;
  awaited_.resize(graph.edges->nodeCount());
  for (NodeIndex node = 0; node < awaited_.size(); ++node) {
    awaited_[node] = graph.edges->dependencyCount(node);
    if (awaited_[node] == 0) ready_.push_back(node);
  }
  loops_.clear();
  for (const GraphWork::Loop& loop : graph.loops) loops_.push_back({loop.initialValue, 0});
}

NodeIndex GraphProgress::take(size_t choice) {
  const NodeIndex node = std::exchange(ready_[choice], ready_.back());
  ready_.pop_back();
  ++running_;
  return node;
}

void GraphProgress::finish(NodeIndex node) {
  --running_;
  const std::optional<size_t> loop = loopTestedBy(node);
  if (!loop) {
    releaseDependents(node);
  } else if (loops_[*loop].value.value_or(0) != 0) {
    beginIteration(*loop);
  } else {
    releaseDependents(graph_->loops[*loop].exit);
  }
}

Iteration GraphProgress::iterationOf(NodeIndex node) const {
  for (size_t i = 0; i < loops_.size(); ++i) {
    if (node > graph_->loops[i].entry && node <= graph_->loops[i].exit) return {i, loops_[i].iterations};
  }
  return {};
}

bool GraphProgress::set(NodeIndex setter, cu::Condition condition, unsigned value) {
  for (size_t i = 0; i < loops_.size(); ++i) {
    const GraphWork::Loop& loop = graph_->loops[i];
    if (loop.condition != condition || graph_->nodes[loop.entry].context != graph_->nodes[setter].context)
      continue;
    loops_[i].value = value;
    return true;
  }
  return false;
}

bool GraphProgress::testsUnsetCondition(NodeIndex node) const {
  const std::optional<size_t> loop = loopTestedBy(node);
  return loop && !loops_[*loop].value;
}

std::optional<size_t> GraphProgress::loopTestedBy(NodeIndex node) const {
  for (size_t i = 0; i < loops_.size(); ++i) {
    if (node == graph_->loops[i].entry || node == graph_->loops[i].exit) return i;
  }
  return std::nullopt;
}

void GraphProgress::beginIteration(size_t loop) {
  const GraphWork::Loop& range = graph_->loops[loop];
  ++loops_[loop].iterations;
  for (NodeIndex node = range.entry + 1; node <= range.exit; ++node) {
    awaited_[node] = graph_->edges->dependencyCount(node);
  }
  releaseDependents(range.entry);
}

void GraphProgress::releaseDependents(NodeIndex node) {
  for (const NodeIndex dependent : graph_->edges->dependents(node)) {
    if (--awaited_[dependent] == 0) ready_.push_back(dependent);
  }
}

}  // namespace execplace::simulator
