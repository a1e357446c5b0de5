// What a stream queues: a kernel, a copy, a memset, a time stamp or a loop's test. Untimed event records and
// stream waits queue nothing, and only update vector clocks.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "simulator/memory/access_history.h"
#include "simulator/memory/address_space.h"

namespace execplace::simulator {

struct Effects {
  std::vector<Stripe> accesses;
  std::vector<std::shared_ptr<Region>> regions;  // all that it used or tried to, freed ones too
  Result failure = kSuccess;                     // becomes the device's sticky error
  std::map<cu::Condition, unsigned> conditions;  // the last value that it set for each condition
};

class Work {
 public:
  virtual ~Work() = default;

  // For reports. It must live as long as the process.
  virtual const char* name() const = 0;

  // Whether the device can do it with no help from the host, as it must in the body of a loop.
  virtual bool needsOnly(const Device& /*device*/) const { return true; }

  // Called on a worker thread, without the machine's lock. A graph node is run once in each launch or loop
  // iteration. Long work gives up when the device halts.
  virtual Effects run(const Execution& self, const Device& device) const = 0;
};

}  // namespace execplace::simulator
