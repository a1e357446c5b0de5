#include "lanes/demand.h"

#include <algorithm>

#include "lanes/per_device.h"

namespace execplace {

Demand::Demand(int device) : device_(perDevice<DeviceRanks>(device)) {}

Demand::~Demand() {
  set(kLowestRank);
  move(device_.expected, expectedRank_, kLowestRank);
}

void Demand::set(int rank) { move(device_.present, rank_, rank); }

bool Demand::exceeds(int rank) const { return hasAbove(device_.present, rank); }

void Demand::expect(int rank) { move(device_.expected, expectedRank_, std::max(rank, expectedRank_)); }

bool Demand::mayExceed(int rank) const { return hasAbove(device_.expected, rank); }

void Demand::move(LanesByRank& lanes, int& from, int to) {
  if (to == from) return;
  if (to > kLowestRank) ++lanes[to];
  if (from > kLowestRank) --lanes[from];
  from = to;
}

bool Demand::hasAbove(const LanesByRank& lanes, int rank) {
  return std::any_of(lanes.begin() + (rank + 1), lanes.end(), [](const auto& count) { return count > 0; });
}

}  // namespace execplace
