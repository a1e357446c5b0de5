#include "simulator/engine/engine.h"

#include <pthread.h>

#include <thread>
#include <utility>

#include "simulator/engine/condition_work.h"
#include "simulator/violations.h"

namespace execplace::simulator {
namespace {

constexpr size_t kQueueCapacity = 1020;

// Operations run one at a time, so that the seed and not the OS picks their order. One that takes longer than
// this may be waiting for another, so the next is started concurrently.
constexpr std::chrono::milliseconds kOverlapAfter{1};

// Workers pause at random. One that always kept up would run work in the order of submission, and hide every
// missing wait.
constexpr uint64_t kMaxDelayMicroseconds = 200;
constexpr uint64_t kDelayWhenIdleOneIn = 2;
constexpr uint64_t kDelayWhenBusyOneIn = 64;

const char* verb(bool isWrite) { return isWrite ? " writes " : " reads "; }

Effects runUnlocked(std::mutex& mutex, const Work& work, const Execution& execution, const Device& device) {
  const Unlocked unlocked(mutex);
  try {
    return work.run(execution, device);
  } catch (const std::exception& error) {
    printNotice(execution.describe() + " could not run: " + error.what());
    return {{}, {}, kLaunchFailed, {}};
  }
}

// Stores the condition values that the execution has set in its graph launch, and adds those writes to its
// effects. The violations reported here are undefined behaviour in CUDA.
Result applyConditions(const Execution& execution, GraphProgress& progress, Effects& effects) {
  for (const auto& [condition, value] : effects.conditions) {
    if (!execution.node || !progress.set(*execution.node, condition, value)) {
      reportViolation("foreign condition", execution.describe() + " sets condition " + hex(condition) +
                                               ", which no loop of its own graph and context has");
      return kLaunchFailed;
    }
    noteCondition(effects, condition, true);
  }
  if (execution.node && progress.testsUnsetCondition(*execution.node)) {
    reportViolation("unset condition",
                    execution.describe() + " finds no default, and no value from this launch");
    return kLaunchFailed;
  }
  return kSuccess;
}

}  // namespace

Timeline& Engine::open(const Timeline::Owner& owner) {
  // Reusing a closed timeline keeps the vector clocks short. It adds no order, since new work follows all
  // that the host knows to be complete anyway.
  size_t index = 0;
  for (const Timeline& timeline : timelines_) {
    if (!timeline.isOpen_ && known_.covers(timeline.clock)) break;
    ++index;
  }
  Timeline& timeline = index < timelines_.size() ? timelines_[index] : timelines_.emplace_back();
  timeline.owner_ = owner;
  timeline.index_ = index;
  timeline.isOpen_ = true;
  return timeline;
}

void Engine::awaitRoom(const Timeline& timeline) {
  sleepUntil([&] { return timeline.queue_.size() < kQueueCapacity; }, *timeline.owner_.device);
}

Step Engine::submit(Timeline& timeline, std::shared_ptr<const Work> work) {
  return enqueue(timeline, {std::move(work), nullptr, {}, {}});
}

Step Engine::submit(Timeline& timeline, std::shared_ptr<const GraphWork> graph) {
  return enqueue(timeline, {nullptr, std::move(graph), {}, {}});
}

Step Engine::enqueue(Timeline& timeline, Timeline::Operation operation) {
  if (spareWorkers_ == 0) addWorker();
  timeline.clock.add(known_);
  const Step step{timeline.index_, timeline.clock[timeline.index_] + 1};
  operation.step = step;
  operation.predecessors = timeline.clock;
  timeline.queue_.push_back(std::move(operation));
  timeline.clock.add(step);

  if (timeline.queue_.size() == 1 && isReady(timeline)) {
    if (const auto now = Time::now(); newest_ == nullptr && nextStart_ <= now) {
      nextStart_ = now + randomDelay(kDelayWhenIdleOneIn);
      workerWake_.notify_one();
    } else {
      alertWorker();
    }
  }
  return step;
}

VectorClock Engine::submitted(const std::function<bool(const Timeline::Owner&)>& chosen) const {
  VectorClock all;
  for (const Timeline& timeline : timelines_) {
    if (chosen(timeline.owner_)) all.add(timeline.clock);
  }
  return all;
}

bool Engine::query(const VectorClock& work, const Device& device) {
  device.requireHealthy();
  if (!done_.covers(work)) return false;
  known_.add(work);
  return true;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's clock may change while the lock is free
void Engine::await(VectorClock work, const Device& device) {
  sleepUntil([&] { return done_.covers(work); }, device);
  known_.add(work);
}

std::optional<Conflict> Engine::forget(const Region& region) {
  return history_.erase(region.begin, region.bytes, known_);
}

void Engine::sleepUntil(const std::function<bool()>& condition, const Device& device) {
  const auto isSatisfied = [&] { return device.fault != kSuccess || condition(); };
  if (!isSatisfied()) {
    Waiter waiter{isSatisfied, {}};
    waiters_.push_back(&waiter);
    waiter.wake.wait(mutex_, isSatisfied);
    std::erase(waiters_, &waiter);
  }
  device.requireHealthy();
}

void Engine::addWorker() {
  std::thread([this] { serve(); }).detach();
  ++spareWorkers_;
}

void Engine::serve() {
  pthread_setname_np(pthread_self(), "execplace sim");
  const std::lock_guard lock(mutex_);
  for (;;) {
    Timeline* next = pickReady();
    if (next == nullptr) {
      workerWake_.wait(mutex_);
    } else if (const auto start = nextStart_; Time::now() < start) {
      ++watchingWorkers_;
      workerWake_.wait_until(mutex_, start);
      --watchingWorkers_;
    } else {
      runNext(*next);
    }
  }
}

// Makes sure that a worker will look at the ready work, even if all the running work is stuck.
void Engine::alertWorker() {
  if (watchingWorkers_ > 0) return;
  if (spareWorkers_ > 0) {
    workerWake_.notify_one();
    return;
  }
  try {
    addWorker();
  } catch (const std::system_error& error) {
    printNotice(std::string("no thread for more work, so streams may hold each other up: ") + error.what());
  }
}

bool Engine::isReady(const Timeline& timeline) const {
  if (timeline.queue_.empty() || timeline.owner_.device->halt != kSuccess) return false;
  if (timeline.isRunning_) return timeline.progress_.readyCount() > 0;
  return done_.covers(timeline.queue_.front().predecessors);
}

Timeline* Engine::pickReady() {
  Timeline* picked = nullptr;
  uint64_t seen = 0;
  for (Timeline& timeline : timelines_) {
    if (isReady(timeline) && randomBelow(++seen) == 0) picked = &timeline;
  }
  return picked;
}

void Engine::runNext(Timeline& timeline) {
  Device& device = *timeline.owner_.device;
  const Timeline::Operation& operation = timeline.queue_.front();
  const bool isStarting = !std::exchange(timeline.isRunning_, true);
  if (operation.graph) {
    if (isStarting) timeline.progress_.start(*operation.graph);
    if (!timeline.progress_.isFinished()) runNode(timeline, operation);
  } else {
    const Execution execution{
        operation.work->name(), timeline.owner_.stream, operation.step, std::nullopt, {}};
    perform(*operation.work, execution, {operation.predecessors}, device, timeline);
  }

  if (device.halt != kSuccess) {
    if (device.running == 0) publishFault(device);
  } else if (timeline.progress_.isFinished()) {
    done_.add(operation.step);
    timeline.queue_.pop_front();
    timeline.isRunning_ = false;
    if (history_.wantsPruning()) history_.prune(settled());
  }
  for (Waiter* waiter : waiters_) {
    if (waiter->isSatisfied()) waiter->wake.notify_one();
  }
}

void Engine::runNode(Timeline& timeline, const Timeline::Operation& launch) {
  GraphProgress& progress = timeline.progress_;
  const Edges& edges = *launch.graph->edges;
  const NodeIndex node = progress.take(randomBelow(progress.readyCount()));
  if (const auto& [work, device, context] = launch.graph->nodes[node]; work) {
    Device& streamDevice = *timeline.owner_.device;
    const Execution execution{work->name(), timeline.owner_.stream, launch.step, node,
                              progress.iterationOf(node)};
    if (device->halt == kSuccess) perform(*work, execution, {launch.predecessors, &edges}, *device, timeline);
    // A launch that cannot finish fails its stream too, on whichever device that is.
    if (streamDevice.halt == kSuccess) streamDevice.halt = device->halt.load();
    if (device != &streamDevice && device->halt != kSuccess && device->running == 0) publishFault(*device);
  }
  progress.finish(node);
}

// The work counts as running on its own device and on its stream's, since a fault of either lets the host
// free the memory that it uses.
void Engine::perform(const Work& work, const Execution& execution, const Predecessors& predecessors,
                     Device& device, Timeline& timeline) {
  Device& streamDevice = *timeline.owner_.device;
  ++device.running;
  ++streamDevice.running;
  --spareWorkers_;
  newest_ = &execution;
  nextStart_ = Time::now() + kOverlapAfter;
  if (watchingWorkers_ == 0 && pickReady() != nullptr) alertWorker();

  Effects effects = runUnlocked(mutex_, work, execution, device);

  if (newest_ == &execution) {
    newest_ = nullptr;
    nextStart_ = Time::now() + randomDelay(kDelayWhenBusyOneIn);
  }
  ++spareWorkers_;
  --streamDevice.running;
  --device.running;
  if (device.halt == kSuccess)
    device.halt = checkEffects(execution, predecessors, timeline.progress_, std::move(effects));
}

Result Engine::checkEffects(const Execution& execution, const Predecessors& predecessors,
                            GraphProgress& progress, Effects effects) {
  for (const auto& region : effects.regions) {
    if (!region->isFreed()) continue;
    reportViolation("use after free", execution.describe() + " uses the " + std::to_string(region->bytes) +
                                          " bytes at " + hex(region->begin) + ", which were freed");
    return kLaunchFailed;
  }
  if (effects.failure != kSuccess) return effects.failure;
  if (const Result result = applyConditions(execution, progress, effects); result != kSuccess) return result;
  if (const auto race = history_.record(effects.accesses, execution, predecessors)) {
    reportViolation("race", execution.describe() + verb(race->isWrite) + hex(race->address) + " and " +
                                race->other.describe() + verb(race->otherIsWrite) +
                                "it, with nothing to order them");
    return kLaunchFailed;
  }
  return kSuccess;
}

// Dropped work counts as done, so that other devices which wait for it do not hang.
void Engine::publishFault(Device& device) {
  device.fault = device.halt;
  for (Timeline& timeline : timelines_) {
    if (timeline.owner_.device != &device) continue;
    timeline.queue_.clear();
    timeline.progress_ = {};
    timeline.isRunning_ = false;
    const Step last{timeline.index_, timeline.clock[timeline.index_]};
    done_.add(last);
    known_.add(last);
  }
}

// The work that every queued or future operation is ordered after.
VectorClock Engine::settled() const {
  VectorClock common = known_;
  for (const Timeline& timeline : timelines_) {
    if (!timeline.queue_.empty()) common.intersect(timeline.queue_.front().predecessors);
  }
  return common;
}

// SplitMix64, which gives unrelated sequences for the small, consecutive seeds that tests use.
uint64_t Engine::randomBelow(uint64_t bound) {
  uint64_t bits = randomState_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (bits ^ bits >> 31) % bound;
}

Engine::Time::duration Engine::randomDelay(uint64_t oneIn) {
  return std::chrono::microseconds(randomBelow(oneIn) == 0 ? randomBelow(kMaxDelayMicroseconds) : 0);
}

}  // namespace execplace::simulator
