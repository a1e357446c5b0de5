// The functions that the bridge calls through ctypes.
#pragma once

#include "python/channel.h"

namespace execplace::python {

// The address of their table.
const void* services();

// Has the bridge serve a channel on this thread, until the channel is closed.
void serveBodies(Channel& channel);

}  // namespace execplace::python
