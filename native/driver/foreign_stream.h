// Streams that another library owns.
#pragma once

#include <memory>

#include "driver/context.h"

namespace execplace {

// The handles 0, 1 and 2, which name no stream until a context is chosen.
inline bool isDefaultStream(cu::Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

// For any other stream. Refuses what is not a live one.
std::shared_ptr<Context> contextOfStream(cu::Stream stream);

// Has all that `later` gets from now on wait for all that `earlier` has now. The calling thread does not
// wait. A default stream is that of `defaults`, whichever context is current.
void orderStreams(cu::Stream earlier, cu::Stream later, const Context& defaults);

}  // namespace execplace
