// Counts the calls of each function, and fails the ones that a test has picked. Safe on any thread.
#pragma once

#include <string_view>

#include "simulator/results.h"

namespace execplace::simulator {

// Strips a version suffix such as _v2 from an exported symbol, which leaves its name in cuda.h.
std::string_view plainName(std::string_view symbol);

// Returns the failure planned for this call, or kSuccess.
Result logCall(std::string_view function);

void planFailure(std::string_view function, int skip, Result result);
long long callsOf(std::string_view function);

}  // namespace execplace::simulator
