// The streams that a place's pickStream hands out round-robin. Every thread and the C API share them, and no
// scheduler uses them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "driver/queues.h"
#include "driver/stream.h"

namespace execplace {

class PickedStreams {
 public:
  // The streams last until nobody holds the result.
  static std::shared_ptr<PickedStreams> of(const std::shared_ptr<Context>& context);

  explicit PickedStreams(std::shared_ptr<Context> context);

  const Context& context() const { return *context_; }

  // A priority beyond the driver's range counts as the nearest.
  cu::Stream pick(int priority);

  // Waits for the work that is on the streams now.
  void synchronize();

 private:
  struct RoundRobin {
    explicit RoundRobin(const Context& context) : claim(context, QueueClaim::Set::kCompute) {}

    QueueClaim claim;
    std::vector<std::shared_ptr<Stream>> streams;
    size_t next = 0;
  };

  std::shared_ptr<Context> context_;
  int maxUrgency_;
  std::mutex mutex_;
  std::map<int, RoundRobin> byUrgency_;
};

}  // namespace execplace
