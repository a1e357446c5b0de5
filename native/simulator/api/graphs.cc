// Building, instantiating, patching and launching graphs.
#include <algorithm>

#include "simulator/api/entry.h"
#include "simulator/api/launch.h"
#include "simulator/engine/transfer_work.h"

namespace execplace::simulator {
namespace {

// CUgraphInstantiate_flags
constexpr unsigned long long kAutoFreeOnLaunch = 1;
constexpr unsigned long long kDeviceLaunch = 4;
constexpr unsigned long long kUseNodePriority = 8;

NodeList dependenciesIn(const Machine& machine, cu::Graph graph, const cu::GraphNode* handles, size_t count) {
  require(count == 0 || handles != nullptr);
  NodeList dependencies;
  for (const cu::GraphNode handle : std::span(handles, count)) {
    const auto name = machine.graphNodes.at(handle);
    require(name->graph == graph);
    dependencies.push_back(name->index);
  }
  std::ranges::sort(dependencies);
  require(std::ranges::adjacent_find(dependencies) == dependencies.end());
  return machine.ignoresEdges ? NodeList{} : dependencies;
}

// `add` is given the machine, the graph and the checked dependencies, and returns the new node.
template <class Add>
Result addNode(const char* symbol, cu::GraphNode* node, cu::Graph handle, const cu::GraphNode* dependencies,
               size_t count, Add add) {
  return driverCall(symbol, [&](Machine& machine) {
    require(node != nullptr);
    const auto graph = machine.graphs.at(handle);
    const NodeIndex index = add(machine, *graph, dependenciesIn(machine, handle, dependencies, count));
    *node = machine.graphNodes.add(std::make_shared<NodeName>(NodeName{handle, index}));
    graph->handles.push_back(*node);
  });
}

std::shared_ptr<Context> healthyContext(const Machine& machine, cu::Context handle) {
  auto context = machine.contexts.at(handle);
  context->device->requireHealthy();
  return context;
}

// The context field counts only beside a CUkernel. Otherwise the node takes the current context.
Node kernelNode(Machine& machine, const cu::KernelNode& parameters) {
  require(parameters.function != nullptr || parameters.kernel != nullptr);
  require(parameters.arguments == nullptr || parameters.extra == nullptr);
  const bool namesContext = parameters.function == nullptr && parameters.context != nullptr;
  return kernelIn(machine, namesContext ? healthyContext(machine, parameters.context) : machine.current(),
                  parameters);
}

Range rangeOf(const Machine& machine, const cu::CopyNode::End& end, size_t bytes) {
  require(end.memoryType >= cu::kMemoryTypeHost && end.memoryType <= cu::kMemoryTypeUnified);
  require(end.reserved == nullptr);
  const bool hasOrigin = std::ranges::any_of(end.origin, [](size_t offset) { return offset != 0; });
  require(end.memoryType == cu::kMemoryTypeUnified && !hasOrigin, kNotSupported);
  return {machine.memory, end.address, bytes};
}

Node copyNode(const Machine& machine, const cu::CopyNode& copy, cu::Context context) {
  require(copy.bytes > 0 && copy.height > 0 && copy.depth > 0);
  require(copy.height == 1 && copy.depth == 1, kNotSupported);
  return {std::make_shared<CopyWork>(rangeOf(machine, copy.to, copy.bytes),
                                     rangeOf(machine, copy.from, copy.bytes)),
          healthyContext(machine, context), nullptr};
}

}  // namespace

EXECPLACE_EXPORT Result cuGraphCreate(cu::Graph* graph, unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    require(graph != nullptr && flags == 0);
    *graph = machine.graphs.add(std::make_shared<Graph>());
  });
}

EXECPLACE_EXPORT Result cuGraphDestroy(cu::Graph handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto graph = machine.graphs.at(handle);
    for (const cu::GraphNode node : graph->handles) machine.graphNodes.erase(node);
    machine.graphs.erase(handle);
  });
}

EXECPLACE_EXPORT Result cuGraphAddKernelNode(cu::GraphNode* node, cu::Graph handle,
                                             const cu::GraphNode* dependencies, size_t count,
                                             const cu::KernelNode* parameters) {
  return addNode(__func__, node, handle, dependencies, count,
                 [&](Machine& machine, Graph& graph, NodeList after) {
                   return graph.add(kernelNode(machine, pointee(parameters)), std::move(after));
                 });
}

EXECPLACE_EXPORT Result cuGraphAddMemcpyNode(cu::GraphNode* node, cu::Graph handle,
                                             const cu::GraphNode* dependencies, size_t count,
                                             const cu::CopyNode* copy, cu::Context context) {
  return addNode(__func__, node, handle, dependencies, count,
                 [&](Machine& machine, Graph& graph, NodeList after) {
                   return graph.add(copyNode(machine, pointee(copy), context), std::move(after));
                 });
}

EXECPLACE_EXPORT Result cuGraphAddEmptyNode(cu::GraphNode* node, cu::Graph handle,
                                            const cu::GraphNode* dependencies, size_t count) {
  return addNode(__func__, node, handle, dependencies, count,
                 [](Machine&, Graph& graph, const NodeList& after) { return graph.add({}, after); });
}

EXECPLACE_EXPORT Result cuGraphAddChildGraphNode(cu::GraphNode* node, cu::Graph handle,
                                                 const cu::GraphNode* dependencies, size_t count,
                                                 cu::Graph child) {
  return addNode(__func__, node, handle, dependencies, count,
                 [&](Machine& machine, Graph& graph, const NodeList& after) {
                   return graph.embed(*machine.graphs.at(child), after);
                 });
}

EXECPLACE_EXPORT Result cuGraphInstantiateWithFlags(cu::GraphExec* exec, cu::Graph graph,
                                                    unsigned long long flags) {
  return driverCall(__func__, [&](Machine& machine) {
    require(exec != nullptr && (flags & ~(kAutoFreeOnLaunch | kDeviceLaunch | kUseNodePriority)) == 0);
    require((flags & kDeviceLaunch) == 0, kNotSupported);
    *exec = machine.graphExecs.add(std::make_shared<GraphExec>(graph, *machine.graphs.at(graph)));
  });
}

EXECPLACE_EXPORT Result cuGraphExecKernelNodeSetParams(cu::GraphExec handle, cu::GraphNode node,
                                                       const cu::KernelNode* parameters) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto exec = machine.graphExecs.at(handle);
    const auto name = machine.graphNodes.at(node);
    exec->replaceKernel(*name, kernelNode(machine, pointee(parameters)));
  });
}

// Launches that are still queued run all the same.
EXECPLACE_EXPORT Result cuGraphExecDestroy(cu::GraphExec exec) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.graphExecs.at(exec);
    machine.graphExecs.erase(exec);
  });
}

EXECPLACE_EXPORT Result cuGraphLaunch(cu::GraphExec handle, cu::Stream streamHandle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto exec = machine.graphExecs.at(handle);
    const auto stream = machine.streamForWork(streamHandle);
    machine.launch(*stream, *exec);
  });
}

}  // namespace execplace::simulator
