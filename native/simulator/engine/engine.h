// Runs queued work on background threads, in a random order among those that vector clocks and graph edges
// allow.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "simulator/engine/graph_progress.h"

namespace execplace::simulator {

// Releases a held lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(std::mutex& mutex) : mutex_(mutex) { mutex_.unlock(); }
  ~Unlocked() { mutex_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  std::mutex& mutex_;
};

// One stream's queue of operations, which run in order. It outlives its stream, whose work may still be
// queued.
class Timeline {
 public:
  struct Owner {
    Device* device = nullptr;
    cu::Context family = nullptr;
    cu::Context context = nullptr;
    cu::Stream stream = nullptr;
  };

  // The work submitted so far and all that it waits for. Adding to it makes later work wait.
  VectorClock clock;

  // After this the engine may give the timeline to another stream.
  void close() { isOpen_ = false; }

 private:
  friend class Engine;

  struct Operation {
    std::shared_ptr<const Work> work;  // either this or the graph is null
    std::shared_ptr<const GraphWork> graph;
    Step step;
    VectorClock predecessors;
  };

  Owner owner_;
  size_t index_ = 0;
  std::deque<Operation> queue_;  // a running operation stays at the front
  GraphProgress progress_;       // of that operation, if it is a graph
  bool isOpen_ = false;
  bool isRunning_ = false;
};

// Every method needs the machine's lock. Those that wait release it meanwhile, and throw the device's fault.
// An engine is never destroyed, so its detached workers are safe while the process exits.
class Engine {
 public:
  Engine(std::mutex& mutex, uint64_t seed) : mutex_(mutex), randomState_(seed) {}

  Timeline& open(const Timeline::Owner& owner);

  void awaitRoom(const Timeline& timeline);
  Step submit(Timeline& timeline, std::shared_ptr<const Work> work);
  Step submit(Timeline& timeline, std::shared_ptr<const GraphWork> graph);

  // All work submitted to the timelines whose owner is chosen.
  VectorClock submitted(const std::function<bool(const Timeline::Owner&)>& chosen) const;

  // Whether the work has run. If it has, the host now knows so, and all later work is ordered after it.
  bool query(const VectorClock& work, const Device& device);
  void await(VectorClock work, const Device& device);
  bool hostKnows(const VectorClock& work) const { return known_.covers(work); }

  // Forgets the accesses to a region, and returns one that the host does not know to be over.
  std::optional<Conflict> forget(const Region& region);

 private:
  using Time = std::chrono::steady_clock;

  struct Waiter {
    std::function<bool()> isSatisfied;
    std::condition_variable_any wake;
  };

  Step enqueue(Timeline& timeline, Timeline::Operation operation);
  void sleepUntil(const std::function<bool()>& condition, const Device& device);

  void addWorker();
  [[noreturn]] void serve();
  void alertWorker();
  bool isReady(const Timeline& timeline) const;
  Timeline* pickReady();
  void runNext(Timeline& timeline);
  void runNode(Timeline& timeline, const Timeline::Operation& launch);
  void perform(const Work& work, const Execution& execution, const Predecessors& predecessors, Device& device,
               Timeline& timeline);
  Result checkEffects(const Execution& execution, const Predecessors& predecessors, GraphProgress& progress,
                      Effects effects);
  void publishFault(Device& device);
  VectorClock settled() const;

  uint64_t randomBelow(uint64_t bound);
  Time::duration randomDelay(uint64_t oneIn);

  std::mutex& mutex_;
  std::deque<Timeline> timelines_;
  VectorClock done_;
  VectorClock known_;  // the part of done_ that the host has been told of
  AccessHistory history_;
  std::vector<Waiter*> waiters_;

  std::condition_variable_any workerWake_;
  int spareWorkers_ = 0;
  int watchingWorkers_ = 0;  // the spare workers in a timed wait, which need no notification
  Time::time_point nextStart_;
  const Execution* newest_ = nullptr;  // the execution that started last, while it is running
  uint64_t randomState_;
};

}  // namespace execplace::simulator
