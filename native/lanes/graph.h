// A CUDA graph that is built from commands on a background thread, and then launched by one lane.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/context.h"
#include "lanes/command.h"
#include "threads/doorbell.h"

namespace execplace {

class Graph {
 public:
  enum class State { kBuilding, kBuilt, kFailed };
  // In a loop, all nodes but the first are the body of a WHILE node. binding.ts has the rules.
  enum class Shape { kPlain, kLoop };

  // Each operation in `commands` follows a kNode, which names its context and its code by their indices in
  // `resources`. The first resource is the context of the lane.
  Graph(std::vector<uint32_t> commands, std::vector<std::shared_ptr<void>> resources, Shape shape);
  // May wait for the device.
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  State state() const { return state_; }

  // Waits for the build, and throws its error if it failed.
  void awaitBuild();

  // Whether the build is still running. If it is, `waiter` is rung when it ends.
  bool isBuilding(const std::shared_ptr<Doorbell>& waiter);

  // `arguments` holds the new arguments of all nodes, end to end, and the nodes must then all be kernels.
  // Null keeps the previous arguments.
  void launch(cu::Stream stream, uint32_t* arguments);

 private:
  struct Node {
    Opcode opcode = Opcode::kNothing;
    const Context* context = nullptr;
    const void* code = nullptr;  // a Library or a Capture
    std::vector<uint32_t> predecessors;
    LaunchConfig config;
    uint32_t* operands = nullptr;  // points into commands_, and is kept equal to what the driver has
    size_t words = 0;
    cu::GraphNode handle = nullptr;
  };

  const Context& buildContext() const;
  void parse();
  void build(Shape shape);
  void awaitBuilder();
  void addLoop();
  void add(Node& node, cu::Graph graph);
  void patch(Node& node, uint32_t* arguments);
  static cu::KernelNode describeKernel(Node& node, uint32_t* arguments);

  std::vector<uint32_t> commands_;
  std::vector<std::shared_ptr<void>> resources_;
  std::vector<Node> nodes_;
  cu::Graph graph_ = nullptr;  // patches refer to its nodes, so it is kept after instantiation
  cu::GraphExec executable_ = nullptr;

  std::atomic<State> state_{State::kBuilding};
  std::optional<Error> error_;
  std::mutex mutex_;
  std::shared_ptr<Doorbell> waiter_;
  std::condition_variable buildEnded_;
};

}  // namespace execplace
