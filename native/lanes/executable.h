// One executable CUDA graph. Making and destroying it need its context current.
#pragma once

#include <span>
#include <vector>

#include "driver/ordered_graph.h"
#include "lanes/graph_node.h"

namespace execplace {

class Executable {
 public:
  // Builds a run of a graph's nodes, of which the first has the index `first`. It leaves out their edges from
  // earlier nodes, which must be full ones. In a loop, all nodes but the first are the body of a WHILE node;
  // binding.ts has the rules.
  Executable(std::span<const GraphNode> nodes, size_t first, bool isLoop);
  explicit Executable(OwnedGraph graph);
  ~Executable() { driver().cuGraphExecDestroy.attempt(executable_); }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // `arguments` holds the new arguments of all the graph's nodes, which must then be kernels. Null keeps the
  // previous arguments.
  void launch(cu::Stream stream, uint32_t* arguments);

 private:
  uint32_t* operandsOf(const GraphNode& node) { return operands_.data() + (node.offset - nodes_[0].offset); }
  void addLoop();
  void add(const GraphNode& node, cu::Graph graph);

  std::span<const GraphNode> nodes_;
  size_t first_ = 0;
  bool hasEarlyEdges_ = false;
  std::vector<uint32_t> operands_;  // kept equal to what the driver has
  std::vector<cu::GraphNode> handles_;
  OwnedGraph graph_;  // patches refer to its nodes, so it is kept after instantiation
  cu::GraphExec executable_ = nullptr;
};

}  // namespace execplace
