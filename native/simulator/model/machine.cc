#include "simulator/model/machine.h"

#include <algorithm>

namespace execplace::simulator {
namespace {

constexpr uintptr_t kLegacyStream = 1;
constexpr uintptr_t kPerThreadStream = 2;

}  // namespace

Machine& theMachine() {
  static auto* const instance = new Machine(settings());
  return *instance;
}

Machine::Machine(const Settings& settings) : memory(settings.bytesPerDevice), engine(mutex, settings.seed) {
  while (devices.size() < settings.devices) {
    devices.emplace_back(static_cast<int>(devices.size())).primary = contexts.reserve();
  }
}

Device& Machine::device(cu::Device ordinal) {
  require(ordinal >= 0 && static_cast<size_t>(ordinal) < devices.size(), kInvalidDevice);
  return devices[ordinal];
}

std::shared_ptr<Context> Machine::current() {
  std::shared_ptr<Context> context = contexts.at(stacks.current());
  context->device->requireHealthy();
  return context;
}

cu::Context Machine::retainPrimary(Device& device) {
  device.requireHealthy();
  if (device.primaryRetains == 0) addContext(device.primary, device.primary, device, SmSet().set());
  ++device.primaryRetains;
  return device.primary;
}

void Machine::releasePrimary(Device& device) {
  require(device.primaryRetains > 0, kInvalidContext);
  if (device.primaryRetains == 1) {
    destroy(contexts.at(device.primary));
  } else {
    --device.primaryRetains;
  }
}

cu::Context Machine::createContext(Device& device) {
  device.requireHealthy();
  // A destroyed context's handle is reused, as the real driver's allocator often does. A cache that is keyed
  // by handle has to survive that.
  if (freedHandles_.empty()) freedHandles_.push_back(contexts.reserve());
  const cu::Context handle = freedHandles_.back();
  freedHandles_.pop_back();
  return addContext(handle, handle, device, SmSet().set())->handle;
}

cu::GreenContext Machine::createGreenContext(Device& device, const SmSet& sms) {
  const auto context = addContext(contexts.reserve(), retainPrimary(device), device, sms);
  context->green = greenContexts.add(context);
  return context->green;
}

std::shared_ptr<Context> Machine::addContext(cu::Context handle, cu::Context family, Device& device,
                                             const SmSet& sms) {
  auto smIds = std::make_shared<std::vector<unsigned>>();
  for (unsigned id = 0; id < kSmCount; ++id) {
    if (sms[id]) smIds->push_back(id);
  }
  auto context = std::make_shared<Context>();
  context->handle = handle;
  context->family = family;
  context->id = ++contextsMade_;
  context->device = &device;
  context->smIds = std::move(smIds);
  context->legacyStream = makeStream(context, reinterpret_cast<cu::Stream>(kLegacyStream), false, 0);
  contexts.put(handle, context);
  return context;
}

void Machine::requireNoStreams(const Context& context) const {
  // After a fault cuStreamDestroy fails, so the caller has no way to do better.
  if (context.device->fault != kSuccess) return;
  const size_t count =
      streams.countIf([&](const Stream& stream) { return stream.context.get() == &context; });
  if (count == 0) return;
  throw Misuse{kIllegalState, "live streams",
               "would destroy context " + hex(context.handle) + " before " + std::to_string(count) +
                   " of its streams"};
}

void Machine::requireNoExecs(const Context& context) const {
  const size_t count = countExecsWith([&](const Node& node) { return node.context.get() == &context; });
  if (count == 0) return;
  throw Misuse{kIllegalState, "live graphs",
               "would destroy context " + hex(context.handle) + " before " + std::to_string(count) +
                   " of the executable graphs with a node in it"};
}

void Machine::destroy(const std::shared_ptr<Context>& context) {
  Device& device = *context->device;
  const cu::Context handle = context->handle;
  requireNoStreams(*context);
  requireNoExecs(*context);
  try {
    awaitContext(*context);
  } catch (const DriverError&) {  // NOLINT(bugprone-empty-catch): a fault ends the work just as well
  }
  // Other threads have run meanwhile, and may have destroyed or retained it.
  require(contexts.at(handle) == context, kContextDestroyed);
  if (handle == device.primary && --device.primaryRetains > 0) return;

  streams.eraseIf([&](const Stream& stream) { return stream.context == context; });
  context->legacyStream.reset();
  context->perThreadStreams.clear();
  contexts.erase(handle);
  if (context->isGreen()) {
    greenContexts.erase(context->green);
    return;
  }
  events.eraseIf([&](const Event& event) { return event.family == handle; });
  functions.eraseIf([&](const Function& function) { return function.family == handle; });
  for (const auto& region : memory.live()) {
    if (region->owner.context != handle) continue;
    engine.forget(*region);
    memory.release(region);
  }
  if (handle != device.primary) freedHandles_.push_back(handle);
}

cu::Stream Machine::createStream(const std::shared_ptr<Context>& context, unsigned flags, int priority) {
  require(flags == 0 || flags == cu::kStreamNonBlocking);
  context->device->requireHealthy();
  const cu::Stream handle = streams.reserve();
  streams.put(handle, makeStream(context, handle, flags == 0,
                                 std::clamp(priority, kGreatestPriority, kLeastPriority)));
  return handle;
}

std::shared_ptr<Stream> Machine::makeStream(const std::shared_ptr<Context>& context, cu::Stream handle,
                                            bool isBlocking, int priority) {
  Timeline& timeline = engine.open({context->device, context->family, context->handle, handle});
  return std::make_shared<Stream>(context, timeline, handle, isBlocking, priority);
}

std::shared_ptr<Stream> Machine::stream(cu::Stream handle) {
  const auto value = reinterpret_cast<uintptr_t>(handle);
  if (value > kPerThreadStream) {
    std::shared_ptr<Stream> stream = streams.at(handle);
    stream->context->device->requireHealthy();
    return stream;
  }
  const auto context = current();
  if (value != kPerThreadStream) return context->legacyStream;
  std::shared_ptr<Stream>& stream = context->perThreadStreams[std::this_thread::get_id()];
  if (!stream) stream = makeStream(context, handle, true, 0);
  return stream;
}

std::shared_ptr<Stream> Machine::streamForWork(cu::Stream handle) {
  std::shared_ptr<Stream> found = stream(handle);
  const cu::Context active = stacks.current();
  if (active != nullptr && contexts.at(active)->family == found->context->family) return found;
  throw Misuse{kInvalidContext, "wrong context",
               "uses stream " + hex(handle) + " of context " + hex(found->context->handle) + " while " +
                   (active != nullptr ? "context " + hex(active) : "no context") + " is current"};
}

const VectorClock& Machine::order(Stream& stream, const VectorClock& work) {
  Context& context = *stream.context;
  require(!context.isDestroyed(), kContextDestroyed);
  if (&stream == context.legacyStream.get()) captures.requireNoneBlocking(context);
  VectorClock& clock = stream.timeline.clock;
  clock.add(work);
  if (stream.isBlocking) {
    clock.add(context.legacyStream->timeline.clock);
    context.blockingWork.add(clock);
  } else if (&stream == context.legacyStream.get()) {
    clock.add(context.blockingWork);
  }
  return clock;
}

void Machine::submit(Stream& stream, Node node) {
  if (stream.capture) {
    require(!stream.capture->isInvalidated, kCaptureInvalidated);
    Graph& graph = stream.capture->graph;
    NodeList after;
    if (!graph.nodes.empty() && !ignoresEdges)
      after.push_back(static_cast<NodeIndex>(graph.nodes.size() - 1));
    graph.add(std::move(node), std::move(after));
    return;
  }
  engine.awaitRoom(stream.timeline);
  order(stream);
  const Step step = engine.submit(stream.timeline, std::move(node.work));
  if (stream.isBlocking) stream.context->blockingWork.add(step);
  if (node.library) node.library->launches.add(step);
}

void Machine::launch(Stream& stream, GraphExec& exec) {
  if (stream.capture) stream.capture->refuse(kCaptureUnsupported);
  engine.awaitRoom(stream.timeline);
  exec.requireRunnable();
  // Launches of one executable graph never overlap.
  order(stream, exec.launches());
  const Step step = engine.submit(stream.timeline, exec.work());
  if (stream.isBlocking) stream.context->blockingWork.add(step);
  exec.noteLaunch(step, stream.timeline.clock);
}

size_t Machine::countExecsWith(const std::function<bool(const Node&)>& chosen) const {
  return graphExecs.countIf([&](const GraphExec& exec) { return std::ranges::any_of(exec.nodes(), chosen); });
}

void Machine::awaitDevice(const Device& device) {
  VectorClock work = engine.submitted([&](const Timeline::Owner& owner) { return owner.device == &device; });
  contexts.forEach([&](const Context& context) {
    if (context.device == &device) work.add(context.graphLaunches);
  });
  engine.await(std::move(work), device);
}

// A primary context's work includes that of its green contexts.
void Machine::awaitContext(const Context& context) {
  VectorClock work = engine.submitted([&](const Timeline::Owner& owner) {
    return owner.context == context.handle || owner.family == context.handle;
  });
  contexts.forEach([&](const Context& other) {
    if (context.includes(other)) work.add(other.graphLaunches);
  });
  engine.await(std::move(work), *context.device);
}

cu::Function Machine::functionIn(const Context& context, const std::shared_ptr<Kernel>& kernel) {
  cu::Function& function = kernel->functions[contexts.at(context.family)->id];
  if (function == nullptr) {
    function = functions.add(std::make_shared<Function>(Function{kernel, context.device, context.family}));
  }
  return function;
}

}  // namespace execplace::simulator
