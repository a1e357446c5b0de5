// Graphs, and the executable graphs that are made from them.
#pragma once

#include <set>

#include "simulator/engine/graph_work.h"
#include "simulator/model/objects.h"

namespace execplace::simulator {

// Work, with the objects that must outlive it. All three are null in an empty node, which only joins others.
struct Node {
  std::shared_ptr<const Work> work;
  std::shared_ptr<Context> context;
  std::shared_ptr<Library> library;  // of a kernel
  // NOLINTNEXTLINE(readability-redundant-member-init): it lets an initializer list leave this out
  std::optional<cu::LaunchAttribute> attribute{};

  // Only before the node is launched or its graph is instantiated, since those share the work.
  void setAttribute(const cu::LaunchAttribute& given);
};

// What a conditional handle stands for.
struct Condition {
  cu::Graph graph;
  std::shared_ptr<Context> context;
  std::optional<unsigned> initialValue;
  bool isUsed = false;  // by a node
};

// A child graph's nodes are copied into its parent's list. A node comes after its dependencies in that list.
struct Graph {
  // A WHILE node. Its body is filled in later, so it stays a graph of its own until instantiation.
  struct Loop {
    cu::Condition condition;
    std::optional<unsigned> initialValue;
    cu::Graph bodyHandle;  // the caller is given its address
    std::shared_ptr<const Graph> body;
  };

  NodeIndex add(Node node, NodeList after);
  // Copies the child's nodes, and returns one that follows them all.
  NodeIndex embed(const Graph& child, const NodeList& after);
  void destroy(NodeIndex node);

  std::vector<Node> nodes;
  std::vector<NodeList> dependencies;          // by node
  std::map<NodeIndex, cu::GraphNode> handles;  // those given out, which end with the graph
  std::set<NodeIndex> destroyed;               // these keep their indices, as empty nodes with no edges
  cu::Graph original = nullptr;                // of a clone
  std::vector<cu::Condition> conditions;       // these end with the graph too
  std::map<NodeIndex, Loop> loops;
  bool isBody = false;
};

// What a node's handle stands for.
struct NodeRef {
  cu::Graph graph;
  NodeIndex index;
};

// A flat copy of a graph, which later changes to that graph do not reach.
class GraphExec {
 public:
  GraphExec(cu::Graph source, const Graph& graph);

  cu::Graph source() const { return source_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  void replaceKernel(const NodeRef& name, Node node);

  // Requires that the context and the library of every node exist, and that no device of theirs has faulted.
  void requireRunnable() const;
  // What a launch runs. It keeps the present parameters, and may outlive this object.
  std::shared_ptr<const GraphWork> work();
  // Records a launch in the nodes' libraries and contexts. `clock` covers the launch and all that it waits
  // for.
  void noteLaunch(Step step, const VectorClock& clock);
  const VectorClock& launches() const { return launches_; }

 private:
  NodeIndex inlineBody(Graph& flat, NodeIndex entry, const Graph::Loop& loop);

  cu::Graph source_;
  std::vector<Node> nodes_;
  std::map<cu::Graph, NodeList> positions_;  // in nodes_, of the nodes of the source and of each body
  std::vector<GraphWork::Loop> loops_;
  std::shared_ptr<const Edges> edges_;
  std::shared_ptr<const GraphWork> work_;  // null when a node has changed since
  VectorClock launches_;
};

}  // namespace execplace::simulator
