// A context's hardware queues.
//
// The driver gives a stream a queue for as long as it has work, and so it does each branch of a graph. Once
// they run out, a stream waits behind whichever one it has to share with, whatever their partitions and
// priorities. Copies have a set of queues of their own.
#pragma once

#include <memory>

#include "driver/context.h"

namespace execplace {

// An equal share of one set of queues. All claims in the process count, and green contexts use their home's.
class QueueClaim {
 public:
  enum class Set : uint8_t { kCompute, kCopy };

  QueueClaim(const Context& context, Set set);

  // At least 1. The only claimant can hold nobody else up, so it gets any number.
  int share() const;

 private:
  std::shared_ptr<void> set_;  // its use count is the number of claims
};

}  // namespace execplace
