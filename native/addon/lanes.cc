// One scheduler's lanes, and the tracks on them.
#include <deque>
#include <map>

#include "addon/bridge.h"
#include "lanes/lane.h"

namespace execplace {
namespace {

// Calls the scheduler back: once, however many lanes ask before the event loop gets to it.
struct ProgressNotifier : std::enable_shared_from_this<ProgressNotifier> {
  std::shared_ptr<EventLoopQueue> eventLoop;
  std::atomic<bool> isPosted{false};
  // While the event loop looks for itself. It clears this before its last look, so nothing is missed.
  std::atomic<bool> isMuted{false};
  Napi::FunctionReference callback;  // the JavaScript thread's, which resets it before it lets the alarm go

  void notify() {
    if (isMuted || isPosted.exchange(true)) return;
    eventLoop->post([self = shared_from_this()](Napi::Env) {
      self->isPosted = false;
      if (!self->callback.IsEmpty()) self->callback.Value().Call({});
    });
  }
};

struct TimelineBinding {
  std::shared_ptr<StreamTimeline> timeline = std::make_shared<StreamTimeline>();
  Lane* lane = nullptr;
  StreamIssuer* issuer = nullptr;
};

struct LaneSet {
  explicit LaneSet(const std::shared_ptr<ProgressNotifier>& notifier)
      : notifier(notifier), status([notifier] { notifier->notify(); }) {}

  std::shared_ptr<ProgressNotifier> notifier;
  LaneStatus status;
  std::deque<TimelineBinding> bindings;        // never shrinks: commands point to the timelines
  std::map<int, std::unique_ptr<Lane>> lanes;  // destroyed first
};

// The janitor must wait for a terminated Worker's lanes before it frees what their commands point to. This
// hook runs before the finalizers of those handles.
void stopLanesAtTeardown(void* data) {
  auto& held = *static_cast<std::shared_ptr<void>*>(data);
  LaneSet& laneSet = *static_cast<LaneSet*>(held.get());
  laneSet.notifier->callback.Reset();
  for (auto& [id, lane] : laneSet.lanes) {
    lane->stop();
    dropLater(std::move(lane));
  }
  dropLater(std::move(held));
}

LaneSet& laneSetOf(Arguments arguments) { return *unwrap<LaneSet>(arguments[0]); }

Napi::Value openLanes(Arguments arguments) {
  const Napi::Env env = arguments.Env();
  const auto notifier = std::make_shared<ProgressNotifier>();
  notifier->eventLoop = AddonState::of(env).eventLoop;
  const Handle handle = wrap(env, std::make_shared<LaneSet>(notifier));
  // The hook points into the handle, which the callback keeps alive until closeLanes.
  napi_add_env_cleanup_hook(env, stopLanesAtTeardown, handle.Data());
  notifier->callback = Napi::Persistent(arguments[0].As<Napi::Function>());
  return handle;
}

void closeLanes(Arguments arguments) {
  std::shared_ptr<void>* held = arguments[0].As<Handle>().Data();
  laneSetOf(arguments).notifier->callback.Reset();
  napi_remove_env_cleanup_hook(arguments.Env(), stopLanesAtTeardown, held);
  dropLater(std::move(*held));
}

void openLane(Arguments arguments) {
  LaneSet& laneSet = laneSetOf(arguments);
  auto lane = std::make_unique<Lane>(unwrap<Context>(arguments[2]), laneSet.status);
  laneSet.lanes.emplace(intOf(arguments[1]), std::move(lane));
}

Napi::Value closeLane(Arguments arguments) {
  auto laneSet = unwrap<LaneSet>(arguments[0]);
  auto lane = std::move(laneSet->lanes.extract(intOf(arguments[1])).mapped());
  return inBackground(arguments.Env(),
                      [laneSet = std::move(laneSet), lane = std::move(lane)]() mutable { lane.reset(); });
}

Napi::Value bindTimeline(Arguments arguments) {
  LaneSet& laneSet = laneSetOf(arguments);
  const size_t id = sizeOf(arguments[1]);
  while (laneSet.bindings.size() <= id) laneSet.bindings.emplace_back();
  TimelineBinding& binding = laneSet.bindings[id];
  binding.lane = laneSet.lanes.at(intOf(arguments[2])).get();
  binding.issuer = binding.lane->addStream(unwrap<Stream>(arguments[3]), binding.timeline);
  return Napi::Number::New(arguments.Env(), numberOf(binding.timeline.get()));
}

void enqueue(Arguments arguments) {
  LaneSet& laneSet = laneSetOf(arguments);
  const TimelineBinding& binding = laneSet.bindings[sizeOf(arguments[1])];
  const auto* words = reinterpret_cast<uint32_t*>(arguments[2].As<Napi::Int32Array>().Data());
  binding.lane->enqueue(binding.issuer, {{words, words + sizeOf(arguments[3])}, laneSet.status.generation()});
}

void handBack(Arguments arguments) {
  TimelineBinding& binding = laneSetOf(arguments).bindings[sizeOf(arguments[1])];
  binding.timeline->handedBack = binding.timeline->handedOver.load();
  binding.lane->ring();
}

void wakeAt(Arguments arguments) {
  LaneSet& laneSet = laneSetOf(arguments);
  StreamTimeline& timeline = *laneSet.bindings[sizeOf(arguments[1])].timeline;
  const uint64_t position = sizeOf(arguments[2]);
  timeline.wakeAt = position;
  if (timeline.completed >= position) laneSet.status.wake();
}

Napi::Value readProgress(Arguments arguments) {
  const LaneSet& laneSet = laneSetOf(arguments);
  double* progress = arguments[1].As<Napi::Float64Array>().Data();
  for (const TimelineBinding& binding : laneSet.bindings) {
    *progress++ = static_cast<double>(binding.timeline->completed);
    *progress++ = static_cast<double>(binding.timeline->handedOver);
  }
  // Read last: a lane reports an error before it moves on.
  return Napi::Boolean::New(arguments.Env(), !laneSet.status.hasFailed(laneSet.status.generation()));
}

Napi::Value takeIntervals(Arguments arguments) {
  const auto intervals = laneSetOf(arguments).bindings[sizeOf(arguments[1])].timeline->takeIntervals();
  auto numbers = Napi::Float64Array::New(arguments.Env(), 3 * intervals.size());
  double* next = numbers.Data();
  for (const auto& [position, start, end] : intervals) {
    *next++ = static_cast<double>(position);
    *next++ = start;
    *next++ = end;
  }
  return numbers;
}

Napi::Value takeError(Arguments arguments) {
  const auto error = laneSetOf(arguments).status.takeError();
  return error ? toJs(arguments.Env(), std::make_exception_ptr(*error)) : arguments.Env().Undefined();
}

void keepAlive(Arguments arguments) {
  EventLoopQueue& eventLoop = *AddonState::of(arguments.Env()).eventLoop;
  boolOf(arguments[0]) ? eventLoop.ref(arguments.Env()) : eventLoop.unref(arguments.Env());
}

}  // namespace

void defineLanes(Napi::Object exports) {
  define(exports, "openLanes", openLanes);
  define(exports, "closeLanes", closeLanes);
  define(exports, "openLane", openLane);
  define(exports, "closeLane", closeLane);
  define(exports, "wakeLane",
         [](Arguments arguments) { laneSetOf(arguments).lanes.at(intOf(arguments[1]))->ring(); });
  define(exports, "bindTimeline", bindTimeline);
  define(exports, "enqueue", enqueue);
  define(exports, "handBack", handBack);
  define(exports, "takeReply", [](Arguments arguments) {
    return Napi::String::New(arguments.Env(),
                             laneSetOf(arguments).bindings[sizeOf(arguments[1])].timeline->takeReply());
  });
  define(exports, "wakeAt", wakeAt);
  define(exports, "mute",
         [](Arguments arguments) { laneSetOf(arguments).notifier->isMuted = boolOf(arguments[1]); });
  define(exports, "readProgress", readProgress);
  define(exports, "takeIntervals", takeIntervals);
  define(exports, "takeError", takeError);
  define(exports, "keepAlive", keepAlive);
}

}  // namespace execplace
