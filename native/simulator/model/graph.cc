#include "simulator/model/graph.h"

#include "simulator/violations.h"

namespace execplace::simulator {

NodeIndex Graph::add(Node node, NodeList after) {
  nodes.push_back(std::move(node));
  dependencies.push_back(std::move(after));
  return static_cast<NodeIndex>(nodes.size() - 1);
}

NodeIndex Graph::embed(const Graph& child, const NodeList& after) {
  const auto first = static_cast<NodeIndex>(nodes.size());
  const size_t count = child.nodes.size();  // which grows below, if the child is this graph
  NodeList copies;
  for (size_t i = 0; i < count; ++i) {
    NodeList inner = child.dependencies[i];
    for (NodeIndex& dependency : inner) dependency += first;
    copies.push_back(add(child.nodes[i], inner.empty() ? after : inner));
  }
  return add({}, copies.empty() ? after : copies);
}

GraphExec::GraphExec(cu::Graph source, const Graph& graph)
    : source_(source), nodes_(graph.nodes), edges_(std::make_shared<Edges>(graph.dependencies)) {
  requireRunnable();
}

void GraphExec::replaceKernel(const NodeName& name, Node node) {
  require(name.graph == source_ && name.index < nodes_.size());
  Node& old = nodes_[name.index];
  // A function belongs to a family, and that is the context which may not change.
  require(old.library != nullptr && old.context->family == node.context->family);
  old = std::move(node);
  work_.reset();
}

void GraphExec::requireRunnable() const {
  for (const Node& node : nodes_) {
    if (!node.work) continue;
    if (node.context->isDestroyed()) {
      throw Misuse{kContextDestroyed, "destroyed handle",
                   "uses a node in context " + hex(node.context->handle) + ", which was destroyed"};
    }
    if (node.library && node.library->isUnloaded) {
      throw Misuse{kInvalidHandle, "destroyed handle",
                   std::string("uses a node of ") + node.library->label + ", whose library was unloaded"};
    }
    node.context->device->requireHealthy();
  }
}

std::shared_ptr<const GraphWork> GraphExec::work() {
  if (!work_) {
    auto work = std::make_shared<GraphWork>(GraphWork{edges_, {}});
    work->parts.reserve(nodes_.size());
    for (const Node& node : nodes_)
      work->parts.push_back({node.work, node.work ? node.context->device : nullptr});
    work_ = std::move(work);
  }
  return work_;
}

void GraphExec::noteLaunch(Step step, const Clock& clock) {
  launches_ = clock;
  for (const Node& node : nodes_) {
    if (node.library) node.library->launches.add(step);
    if (node.work && !node.context->graphLaunches.covers(step)) node.context->graphLaunches.add(clock);
  }
}

}  // namespace execplace::simulator
