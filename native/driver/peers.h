#pragma once

#include "driver/cuda_abi.h"

namespace execplace {

// Call before a copy. If its ends are on two devices, this enables peer access between their primary
// contexts, both ways and once in the process, since the driver would otherwise pass the copy through the
// host. The copy is right either way, so a failure is ignored. The driver maps all of both contexts' memory,
// which may take long, so the event loop must not call this.
void enablePeerAccess(cu::Address to, cu::Address from);

}  // namespace execplace
