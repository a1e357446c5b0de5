// A context's hardware queues.
//
// The driver gives a stream a queue for as long as it has work, and likewise each branch of a graph. Once the
// queues run out, a stream shares one and waits behind the other stream's work, whatever their partitions and
// priorities. Copies have a separate set of queues.
#pragma once

#include <limits>
#include <memory>

#include "driver/context.h"

namespace execplace {

// A claim to an equal share of one set of queues. All claims in the process count, and green contexts share
// the queues of their primary context.
class QueueClaim {
 public:
  enum class Set : uint8_t { kCompute, kCopy };

  QueueClaim(const Context& context, Set set);

  // A sole claimant can hold nobody else up, so this is its share.
  static constexpr int kUnlimited = std::numeric_limits<int>::max();

  // The number of queues, at least 1, or kUnlimited.
  int share() const;

 private:
  std::shared_ptr<void> set_;  // its use count is the number of claims
};

}  // namespace execplace
