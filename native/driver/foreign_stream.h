// Streams that another library owns.
#pragma once

#include <memory>

#include "driver/context.h"

namespace execplace {

// The handles 0, 1 and 2, which name no stream until a context is chosen.
inline bool isDefaultStream(cu::Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

// The context of a stream that is not a default stream. Throws if the handle is not a live stream.
std::shared_ptr<Context> contextOfStream(cu::Stream stream);

// Makes all future work on `later` wait for the work that is on `earlier` now. The calling thread does not
// wait. A default stream means that of the context `defaults`, whichever context is current.
void orderStreams(cu::Stream earlier, cu::Stream later, const Context& defaults);

}  // namespace execplace
