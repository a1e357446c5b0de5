// The entry points that start Python, send requests to its threads, and keep each language's objects alive
// for the other.
#include "addon/thread_safe_promise.h"
#include "driver/capture.h"
#include "python/claim.h"
#include "python/interpreter.h"

namespace execplace {
namespace {

using python::Channel;

Napi::Value startPython(Arguments arguments) {
  const python::Installation installation{textOf(arguments[0]), textOf(arguments[1])};
  return inBackground(
      arguments.Env(),
      [installation, folder = textOf(arguments[2])] { return python::start(installation, folder); },
      [](Napi::Env env, const std::string& executable) { return Napi::String::New(env, executable); });
}

// The channel's thread ends when the handle is released, if not before. That covers a terminated Worker.
Napi::Value openChannel(Arguments arguments) {
  const auto channel = python::openChannel();
  // The handle is made first, so that the thread has an owner if a later call throws.
  const Handle handle = wrap(arguments.Env(), {channel.get(), [channel](void*) { channel->close([] {}); }});
  auto info = Napi::Object::New(arguments.Env());
  info["id"] = numberOf(static_cast<Callee*>(channel.get()));
  info["handle"] = handle;
  return info;
}

Napi::Value closeChannel(Arguments arguments) {
  const auto channel = unwrap<Channel>(arguments[0]);
  const ThreadSafePromise ended(arguments.Env());
  channel->close(ended);
  return ended.promise();
}

// How many requests of any Worker Python's main thread has served.
std::atomic<uint32_t> mainRequests{0};

Napi::Value askMain(Arguments arguments) {
  const ThreadSafePromise replied(arguments.Env());
  python::mainChannel().post({textOf(arguments[0]), nullptr, [replied](std::string reply) {
                                ++mainRequests;
                                replied(std::move(reply));
                              }});
  return replied.promise();
}

Napi::Value ask(Arguments arguments) {
  if (arguments[1].IsUndefined()) return askMain(arguments);
  const auto channel = unwrap<Channel>(arguments[1]);
  auto stream = arguments[2].IsUndefined() ? nullptr : unwrap<Stream>(arguments[2]);
  const ThreadSafePromise replied(arguments.Env());
  channel->post({textOf(arguments[0]), std::move(stream), replied});
  return replied.promise();
}

Napi::Value adoptCapture(Arguments arguments) {
  return wrap(arguments.Env(), std::shared_ptr<Capture>(reinterpret_cast<Capture*>(sizeOf(arguments[0]))));
}

Napi::Value postWhenDropped(Arguments arguments) {
  const auto post = [request = textOf(arguments[0])](void*) {
    python::mainChannel().post({request, nullptr, [](const std::string&) {}});
  };
  return wrap(arguments.Env(), {&python::mainChannel(), post});
}

Napi::Value claim(Arguments arguments) {
  auto slab = unwrap<Slab>(arguments[0]);
  const ThreadSafePromise ended(arguments.Env(), ThreadSafePromise::Process::kMayEnd);
  auto info = Napi::Object::New(arguments.Env());
  auto held = std::make_unique<std::shared_ptr<python::Claim>>(
      std::make_shared<python::Claim>(std::move(slab), ended));
  info["id"] = numberOf(held.get());
  info["ended"] = ended.promise();
  std::ignore = held.release();
  return info;
}

}  // namespace

void definePython(Napi::Object exports) {
  define(exports, "startPython", startPython);
  define(exports, "openChannel", openChannel);
  define(exports, "closeChannel", closeChannel);
  define(exports, "ask", ask);
  define(exports, "countMainRequests",
         [](Arguments arguments) { return Napi::Number::New(arguments.Env(), mainRequests); });
  define(exports, "adoptCapture", adoptCapture);
  define(exports, "postWhenDropped", postWhenDropped);
  define(exports, "claim", claim);
}

}  // namespace execplace
