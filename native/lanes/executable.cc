#include "lanes/executable.h"

#include <algorithm>
#include <cstring>

#include "driver/capture.h"
#include "driver/early_start.h"
#include "driver/function.h"
#include "driver/peers.h"

namespace execplace {
namespace {

cu::CopyNode describeCopy(Command copy) {
  cu::CopyNode node{};
  node.to.address = copy.wide();
  node.from.address = copy.wide();
  node.bytes = copy.wide();
  node.to.memoryType = node.from.memoryType = cu::kMemoryTypeUnified;
  node.height = node.depth = 1;
  return node;
}

// The node names a CUkernel and a context, and that context decides its SMs. With a CUfunction the current
// context would decide them, when the node is added and again in each patch.
cu::KernelNode describeKernel(const GraphNode& node, uint32_t* arguments) {
  cu::KernelNode kernel{};
  kernel.kernel = static_cast<const Function*>(node.code)->kernel;
  kernel.context = node.context->handle();
  std::ranges::copy(node.config.grid, kernel.grid);
  std::ranges::copy(node.config.block, kernel.block);
  kernel.sharedBytes = node.config.sharedBytes;
  kernel.arguments = node.config.pointersInto(arguments);
  return kernel;
}

cu::Edge describeEdge(EdgeKind kind) {
  const int port = kind == EdgeKind::kProgrammatic ? cu::kPortProgrammatic : cu::kPortLaunchOrder;
  return {static_cast<unsigned char>(port), 0, cu::kEdgeProgrammatic, {}};
}

OwnedGraph emptyGraph() {
  cu::Graph graph = nullptr;
  driver().cuGraphCreate(&graph, 0);
  return OwnedGraph(graph);
}

}  // namespace

Executable::Executable(std::span<const GraphNode> nodes, size_t first, bool isLoop)
    : nodes_(nodes),
      first_(first),
      hasEarlyEdges_(driver().cuGraphAddDependencies.isPresent() && canStartEarly()),
      graph_(emptyGraph()) {
  for (const GraphNode& node : nodes)
    operands_.insert(operands_.end(), node.operands.begin(), node.operands.end());
  if (isLoop) {
    addLoop();
  } else {
    for (const GraphNode& node : nodes) add(node, graph_.get());
  }
  driver().cuGraphInstantiateWithFlags(&executable_, graph_.get(), 0);
}

Executable::Executable(OwnedGraph graph) : graph_(std::move(graph)) {
  driver().cuGraphInstantiateWithFlags(&executable_, graph_.get(), 0);
}

// CUDA requires the conditional handle, the conditional node, its body and the kernels that set the value to
// be in one context. The handle needs no default value, since the first node sets it in every launch.
void Executable::addLoop() {
  const GraphNode& first = nodes_.front();
  cu::ConditionalNode loop{};
  loop.nodeType = cu::kNodeTypeConditional;
  loop.conditionType = cu::kConditionTypeWhile;
  loop.bodyCount = 1;
  loop.context = first.context->handle();
  driver().cuGraphConditionalHandleCreate(&loop.condition, graph_.get(), loop.context, 0, 0);
  for (const GraphNode* setter : {&first, &nodes_.back()})
    std::memcpy(operandsOf(*setter), &loop.condition, sizeof loop.condition);

  add(first, graph_.get());
  cu::GraphNode added = nullptr;
  driver().cuGraphAddNode(&added, graph_.get(), handles_.data(), nullptr, 1, &loop);
  // The body belongs to its node, so it is destroyed with graph_.
  for (const GraphNode& node : nodes_.subspan(1)) add(node, loop.bodies[0]);
}

void Executable::add(const GraphNode& node, cu::Graph graph) {
  std::vector<cu::GraphNode> after;
  after.reserve(node.predecessors.size());
  for (const uint32_t predecessor : node.predecessors) {
    if (predecessor >= first_) after.push_back(handles_[predecessor - first_]);
  }

  const cu::Driver& cuda = driver();
  cu::GraphNode* handle = &handles_.emplace_back();
  if (node.opcode == Opcode::kLaunch) {
    const cu::KernelNode kernel = describeKernel(node, operandsOf(node));
    const bool isEarly = hasEarlyEdges_ && node.lastEdge != EdgeKind::kFull;
    cuda.cuGraphAddKernelNode(handle, graph, after.data(), after.size() - (isEarly ? 1 : 0), &kernel);
    if (isEarly) {
      const cu::Edge edge = describeEdge(node.lastEdge);
      cuda.cuGraphAddDependencies(graph, &after.back(), handle, &edge, 1);
    }
    if (const auto& attribute = node.config.attribute)
      cuda.cuGraphKernelNodeSetAttribute(*handle, attribute->id, &attribute->value);
  } else if (node.opcode == Opcode::kCopy) {
    const cu::CopyNode copy = describeCopy(Command(node.operands.data() - 1));
    enablePeerAccess(copy.to.address, copy.from.address);
    cuda.cuGraphAddMemcpyNode(handle, graph, after.data(), after.size(), &copy, node.context->handle());
  } else if (node.opcode == Opcode::kEmbed) {
    const cu::Graph captured = static_cast<const Capture*>(node.code)->graph();
    cuda.cuGraphAddChildGraphNode(handle, graph, after.data(), after.size(), captured);
  } else {
    cuda.cuGraphAddEmptyNode(handle, graph, after.data(), after.size());
  }
}

// Patches the nodes whose arguments differ from the last launch's. A patch affects only later launches, so
// earlier ones may still be running.
void Executable::launch(cu::Stream stream, uint32_t* arguments) {
  for (size_t index = 0; arguments && index < nodes_.size(); ++index) {
    const GraphNode& node = nodes_[index];
    const std::span given(arguments + node.offset, node.operands.size());
    if (std::equal(given.begin(), given.end(), operandsOf(node))) continue;
    const cu::KernelNode kernel = describeKernel(node, given.data());
    driver().cuGraphExecKernelNodeSetParams(executable_, handles_[index], &kernel);
    std::ranges::copy(given, operandsOf(node));
  }
  driver().cuGraphLaunch(executable_, stream);
}

}  // namespace execplace
