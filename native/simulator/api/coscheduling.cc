// Occupancy, and the launch attributes that make blocks run together.
#include "simulator/api/entry.h"
#include "simulator/api/launch.h"

namespace execplace::simulator {

EXECPLACE_EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, cu::Function function,
                                                                    int threads, size_t sharedBytes) {
  return driverCall(__func__, [&](Machine& machine) {
    require(machine.functions.at(function)->family == machine.current()->family, kInvalidHandle);
    require(threads > 0);
    pointee(blocks) = static_cast<int>(residentBlocks(threads, sharedBytes));
  });
}

EXECPLACE_EXPORT Result cuLaunchKernelEx(const cu::Launch* described, cu::Function function, void** arguments,
                                         void** extra) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto& [grid, block, sharedBytes, streamHandle, attributes, count] = pointee(described);
    require(count == 1, kNotSupported);
    const auto stream = machine.streamForWork(streamHandle);
    const cu::KernelNode parameters{function,
                                    {grid[0], grid[1], grid[2]},
                                    {block[0], block[1], block[2]},
                                    sharedBytes,
                                    arguments,
                                    extra,
                                    nullptr,
                                    nullptr};
    Node node = kernelIn(machine, stream->context, parameters, streamHandle);
    node.setAttribute(pointee(attributes));
    machine.submit(*stream, node);
  });
}

EXECPLACE_EXPORT Result cuGraphKernelNodeSetAttribute(cu::GraphNode handle, int id,
                                                      const cu::AttributeValue* value) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto name = machine.graphNodes.at(handle);
    machine.graphs.at(name->graph)->nodes[name->index].setAttribute({id, pointee(value)});
  });
}

}  // namespace execplace::simulator
