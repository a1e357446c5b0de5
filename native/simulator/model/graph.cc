#include "simulator/model/graph.h"

#include <numeric>

#include "simulator/engine/kernel_work.h"
#include "simulator/violations.h"

namespace execplace::simulator {

void Node::setAttribute(const cu::LaunchAttribute& given) {
  require(library != nullptr);
  require(!attribute && work.use_count() == 1, kNotSupported);
  std::static_pointer_cast<KernelWork>(std::const_pointer_cast<Work>(work))->setAttribute(given);
  attribute = given;
}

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

void Graph::destroy(NodeIndex node) {
  nodes[node] = {};
  dependencies[node].clear();
  for (NodeList& after : dependencies) std::erase(after, node);
  handles.erase(node);
  destroyed.insert(node);
}

GraphExec::GraphExec(cu::Graph source, const Graph& graph) : source_(source) {
  Graph flat;
  NodeList& positions = positions_[source];
  for (NodeIndex node = 0; node < graph.nodes.size(); ++node) {
    NodeList after = graph.dependencies[node];
    for (NodeIndex& dependency : after) dependency = positions[dependency];
    const NodeIndex copy = flat.add(graph.nodes[node], std::move(after));
    const auto loop = graph.loops.find(node);
    positions.push_back(loop == graph.loops.end() ? copy : inlineBody(flat, copy, loop->second));
  }
  nodes_ = std::move(flat.nodes);
  edges_ = std::make_shared<Edges>(flat.dependencies);
  requireRunnable();
}

// Appends the loop's body and a second test of the condition after the test at `entry`. Returns the second
// test.
NodeIndex GraphExec::inlineBody(Graph& flat, NodeIndex entry, const Graph::Loop& loop) {
  const std::shared_ptr<Context> context = flat.nodes[entry].context;
  for (const Node& node : loop.body->nodes) {
    require(!node.work || (node.context == context && node.work->needsOnly(*context->device)));
  }
  const NodeIndex exit = flat.embed(*loop.body, {entry});
  flat.nodes[exit] = flat.nodes[entry];
  loops_.push_back({entry, exit, loop.condition, loop.initialValue});

  NodeList& positions = positions_[loop.bodyHandle];
  positions.resize(loop.body->nodes.size());
  std::iota(positions.begin(), positions.end(), entry + 1);
  return exit;
}

void GraphExec::replaceKernel(const NodeRef& name, Node node) {
  const auto positions = positions_.find(name.graph);
  require(positions != positions_.end() && name.index < positions->second.size());
  Node& old = nodes_[positions->second[name.index]];
  // A patch may not change the context of a node's function, and a function belongs to a family of contexts.
  require(old.library != nullptr && old.context->family == node.context->family);
  // The nodes of a body keep the context of their loop.
  require(name.graph == source_ || old.context == node.context);
  if (old.attribute) node.setAttribute(*old.attribute);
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
    auto work = std::make_shared<GraphWork>(GraphWork{edges_, {}, loops_});
    work->nodes.reserve(nodes_.size());
    for (const Node& node : nodes_) {
      GraphWork::NodeWork& nodeWork = work->nodes.emplace_back();
      if (node.work) nodeWork = {node.work, node.context->device, node.context->handle};
    }
    work_ = std::move(work);
  }
  return work_;
}

void GraphExec::noteLaunch(Step step, const VectorClock& clock) {
  launches_ = clock;
  for (const Node& node : nodes_) {
    if (node.library) node.library->launches.add(step);
    if (node.work && !node.context->graphLaunches.covers(step)) node.context->graphLaunches.add(clock);
  }
}

}  // namespace execplace::simulator
