// The entry points that LaneClient calls: they open a scheduler's lanes, send them commands and read their
// progress.
#include <deque>
#include <map>

#include "addon/bridge.h"
#include "lanes/lane.h"

namespace execplace {
namespace {

// Calls the scheduler's onProgress callback on the event loop. Requests from any number of lanes are
// coalesced into one call.
struct ProgressNotifier : std::enable_shared_from_this<ProgressNotifier> {
  std::shared_ptr<EventLoopQueue> eventLoop;
  std::atomic<bool> isPosted{false};
  // Set while the event loop polls for progress itself. It clears this before its last poll, so no progress
  // is missed.
  std::atomic<bool> isMuted{false};
  // Only the JavaScript thread uses this, and resets it before another thread can destroy the notifier.
  Napi::FunctionReference callback;

  void notify() {
    if (isMuted || isPosted.exchange(true)) return;
    eventLoop->post([self = shared_from_this()](Napi::Env) {
      self->isPosted = false;
      if (!self->callback.IsEmpty()) self->callback.Value().Call({});
    });
  }
};

// A stream timeline, with the lane and the issuer that serve its stream.
struct TimelineBinding {
  std::shared_ptr<StreamTimeline> timeline = std::make_shared<StreamTimeline>();
  Lane* lane = nullptr;
  StreamIssuer* issuer = nullptr;
};

// One scheduler's lanes and stream timelines, by the ids that its LaneClient gave them.
struct LaneSet {
  explicit LaneSet(const std::shared_ptr<ProgressNotifier>& notifier)
      : notifier(notifier), status([notifier] { notifier->notify(); }) {}

  std::shared_ptr<ProgressNotifier> notifier;
  LaneStatus status;
  // This never shrinks, since wait commands hold the addresses of the timelines.
  std::deque<TimelineBinding> bindings;
  std::map<int, std::unique_ptr<Lane>> lanes;  // declared last, so the threads stop first
};

// The cleanup hook for a Worker that ends with its lanes open. Their commands point to slabs, graphs and
// other objects, so the lanes must enter the release queue ahead of those. They do, since this hook runs
// before the finalizers of the objects' handles.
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

int rankOf(const Napi::Value& value) {
  return static_cast<int>(std::clamp<double>(value.As<Napi::Number>(), kLowestRank, kRanks - 1));
}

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
  auto lane = std::make_unique<Lane>(unwrap<Context>(arguments[2]), laneSet.status, sizeOf(arguments[3]));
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
  for (auto& position : binding.timeline->neededThrough) position = 0;
  const Precedence precedence{rankOf(arguments[4]), boolOf(arguments[5])};
  binding.issuer = binding.lane->addStream(unwrap<Stream>(arguments[3]), precedence, binding.timeline);
  return Napi::Number::New(arguments.Env(), numberOf(binding.timeline.get()));
}

void enqueue(Arguments arguments) {
  LaneSet& laneSet = laneSetOf(arguments);
  const TimelineBinding& binding = laneSet.bindings[sizeOf(arguments[1])];
  const auto* words = reinterpret_cast<uint32_t*>(arguments[2].As<Napi::Int32Array>().Data());
  binding.lane->enqueue(binding.issuer, {{words, words + sizeOf(arguments[3])}, laneSet.status.generation()});
}

void expedite(Arguments arguments) {
  StreamTimeline& timeline = *laneSetOf(arguments).bindings[sizeOf(arguments[1])].timeline;
  std::atomic<uint64_t>& needed = timeline.neededThrough.at(rankOf(arguments[3]));
  needed = std::max<uint64_t>(needed, sizeOf(arguments[2]));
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
  // The error is read after the positions. A lane reports an error before it advances its timeline, so a
  // failed operation is never taken for a successful one.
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

// Fails the current generation, with an error that nobody needs to take.
void skipUnissued(Arguments arguments) {
  LaneStatus& status = laneSetOf(arguments).status;
  status.fail(status.generation(), Error("CLOSED", "The scheduler is closed"));
  status.takeError();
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
  define(exports, "expedite", expedite);
  define(exports, "setLeastRank",
         [](Arguments arguments) { laneSetOf(arguments).status.leastRank = rankOf(arguments[1]); });
  define(exports, "countHolds", [](Arguments arguments) {
    return Napi::Number::New(arguments.Env(), static_cast<double>(laneSetOf(arguments).status.holds));
  });
  define(exports, "setSlicing", [](Arguments arguments) {
    sliceMicros = arguments[0].As<Napi::Number>();
    leastShare = arguments[1].As<Napi::Number>();
  });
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
  define(exports, "skipUnissued", skipUnissued);
  define(exports, "keepAlive", keepAlive);
}

}  // namespace execplace
