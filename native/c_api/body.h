// Calls task bodies that are C functions.
#pragma once

#include "lanes/callee.h"

namespace execplace {

// Calls a C body on this thread, and returns the reply. src/bindings/c/body.ts writes the request. `context`
// is null at the host place, and must otherwise be current.
std::string callBody(const std::string& request, const Context* context, cu::Stream stream);

// The callee that runs C bodies, on the lane's own thread.
Callee& cCallee();

}  // namespace execplace
