#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define EXECPLACE_OPERATION(name, result)                       \
  template <class Value>                                        \
  struct name {                                                 \
    Value operator()(Value a, Value b) const { return result; } \
  };
EXECPLACE_OPERATION(plus, a + b)
EXECPLACE_OPERATION(less, b < a ? b : a)
EXECPLACE_OPERATION(greater, a < b ? b : a)
EXECPLACE_OPERATION(bit_and, (a & b))
EXECPLACE_OPERATION(bit_or, (a | b))
EXECPLACE_OPERATION(bit_xor, (a ^ b))
#undef EXECPLACE_OPERATION

template <class Value, class Combine = plus<Value>>
auto inclusive_scan(const details::Subgroup& group, Value value, Combine combine = {}) {
  auto total = decltype(combine(value, value))(value);
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const auto earlier = group.shfl_up(total, delta);
    if (group.thread_rank() >= delta) total = combine(total, earlier);
  }
  return total;
}

template <class Value, class Combine = plus<Value>>
auto exclusive_scan(const details::Subgroup& group, Value value, Combine combine = {}) {
  auto earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? decltype(earlier){} : earlier;
}

}  // namespace cooperative_groups
