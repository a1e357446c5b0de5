// A copy of a graph that someone else has built, which can be divided into smaller graphs.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "driver/driver.h"

namespace execplace {

struct DestroyGraph {
  void operator()(cu::Graph graph) const { driver().cuGraphDestroy.attempt(graph); }
};
using OwnedGraph = std::unique_ptr<CUgraph_st, DestroyGraph>;

// Its nodes are in an order in which each comes after its predecessors. So the graphs of consecutive runs of
// nodes, launched one after another, do what the whole does.
class OrderedGraph {
 public:
  static bool isSupported() { return driver().cuGraphGetEdges.isPresent(); }

  explicit OrderedGraph(cu::Graph original);

  size_t size() const { return nodes_.size(); }

  // Calls `take` with the graph of each run, in order. `bounds` has each run's first node, and then size().
  void divide(std::span<const size_t> bounds, const std::function<void(OwnedGraph)>& take) const;

 private:
  OrderedGraph(const OrderedGraph& whole, size_t first, size_t end);

  OwnedGraph graph_;
  std::vector<cu::GraphNode> nodes_;
};

}  // namespace execplace
