// Divides a context's SMs among green contexts.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "driver/context.h"
#include "threads/process_claim.h"

namespace execplace {

// Marks a context as split, for every Worker, until the last green context of the split is destroyed.
class Partition {
 public:
  // Stands for the SMs that the other sizes leave.
  static constexpr unsigned kRest = 0;

  // Throws BUSY if another partition of `parent` is open, unless they may overlap.
  Partition(std::shared_ptr<Context> parent, bool mayOverlap);
  ~Partition();
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  // One context for each size. Waits for the device's running kernels.
  static std::vector<std::shared_ptr<Context>> createContexts(const std::shared_ptr<Partition>& partition,
                                                              std::span<const unsigned> sizes);

 private:
  std::shared_ptr<Context> parent_;
  ProcessClaim claim_;
};

// How many SMs the driver would grant for a request, or 0 if it would refuse.
unsigned grantedSms(const Context& context, unsigned request);

}  // namespace execplace
