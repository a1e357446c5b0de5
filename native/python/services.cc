#include "python/services.h"

#include "driver/foreign_stream.h"
#include "python/dlpack.h"
#include "python/interpreter.h"

namespace execplace::python {
namespace {

using Serve = void (*)(Channel*);

std::atomic<Serve> bodyServer{nullptr};

// Runs a step for Python, which cannot catch C++ exceptions. Returns null, or the message of the failure.
template <class Step>
const char* attempt(Step step) noexcept {
  thread_local std::string reason;
  try {
    step();
    return nullptr;
  } catch (const std::exception& error) {
    reason = error.what();
    return reason.c_str();
  }
}

// Makes `later` wait for `earlier`. A framework's default stream is that of the current context. In a body
// that is the place's context, until the framework switches back to the primary one. So a default stream is
// ordered in both contexts.
const char* order(cu::Stream earlier, cu::Stream later, int device) {
  return attempt([&] {
    orderStreams(earlier, later, *Context::primary(device));
    if (isDefaultStream(earlier) == isDefaultStream(later)) return;
    const auto context = contextOfStream(isDefaultStream(earlier) ? later : earlier);
    if (!context->isPrimary()) orderStreams(earlier, later, *context);
  });
}

const char* inPrimary(int device, void (*step)()) {
  return attempt([&] {
    const Activation active(*Context::primary(device));
    step();
  });
}

// The functions that Python calls. The order and the types must match execplace_bridge/native.py.
const struct Services {
  Channel* (*begin)(Serve) = [](Serve serve) {
    bodyServer = serve;
    return &mainChannel();
  };
  const char* (*exchange)(Channel*, const char*) = [](Channel* channel, const char* reply) {
    return channel->exchange(reply);
  };
  void (*release)(std::shared_ptr<Claim>*) = [](std::shared_ptr<Claim>* claim) { delete claim; };
  decltype(&toCapsule) capsule = toCapsule;
  decltype(&order) orderStreams = order;
  decltype(&inPrimary) inPrimaryContext = inPrimary;
} kServices;

}  // namespace

const void* services() { return &kServices; }

void serveBodies(Channel& channel) { bodyServer.load()(&channel); }

}  // namespace execplace::python
