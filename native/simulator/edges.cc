#include "simulator/edges.h"

#include <algorithm>

namespace execplace::simulator {

Edges::Edges(std::span<const NodeList> dependencies) : nodes_(dependencies.size()) {
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    if (dependencies[node].empty()) continue;
    Links& links = nodes_[node];
    links.dependencyCount = dependencies[node].size();
    links.ancestors.resize(std::ranges::max(dependencies[node]) / kWordBits + 1);
    for (const NodeIndex dependency : dependencies[node]) {
      Links& earlier = nodes_[dependency];
      earlier.dependents.push_back(node);
      for (size_t i = 0; i < earlier.ancestors.size(); ++i) links.ancestors[i] |= earlier.ancestors[i];
      links.ancestors[dependency / kWordBits] |= uint64_t{1} << dependency % kWordBits;
    }
  }
}

}  // namespace execplace::simulator
