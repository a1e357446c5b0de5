// CUDA's programmatic dependent launch, by which a kernel starts before its predecessor has ended.
#pragma once

#include "driver/driver.h"

namespace execplace {

// Whether the device of the current context allows it.
inline bool canStartEarly() {
  cu::Device device = 0;
  driver().cuCtxGetDevice(&device);
  return deviceAttribute(cu::kCapabilityMajor, device) >= 9;
}

}  // namespace execplace
