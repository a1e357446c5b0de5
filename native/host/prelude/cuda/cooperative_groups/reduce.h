#pragma once

#include "scan.h"

namespace cooperative_groups {

// The order of combining is not a GPU's, so a sum of floats may round differently.
template <class Value, class Combine>
auto reduce(const details::Subgroup& group, Value value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
