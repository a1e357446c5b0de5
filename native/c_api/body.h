// Calls task bodies that are C functions.
#pragma once

#include "lanes/callee.h"

namespace execplace {

// Runs the request that src/bindings/c/body.ts wrote, on this thread, and gives the reply. The context is null at the
// host, and otherwise current.
std::string callBody(const std::string& request, const Context* context, cu::Stream stream);

// Runs them on the lane.
Callee& cCallee();

}  // namespace execplace
