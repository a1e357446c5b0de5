#include "driver/ordered_graph.h"

#include <queue>
#include <unordered_map>

namespace execplace {
namespace {

OwnedGraph cloneOf(cu::Graph original) {
  cu::Graph clone = nullptr;
  driver().cuGraphClone(&clone, original);
  return OwnedGraph(clone);
}

// The driver promises no order. Where the edges allow it, its own order is kept.
std::vector<cu::GraphNode> sortedNodesOf(cu::Graph graph) {
  size_t count = 0;
  driver().cuGraphGetNodes(graph, nullptr, &count);
  std::vector<cu::GraphNode> nodes(count);
  if (count > 0) driver().cuGraphGetNodes(graph, nodes.data(), &count);

  // The driver refuses to list programmatic edges without their data, which takes 8 bytes each.
  driver().cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count);
  std::vector<cu::GraphNode> from(count);
  std::vector<cu::GraphNode> to(count);
  std::vector<uint64_t> data(count);
  if (count > 0)
    driver().cuGraphGetEdges(graph, from.data(), to.data(), reinterpret_cast<cu::Edge*>(data.data()), &count);

  std::unordered_map<cu::GraphNode, size_t> indices;
  for (const cu::GraphNode node : nodes) indices.emplace(node, indices.size());
  std::vector<std::vector<size_t>> successors(nodes.size());
  std::vector<size_t> unmet(nodes.size());
  for (size_t edge = 0; edge < count; ++edge) {
    successors[indices.at(from[edge])].push_back(indices.at(to[edge]));
    ++unmet[indices.at(to[edge])];
  }

  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (unmet[index] == 0) ready.push(index);
  }
  std::vector<cu::GraphNode> sorted;
  while (!ready.empty()) {
    const size_t index = ready.top();
    ready.pop();
    sorted.push_back(nodes[index]);
    for (const size_t next : successors[index]) {
      if (--unmet[next] == 0) ready.push(next);
    }
  }
  return sorted;
}

}  // namespace

OrderedGraph::OrderedGraph(cu::Graph original)
    : graph_(cloneOf(original)), nodes_(sortedNodesOf(graph_.get())) {}

// Only a clone keeps all that a node has, such as its context and its launch attributes.
OrderedGraph::OrderedGraph(const OrderedGraph& whole, size_t first, size_t end)
    : graph_(cloneOf(whole.graph_.get())) {
  std::vector<cu::GraphNode> clones(whole.size());
  for (size_t index = 0; index < clones.size(); ++index)
    driver().cuGraphNodeFindInClone(&clones[index], whole.nodes_[index], graph_.get());
  for (size_t index = 0; index < clones.size(); ++index) {
    if (index >= first && index < end) {
      nodes_.push_back(clones[index]);
    } else {
      driver().cuGraphDestroyNode(clones[index]);
    }
  }
}

// It halves the graph again and again, since cloning the whole for each run would take quadratic time.
void OrderedGraph::divide(std::span<const size_t> bounds, const std::function<void(OwnedGraph)>& take) const {
  const size_t middle = bounds.size() / 2;
  for (const auto half : {bounds.first(middle + 1), bounds.subspan(middle)}) {
    if (half.size() < 2) continue;
    OrderedGraph part(*this, half.front() - bounds.front(), half.back() - bounds.front());
    if (half.size() == 2) {
      take(std::move(part.graph_));
    } else {
      part.divide(half, take);
    }
  }
}

}  // namespace execplace
