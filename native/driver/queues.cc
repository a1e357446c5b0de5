#include "driver/queues.h"

#include <algorithm>
#include <utility>

#include "threads/weak_registry.h"

namespace execplace {

QueueClaim::QueueClaim(const Context& context, Set set) {
  static auto* const sets = new WeakRegistry<std::pair<uint64_t, Set>, Set>;
  set_ = sets->obtain({context.primaryOrSelf().id(), set}, set);
}

int QueueClaim::share() const {
  const int claims = static_cast<int>(set_.use_count());
  return claims == 1 ? kUnlimited : std::max(driver().queues / claims, 1);
}

}  // namespace execplace
