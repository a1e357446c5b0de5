#include "lanes/demand.h"

#include <algorithm>

#include "lanes/per_device.h"

namespace execplace {

Demand::Demand(int device) : lanes_(perDevice<LanesByRank>(device)) {}

void Demand::set(int rank) {
  if (rank == rank_) return;
  if (rank > kLowestRank) ++lanes_[rank];
  if (rank_ > kLowestRank) --lanes_[rank_];
  rank_ = rank;
}

bool Demand::exceeds(int rank) const {
  return std::any_of(lanes_.begin() + (rank + 1), lanes_.end(), [](const auto& lanes) { return lanes > 0; });
}

}  // namespace execplace
