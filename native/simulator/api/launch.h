// What a plain launch and a kernel node have in common.
#pragma once

#include "simulator/model/machine.h"

namespace execplace::simulator {

// Checks the launch and copies its arguments. `context` takes the place of `parameters.context`.
// `stream` is null for a graph's node.
Node kernelIn(Machine& machine, const std::shared_ptr<Context>& context, const cu::KernelNode& parameters,
              cu::Stream stream = nullptr);

}  // namespace execplace::simulator
