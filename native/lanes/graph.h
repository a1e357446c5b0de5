// A CUDA graph that is built from commands on a background thread, and then launched by one lane.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "lanes/cut_graph.h"
#include "threads/doorbell.h"

namespace execplace {

class Graph {
 public:
  enum class State { kBuilding, kBuilt, kFailed };
  enum class Shape { kWhole, kLoop, kCut };

  // parseNodes() explains `commands` and `resources`. The first resource is the context of the lane.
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
  // Null keeps the previous arguments. Returns false while some of the graph has yet to be issued.
  bool launch(Slicer& slicer, uint32_t* arguments);

 private:
  const Context& laneContext() const { return *static_cast<const Context*>(resources_.front().get()); }
  void build(Shape shape);
  void awaitBuilder();

  std::vector<uint32_t> commands_;
  std::vector<std::shared_ptr<void>> resources_;
  std::vector<GraphNode> nodes_;
  // One of these is set if the build has succeeded.
  std::unique_ptr<Executable> whole_;
  std::unique_ptr<CutGraph> cut_;

  std::atomic<State> state_{State::kBuilding};
  std::optional<Error> error_;
  std::mutex mutex_;
  std::shared_ptr<Doorbell> waiter_;
  std::condition_variable buildEnded_;
};

}  // namespace execplace
