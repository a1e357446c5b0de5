// Helpers are threads that issue kernel launches beside a lane that cannot keep up. A launch costs its thread
// about 4 µs in the driver, and four threads with a stream each make one every 2 µs between them.
//
// The lanes of a process share the same few helpers, which start when they are first needed. A helper works
// only within a pass of a lane, and the lane waits for it. So no stream has two threads at once, and a helper
// never outlasts its lane's use of a stream, a context or the ExitGate.
#pragma once

#include <span>

#include "lanes/stream_issuer.h"

namespace execplace {

// Calls issueLaunches() once for each of the issuers, on this thread and on at most `mostHelpers` others.
// This thread takes whichever no helper has begun, so a helper that is asleep or busy delays nothing.
// `context` is the one that this thread has current. Returns whether any issuer made progress.
bool issueWithHelpers(std::span<StreamIssuer* const> issuers, cu::Context context, size_t mostHelpers);

}  // namespace execplace
