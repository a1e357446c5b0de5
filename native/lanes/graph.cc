#include "lanes/graph.h"

#include <algorithm>
#include <thread>

#include "lanes/operations.h"
#include "threads/exit_gate.h"

namespace execplace {

Graph::Graph(std::vector<uint32_t> commands, std::vector<std::shared_ptr<void>> resources, Shape shape)
    : commands_(std::move(commands)),
      resources_(std::move(resources)),
      nodes_(parseNodes(commands_, resources_)) {
  std::thread(&Graph::build, this, shape).detach();
}

Graph::~Graph() {
  awaitBuilder();
  releaseIn(laneContext().primaryOrSelf(), [this] {
    whole_.reset();
    cut_.reset();
  });
}

void Graph::build(Shape shape) {
  const ExitGate gate;
  try {
    const Activation active(laneContext().primaryOrSelf());
    const CaptureExemption exemption;
    if (shape == Shape::kCut) {
      cut_ = std::make_unique<CutGraph>(nodes_, laneContext());
    } else {
      whole_ = std::make_unique<Executable>(nodes_, 0, shape == Shape::kLoop);
    }
  } catch (const Error& error) {
    error_ = error;
  }
  const std::lock_guard lock(mutex_);
  state_ = error_ ? State::kFailed : State::kBuilt;
  buildEnded_.notify_all();
  if (waiter_) waiter_->ring();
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

bool Graph::launch(Slicer& slicer, uint32_t* arguments) {
  if (cut_) return cut_->launch(slicer, arguments);
  if (whole_) {
    return slicer.issueUncut([&] { whole_->launch(slicer.stream(), arguments); });
  }
  // TypeScript may send a launch before it knows that the build succeeded, provided that all nodes can run on
  // this stream. If the build failed, they are launched here one by one.
  return std::ranges::all_of(nodes_, [&](const GraphNode& node) {
    return issueLaunch(node.config, arguments + node.offset, slicer);
  });
}

}  // namespace execplace
