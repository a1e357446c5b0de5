// One scheduler's lanes, and the tracks on them.
#include <deque>
#include <map>

#include "addon/bridge.h"
#include "lanes/lane.h"

namespace execplace {
namespace {

// Calls the scheduler back: once, however many lanes ask before the event loop gets to it.
struct Alarm : std::enable_shared_from_this<Alarm> {
  std::shared_ptr<Mailbox> mailbox;
  std::atomic<bool> isPosted{false};
  // While the event loop looks for itself. It clears this before its last look, so nothing is missed.
  std::atomic<bool> isMuted{false};
  Napi::FunctionReference callback;  // the JavaScript thread's, which resets it before it lets the alarm go

  void raise() {
    if (isMuted || isPosted.exchange(true)) return;
    mailbox->post([self = shared_from_this()](Napi::Env) {
      self->isPosted = false;
      if (!self->callback.IsEmpty()) self->callback.Value().Call({});
    });
  }
};

struct Track {
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  Lane* lane = nullptr;
  Feeder* feeder = nullptr;
};

struct Engine {
  explicit Engine(const std::shared_ptr<Alarm>& alarm)
      : alarm(alarm), reporter([alarm] { alarm->raise(); }) {}

  std::shared_ptr<Alarm> alarm;
  Reporter reporter;
  std::deque<Track> tracks;                    // never shrinks: commands point to the timelines
  std::map<int, std::unique_ptr<Lane>> lanes;  // destroyed first
};

// The janitor must wait for a terminated Worker's lanes before it frees what their commands point to. This
// hook runs before the finalizers of those handles.
void abandon(void* data) {
  auto& held = *static_cast<std::shared_ptr<void>*>(data);
  Engine& engine = *static_cast<Engine*>(held.get());
  engine.alarm->callback.Reset();
  for (auto& [id, lane] : engine.lanes) {
    lane->stop();
    dropLater(std::move(lane));
  }
  dropLater(std::move(held));
}

Engine& engineOf(Arguments arguments) { return *unwrap<Engine>(arguments[0]); }

Napi::Value openLanes(Arguments arguments) {
  const Napi::Env env = arguments.Env();
  const auto alarm = std::make_shared<Alarm>();
  alarm->mailbox = Instance::of(env).mailbox;
  const Handle handle = wrap(env, std::make_shared<Engine>(alarm));
  // The hook points into the handle, which the callback keeps alive until closeLanes.
  napi_add_env_cleanup_hook(env, abandon, handle.Data());
  alarm->callback = Napi::Persistent(arguments[0].As<Napi::Function>());
  return handle;
}

void closeLanes(Arguments arguments) {
  std::shared_ptr<void>* held = arguments[0].As<Handle>().Data();
  engineOf(arguments).alarm->callback.Reset();
  napi_remove_env_cleanup_hook(arguments.Env(), abandon, held);
  dropLater(std::move(*held));
}

void openLane(Arguments arguments) {
  Engine& engine = engineOf(arguments);
  auto lane = std::make_unique<Lane>(unwrap<Context>(arguments[2]), engine.reporter);
  engine.lanes.emplace(intOf(arguments[1]), std::move(lane));
}

Napi::Value closeLane(Arguments arguments) {
  auto engine = unwrap<Engine>(arguments[0]);
  auto lane = std::move(engine->lanes.extract(intOf(arguments[1])).mapped());
  return inBackground(arguments.Env(),
                      [engine = std::move(engine), lane = std::move(lane)]() mutable { lane.reset(); });
}

Napi::Value bindTimeline(Arguments arguments) {
  Engine& engine = engineOf(arguments);
  const size_t id = sizeOf(arguments[1]);
  while (engine.tracks.size() <= id) engine.tracks.emplace_back();
  Track& track = engine.tracks[id];
  track.lane = engine.lanes.at(intOf(arguments[2])).get();
  track.feeder = track.lane->addStream(unwrap<Stream>(arguments[3]), track.timeline);
  return Napi::Number::New(arguments.Env(), numberOf(track.timeline.get()));
}

void enqueue(Arguments arguments) {
  Engine& engine = engineOf(arguments);
  const Track& track = engine.tracks[sizeOf(arguments[1])];
  const auto* words = reinterpret_cast<uint32_t*>(arguments[2].As<Napi::Int32Array>().Data());
  track.lane->enqueue(track.feeder, {{words, words + sizeOf(arguments[3])}, engine.reporter.generation()});
}

void handBack(Arguments arguments) {
  Track& track = engineOf(arguments).tracks[sizeOf(arguments[1])];
  track.timeline->handedBack = track.timeline->handedOver.load();
  track.lane->ring();
}

void wakeAt(Arguments arguments) {
  Engine& engine = engineOf(arguments);
  Timeline& timeline = *engine.tracks[sizeOf(arguments[1])].timeline;
  const uint64_t position = sizeOf(arguments[2]);
  timeline.wakeAt = position;
  if (timeline.completed >= position) engine.reporter.wake();
}

Napi::Value readProgress(Arguments arguments) {
  const Engine& engine = engineOf(arguments);
  double* progress = arguments[1].As<Napi::Float64Array>().Data();
  for (const Track& track : engine.tracks) {
    *progress++ = static_cast<double>(track.timeline->completed);
    *progress++ = static_cast<double>(track.timeline->handedOver);
  }
  // Read last: a lane reports an error before it moves on.
  return Napi::Boolean::New(arguments.Env(), !engine.reporter.hasFailed(engine.reporter.generation()));
}

Napi::Value takeIntervals(Arguments arguments) {
  const auto intervals = engineOf(arguments).tracks[sizeOf(arguments[1])].timeline->takeIntervals();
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
  const auto error = engineOf(arguments).reporter.takeError();
  return error ? toJs(arguments.Env(), std::make_exception_ptr(*error)) : arguments.Env().Undefined();
}

void keepAlive(Arguments arguments) {
  Mailbox& mailbox = *Instance::of(arguments.Env()).mailbox;
  boolOf(arguments[0]) ? mailbox.expect(arguments.Env()) : mailbox.stopExpecting(arguments.Env());
}

}  // namespace

void defineLanes(Napi::Object exports) {
  define(exports, "openLanes", openLanes);
  define(exports, "closeLanes", closeLanes);
  define(exports, "openLane", openLane);
  define(exports, "closeLane", closeLane);
  define(exports, "wakeLane",
         [](Arguments arguments) { engineOf(arguments).lanes.at(intOf(arguments[1]))->ring(); });
  define(exports, "bindTimeline", bindTimeline);
  define(exports, "enqueue", enqueue);
  define(exports, "handBack", handBack);
  define(exports, "takeReply", [](Arguments arguments) {
    return Napi::String::New(arguments.Env(),
                             engineOf(arguments).tracks[sizeOf(arguments[1])].timeline->takeReply());
  });
  define(exports, "wakeAt", wakeAt);
  define(exports, "mute",
         [](Arguments arguments) { engineOf(arguments).alarm->isMuted = boolOf(arguments[1]); });
  define(exports, "readProgress", readProgress);
  define(exports, "takeIntervals", takeIntervals);
  define(exports, "takeError", takeError);
  define(exports, "keepAlive", keepAlive);
}

}  // namespace execplace
