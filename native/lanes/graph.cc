#include "lanes/graph.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include "driver/capture.h"
#include "driver/function.h"
#include "driver/peers.h"
#include "lanes/launch.h"
#include "threads/exit_gate.h"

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

}  // namespace

Graph::Graph(std::vector<uint32_t> commands, std::vector<std::shared_ptr<void>> resources, Shape shape)
    : commands_(std::move(commands)), resources_(std::move(resources)) {
  parse();
  std::thread(&Graph::build, this, shape).detach();
}

Graph::~Graph() {
  awaitBuilder();
  releaseIn(buildContext(), [this] {
    if (executable_) driver().cuGraphExecDestroy.attempt(executable_);
    if (graph_) driver().cuGraphDestroy.attempt(graph_);
  });
}

const Context& Graph::buildContext() const {
  return static_cast<const Context*>(resources_.front().get())->primaryOrSelf();
}

void Graph::parse() {
  LaunchConfig config;
  for (size_t at = 0; at < commands_.size();) {
    Command command(&commands_[at]);
    at += command.length();
    if (command.opcode() == Opcode::kSelect) {
      config.read(command);
    } else if (command.opcode() == Opcode::kNode) {
      Node& node = nodes_.emplace_back();
      node.context = static_cast<const Context*>(resources_[command.word()].get());
      node.code = resources_[command.word()].get();
      node.predecessors.assign(command.rest(), commands_.data() + at);
    } else {
      Node& node = nodes_.back();
      node.opcode = command.opcode();
      node.config = config;
      node.operands = command.rest();
      node.words = command.length() - 1;
    }
  }
}

void Graph::build(Shape shape) {
  const ExitGate gate;
  try {
    const Activation active(buildContext());
    const CaptureExemption exemption;
    driver().cuGraphCreate(&graph_, 0);
    if (shape == Shape::kLoop) {
      addLoop();
    } else {
      for (Node& node : nodes_) add(node, graph_);
    }
    driver().cuGraphInstantiateWithFlags(&executable_, graph_, 0);
  } catch (const Error& error) {
    error_ = error;
  }
  const std::lock_guard lock(mutex_);
  state_ = error_ ? State::kFailed : State::kBuilt;
  buildEnded_.notify_all();
  if (waiter_) waiter_->ring();
}

// CUDA requires the conditional handle, the conditional node, its body and the kernels that set the value to
// be in one context. The handle needs no default value, since the first node sets it in every launch.
void Graph::addLoop() {
  Node& first = nodes_.front();
  cu::ConditionalNode loop{};
  loop.nodeType = cu::kNodeTypeConditional;
  loop.conditionType = cu::kConditionTypeWhile;
  loop.bodyCount = 1;
  loop.context = first.context->handle();
  driver().cuGraphConditionalHandleCreate(&loop.condition, graph_, loop.context, 0, 0);
  for (Node* setter : {&first, &nodes_.back()}) {
    std::memcpy(setter->config.pointersInto(setter->operands)[0], &loop.condition, sizeof loop.condition);
  }

  add(first, graph_);
  cu::GraphNode added = nullptr;
  driver().cuGraphAddNode(&added, graph_, &first.handle, nullptr, 1, &loop);
  // The body belongs to its node, so it is destroyed with graph_.
  for (Node& node : std::span(nodes_).subspan(1)) add(node, loop.bodies[0]);
}

void Graph::add(Node& node, cu::Graph graph) {
  std::vector<cu::GraphNode> after;
  after.reserve(node.predecessors.size());
  for (const uint32_t predecessor : node.predecessors) after.push_back(nodes_[predecessor].handle);

  const cu::Driver& cuda = driver();
  if (node.opcode == Opcode::kLaunch) {
    const cu::KernelNode kernel = describeKernel(node, node.operands);
    cuda.cuGraphAddKernelNode(&node.handle, graph, after.data(), after.size(), &kernel);
  } else if (node.opcode == Opcode::kCopy) {
    const cu::CopyNode copy = describeCopy(Command(node.operands - 1));
    enablePeerAccess(copy.to.address, copy.from.address);
    cuda.cuGraphAddMemcpyNode(&node.handle, graph, after.data(), after.size(), &copy, node.context->handle());
  } else if (node.opcode == Opcode::kEmbed) {
    const cu::Graph captured = static_cast<const Capture*>(node.code)->graph();
    cuda.cuGraphAddChildGraphNode(&node.handle, graph, after.data(), after.size(), captured);
  } else {
    cuda.cuGraphAddEmptyNode(&node.handle, graph, after.data(), after.size());
  }
}

// The node names a CUkernel and a context, and that context decides its SMs. With a CUfunction the current
// context would decide them, when the node is added and again in each patch.
cu::KernelNode Graph::describeKernel(Node& node, uint32_t* arguments) {
  cu::KernelNode kernel{};
  kernel.kernel = static_cast<const Library*>(node.code)->kernel();
  kernel.context = node.context->handle();
  std::ranges::copy(node.config.grid, kernel.grid);
  std::ranges::copy(node.config.block, kernel.block);
  kernel.sharedBytes = node.config.sharedBytes;
  kernel.arguments = node.config.pointersInto(arguments);
  return kernel;
}

void Graph::awaitBuilder() {
  std::unique_lock lock(mutex_);
  buildEnded_.wait(lock, [this] { return state_ != State::kBuilding; });
}

void Graph::awaitBuild() {
  awaitBuilder();
  if (error_) throw Error(*error_);
}

bool Graph::isBuilding(const std::shared_ptr<Doorbell>& waiter) {
  const std::lock_guard lock(mutex_);
  waiter_ = waiter;
  return state_ == State::kBuilding;
}

void Graph::launch(cu::Stream stream, uint32_t* arguments) {
  // TypeScript may send a launch before it knows that the build succeeded, provided that all nodes can run on
  // this stream. If the build failed, they are launched here one by one.
  if (state_ != State::kBuilt) {
    for (Node& node : nodes_) {
      launchKernel(node.config, arguments, stream);
      arguments += node.words;
    }
    return;
  }
  if (arguments) {
    for (Node& node : nodes_) {
      patch(node, arguments);
      arguments += node.words;
    }
  }
  driver().cuGraphLaunch(executable_, stream);
}

// Updates a node's arguments if they differ from the last launch's. A patch affects only later launches, so
// earlier ones may still be running.
void Graph::patch(Node& node, uint32_t* arguments) {
  if (std::equal(arguments, arguments + node.words, node.operands)) return;
  const cu::KernelNode kernel = describeKernel(node, arguments);
  driver().cuGraphExecKernelNodeSetParams(executable_, node.handle, &kernel);
  std::copy_n(arguments, node.words, node.operands);
}

}  // namespace execplace
