#include "python/services.h"

#include "driver/capture.h"
#include "driver/foreign_stream.h"
#include "python/dlpack.h"
#include "python/interpreter.h"

namespace execplace::python {
namespace {

using Serve = void (*)(Channel*);

std::atomic<Serve> bodyServer{nullptr};

// Does some work for Python, which cannot catch C++ exceptions. Returns null, or the message of the failure.
template <class Work>
const char* attempt(Work work) noexcept {
  thread_local std::string reason;
  try {
    work();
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

const char* synchronize(cu::Stream stream) {
  return attempt([&] { driver().cuStreamSynchronize(stream); });
}

// Python code that a service calls. It returns false if it has raised an exception, which Python keeps.
using Step = bool (*)();

const char* inPrimary(Step step, int device) {
  return attempt([&] {
    const Activation active(*Context::primary(device));
    step();
  });
}

const char* exempt(Step step) {
  return attempt([&] {
    const CaptureExemption exemption;
    step();
  });
}

// JavaScript takes the result over, with adoptCapture.
const char* capture(Step step, cu::Stream stream, bool mayBeEmpty, Capture** result) {
  return attempt([&] {
    auto captured = std::make_unique<Capture>(stream, [step] {
      if (!step()) throw Error("TASK_FAILED", "the body raised an exception");
    });
    if (!mayBeEmpty && captured->isEmpty())
      throw Error("TASK_FAILED", "it put no work on the task's stream, and a graph holds only that work");
    *result = captured.release();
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
  decltype(&synchronize) synchronizeStream = synchronize;
  decltype(&inPrimary) inPrimaryContext = inPrimary;
  decltype(&exempt) exemptFromCapture = exempt;
  decltype(&capture) captureStream = capture;
} kServices;

}  // namespace

const void* services() { return &kServices; }

void serveBodies(Channel& channel) { bodyServer.load()(&channel); }

}  // namespace execplace::python
