// What a stream queues: a kernel, a copy, a memset, a time stamp or a loop's test. Other records and waits
// only move clocks.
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
  Result failure = kSuccess;                     // sticks to the device
  std::map<cu::Condition, unsigned> conditions;  // the last value that it gave each
};

class Work {
 public:
  virtual ~Work() = default;

  // For reports. It must live as long as the process.
  virtual const char* name() const = 0;

  // Whether the device can do it with no help from the host, as it must in the body of a loop.
  virtual bool needsOnly(const Device& /*device*/) const { return true; }

  // Called on a worker and without the machine's lock, for a node once in each launch or iteration that has
  // it. Long work gives up when the device halts.
  virtual Effects run(const Execution& self, const Device& device) const = 0;
};

}  // namespace execplace::simulator
