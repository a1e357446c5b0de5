// Graphs, and the executable graphs that are made from them.
#pragma once

#include "simulator/engine/graph_work.h"
#include "simulator/model/objects.h"

namespace execplace::simulator {

// Work, with what must outlive it. All is null in a node that only joins others.
struct Node {
  std::shared_ptr<const Work> work;
  std::shared_ptr<Context> context;
  std::shared_ptr<Library> library;  // of a kernel
};

// It is flat: a child graph's nodes lie among its own. A node comes after its dependencies.
struct Graph {
  NodeIndex add(Node node, NodeList after);
  // Copies the child's nodes, and returns one that follows them all.
  NodeIndex embed(const Graph& child, const NodeList& after);

  std::vector<Node> nodes;
  std::vector<NodeList> dependencies;  // by node
  std::vector<cu::GraphNode> handles;  // those given out, which end with the graph
};

// What a node's handle stands for.
struct NodeName {
  cu::Graph graph;
  NodeIndex index;
};

// A copy of a graph, which later changes to that graph do not reach.
class GraphExec {
 public:
  GraphExec(cu::Graph source, const Graph& graph);

  const std::vector<Node>& nodes() const { return nodes_; }
  void replaceKernel(const NodeName& name, Node node);

  // Requires that the context and the library of every node exist, and that no device of theirs has faulted.
  void requireRunnable() const;
  // What a launch runs. It keeps the present parameters, and may outlive this object.
  std::shared_ptr<const GraphWork> work();
  // Tells the nodes' libraries and contexts of a launch. `clock` holds it and all that it follows.
  void noteLaunch(Step step, const Clock& clock);
  const Clock& launches() const { return launches_; }

 private:
  cu::Graph source_;
  std::vector<Node> nodes_;
  std::shared_ptr<const Edges> edges_;
  std::shared_ptr<const GraphWork> work_;  // null when a node has changed since
  Clock launches_;
};

}  // namespace execplace::simulator
