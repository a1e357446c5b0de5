// The order among the nodes of a graph. Vector clocks count a whole graph launch as one step, so that they do
// not grow with the graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace execplace::simulator {

using NodeIndex = uint32_t;
using NodeList = std::vector<NodeIndex>;

class Edges {
 public:
  // One list for each node, of earlier nodes only.
  explicit Edges(std::span<const NodeList> dependencies);

  size_t nodeCount() const { return nodes_.size(); }
  size_t dependencyCount(NodeIndex node) const { return nodes_[node].dependencyCount; }
  const NodeList& dependents(NodeIndex node) const { return nodes_[node].dependents; }

  // Whether a path leads from `from` to `to`.
  bool leads(NodeIndex from, NodeIndex to) const {
    const std::vector<uint64_t>& ancestors = nodes_[to].ancestors;
    return from / kWordBits < ancestors.size() && (ancestors[from / kWordBits] >> from % kWordBits & 1) != 0;
  }

 private:
  static constexpr size_t kWordBits = 64;

  struct Links {
    size_t dependencyCount = 0;
    NodeList dependents;
    std::vector<uint64_t> ancestors;  // a bit for each node: at most 6 MiB in all for 10,000 nodes
  };

  std::vector<Links> nodes_;
};

}  // namespace execplace::simulator
