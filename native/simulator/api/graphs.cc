// Building, cloning, instantiating, patching and launching graphs.
#include <algorithm>

#include "simulator/api/entry.h"
#include "simulator/api/launch.h"
#include "simulator/engine/condition_work.h"
#include "simulator/engine/transfer_work.h"

namespace execplace::simulator {
namespace {

// CUgraphInstantiate_flags
constexpr unsigned long long kAutoFreeOnLaunch = 1;
constexpr unsigned long long kDeviceLaunch = 4;
constexpr unsigned long long kUseNodePriority = 8;

// CU_GRAPH_COND_ASSIGN_DEFAULT
constexpr unsigned kAssignDefault = 1;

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

cu::GraphNode handleOf(Machine& machine, cu::Graph graph, NodeIndex index) {
  cu::GraphNode& node = machine.graphs.at(graph)->handles[index];
  if (!node) node = machine.graphNodes.add(std::make_shared<NodeRef>(NodeRef{graph, index}));
  return node;
}

// `add` is given the machine, the graph and the checked dependencies, and returns the new node.
template <class Add>
Result addNode(const char* symbol, cu::GraphNode* node, cu::Graph handle, const cu::GraphNode* dependencies,
               size_t count, Add add) {
  return driverCall(symbol, [&](Machine& machine) {
    require(node != nullptr);
    const auto graph = machine.graphs.at(handle);
    const NodeIndex index = add(machine, *graph, dependenciesIn(machine, handle, dependencies, count));
    *node = handleOf(machine, handle, index);
  });
}

std::shared_ptr<Context> healthyContext(const Machine& machine, cu::Context handle) {
  auto context = machine.contexts.at(handle);
  context->device->requireHealthy();
  return context;
}

// The context field counts only if the node names a CUkernel. Otherwise the node takes the current context.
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

NodeIndex addLoop(Machine& machine, cu::Graph handle, cu::ConditionalNode& parameters, NodeList after) {
  const auto isZero = [](auto word) { return word == 0; };
  Graph& graph = *machine.graphs.at(handle);
  require(std::ranges::all_of(parameters.reserved, isZero));
  require(parameters.nodeType == cu::kNodeTypeConditional, kNotSupported);
  require(parameters.conditionType == cu::kConditionTypeWhile && !graph.isBody, kNotSupported);
  require(parameters.bodyCount == 1 && std::ranges::all_of(parameters.unused, isZero));
  const auto condition = machine.conditions.at(parameters.condition);
  const auto context = healthyContext(machine, parameters.context);
  require(condition->graph == handle && condition->context == context && !condition->isUsed);

  condition->isUsed = true;
  const auto body = std::make_shared<Graph>();
  body->isBody = true;
  const NodeIndex node =
      graph.add({std::make_shared<ConditionWork>(parameters.condition), context, nullptr}, std::move(after));
  Graph::Loop& loop = graph.loops[node];
  loop = {parameters.condition, condition->initialValue, machine.graphs.add(body), body};
  parameters.bodies = &loop.bodyHandle;
  return node;
}

void requireConditionsUsed(const Machine& machine, const Graph& graph) {
  for (const cu::Condition condition : graph.conditions) require(machine.conditions.at(condition)->isUsed);
  for (const auto& [node, loop] : graph.loops) requireConditionsUsed(machine, *loop.body);
}

void eraseGraph(Machine& machine, cu::Graph handle) {
  const auto graph = machine.graphs.at(handle);
  for (const auto& [node, loop] : graph->loops) eraseGraph(machine, loop.bodyHandle);
  for (const cu::Condition condition : graph->conditions) machine.conditions.erase(condition);
  for (const auto& [index, node] : graph->handles) machine.graphNodes.erase(node);
  machine.graphs.erase(handle);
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
    require(!machine.graphs.at(handle)->isBody);
    eraseGraph(machine, handle);
  });
}

// CUDA promises no order, so the simulator lists the last node first.
EXECPLACE_EXPORT Result cuGraphGetNodes(cu::Graph handle, cu::GraphNode* nodes, size_t* count) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto graph = machine.graphs.at(handle);
    const size_t live = graph->nodes.size() - graph->destroyed.size();
    require(nodes == nullptr || pointee(count) == live, kNotSupported);
    pointee(count) = live;
    for (auto index = static_cast<NodeIndex>(graph->nodes.size()); nodes && index-- > 0;) {
      if (!graph->destroyed.contains(index)) *nodes++ = handleOf(machine, handle, index);
    }
  });
}

EXECPLACE_EXPORT Result cuGraphGetEdges(cu::Graph handle, cu::GraphNode* from, cu::GraphNode* to,
                                        cu::Edge* /*data*/, size_t* count) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto graph = machine.graphs.at(handle);
    require((from == nullptr) == (to == nullptr));
    size_t edges = 0;
    for (NodeIndex index = 0; index < graph->nodes.size(); ++index) {
      for (const NodeIndex dependency : graph->dependencies[index]) {
        if (from) {
          require(edges < pointee(count), kNotSupported);
          from[edges] = handleOf(machine, handle, dependency);
          to[edges] = handleOf(machine, handle, index);
        }
        ++edges;
      }
    }
    pointee(count) = edges;
  });
}

EXECPLACE_EXPORT Result cuGraphClone(cu::Graph* clone, cu::Graph handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto copy = std::make_shared<Graph>(*machine.graphs.at(handle));
    require(clone != nullptr);
    require(copy->conditions.empty() && !copy->isBody, kNotSupported);
    copy->handles.clear();
    copy->original = handle;
    *clone = machine.graphs.add(copy);
  });
}

EXECPLACE_EXPORT Result cuGraphNodeFindInClone(cu::GraphNode* found, cu::GraphNode node, cu::Graph handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto name = machine.graphNodes.at(node);
    const auto clone = machine.graphs.at(handle);
    require(clone->original == name->graph && name->index < clone->nodes.size() &&
            !clone->destroyed.contains(name->index));
    pointee(found) = handleOf(machine, handle, name->index);
  });
}

EXECPLACE_EXPORT Result cuGraphDestroyNode(cu::GraphNode node) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto name = machine.graphNodes.at(node);
    const auto graph = machine.graphs.at(name->graph);
    require(graph->loops.empty(), kNotSupported);
    graph->destroy(name->index);
    machine.graphNodes.erase(node);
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

// Only a programmatic edge between kernels, to the later one. The simulator takes the kernel to await its
// predecessor, unless the edge is one of launch order. That orders none of their accesses, so it is left out.
EXECPLACE_EXPORT Result cuGraphAddDependencies(cu::Graph handle, const cu::GraphNode* from,
                                               const cu::GraphNode* to, const cu::Edge* data, size_t count) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto graph = machine.graphs.at(handle);
    const auto first = machine.graphNodes.at(pointee(from));
    const auto second = machine.graphNodes.at(pointee(to));
    const cu::Edge& edge = pointee(data);
    require(count == 1 && edge.type == cu::kEdgeProgrammatic && first->index < second->index, kNotSupported);
    require(first->graph == handle && second->graph == handle);
    require(graph->nodes[first->index].library && graph->nodes[second->index].library);
    require(edge.fromPort == cu::kPortProgrammatic || edge.fromPort == cu::kPortLaunchOrder);
    if (edge.fromPort == cu::kPortProgrammatic && !machine.ignoresEdges)
      graph->dependencies[second->index].push_back(first->index);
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
                   const auto embedded = machine.graphs.at(child);
                   require(embedded->loops.empty(), kNotSupported);
                   return graph.embed(*embedded, after);
                 });
}

EXECPLACE_EXPORT Result cuGraphConditionalHandleCreate(cu::Condition* condition, cu::Graph handle,
                                                       cu::Context context, unsigned defaultValue,
                                                       unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    require(condition != nullptr && (flags & ~kAssignDefault) == 0);
    const auto graph = machine.graphs.at(handle);
    const auto initialValue = flags == kAssignDefault ? std::optional(defaultValue) : std::nullopt;
    *condition = machine.conditions.add(
        std::make_shared<Condition>(Condition{handle, healthyContext(machine, context), initialValue}));
    graph->conditions.push_back(*condition);
  });
}

// Of all that this call can add, the simulator has only WHILE nodes, with plain edges and not nested.
EXECPLACE_EXPORT Result cuGraphAddNode(cu::GraphNode* node, cu::Graph handle,
                                       const cu::GraphNode* dependencies, const cu::Edge* edgeData,
                                       size_t count, cu::ConditionalNode* parameters) {
  return addNode(__func__, node, handle, dependencies, count, [&](Machine& machine, Graph&, NodeList after) {
    require(edgeData == nullptr, kNotSupported);
    return addLoop(machine, handle, pointee(parameters), std::move(after));
  });
}

EXECPLACE_EXPORT Result cuGraphInstantiateWithFlags(cu::GraphExec* exec, cu::Graph handle,
                                                    unsigned long long flags) {
  return driverCall(__func__, [&](Machine& machine) {
    require(exec != nullptr && (flags & ~(kAutoFreeOnLaunch | kDeviceLaunch | kUseNodePriority)) == 0);
    require((flags & kDeviceLaunch) == 0, kNotSupported);
    const auto graph = machine.graphs.at(handle);
    requireConditionsUsed(machine, *graph);
    // A graph with conditional nodes has one instantiation at a time.
    const auto isOfGraph = [&](const GraphExec& other) { return other.source() == handle; };
    require(graph->loops.empty() || machine.graphExecs.countIf(isOfGraph) == 0, kNotSupported);
    *exec = machine.graphExecs.add(std::make_shared<GraphExec>(handle, *graph));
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
