// Holds a launch to the data that its task declared. Many arrays share one allocation, so the driver's view
// of memory cannot tell an overrun from a fair access.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "simulator/controls.h"
#include "simulator/memory/address_space.h"

namespace execplace::simulator {

class Confinement {
 public:
  Confinement(cu::Stream stream, std::span<const ExecplaceSimulatorRange> ranges, const AddressSpace& memory);

  // Whether a launch is the task's: it is on its stream, and has a pointer to each range.
  bool appliesTo(cu::Stream stream, std::span<const uintptr_t> argumentWords) const;

  // Tells of a word that the kernel was passed or has loaded. If that is a raw pointer to other data, the
  // allocation which it points into is no longer checked.
  void notice(uintptr_t word);

  // Keeps the first access that it refuses.
  bool allows(const Region& region, uintptr_t address, size_t bytes, bool isWrite);

  ExecplaceSimulatorStray stray() const;

 private:
  const cu::Stream stream_;
  const std::vector<ExecplaceSimulatorRange> ranges_;
  std::vector<std::shared_ptr<Region>> watched_;  // the allocations that are checked
  mutable std::mutex mutex_;
  ExecplaceSimulatorStray stray_{};
};

}  // namespace execplace::simulator
