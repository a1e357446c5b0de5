#include "simulator/model/captures.h"

#include <algorithm>
#include <utility>

namespace execplace::simulator {
namespace {

thread_local int threadMode = kCaptureGlobal;

void requireMode(int mode) {
  require(mode == kCaptureGlobal || mode == cu::kCaptureThreadLocal || mode == cu::kCaptureRelaxed);
}

bool isBlockingIn(const Capture& capture, const Context& context) {
  return capture.stream.isBlocking && capture.stream.context.get() == &context;
}

}  // namespace

void Captures::begin(Stream& stream, int mode) {
  requireMode(mode);
  require(&stream != stream.context->legacyStream.get(), kCaptureUnsupported);
  require(stream.capture == nullptr, kIllegalState);
  std::erase_if(begun_, [](const std::weak_ptr<Capture>& capture) { return capture.expired(); });
  stream.capture = std::make_shared<Capture>(Capture{stream, mode, std::this_thread::get_id(), {}});
  begun_.push_back(stream.capture);
}

std::shared_ptr<Graph> Captures::end(Stream& stream) {
  require(stream.capture != nullptr, kIllegalState);
  if (stream.capture->mode != cu::kCaptureRelaxed && stream.capture->thread != std::this_thread::get_id()) {
    stream.capture->refuse(kCaptureWrongThread);
  }
  const auto capture = std::exchange(stream.capture, nullptr);
  return capture->isInvalidated ? nullptr : std::make_shared<Graph>(std::move(capture->graph));
}

int Captures::exchangeThreadMode(int mode) {
  requireMode(mode);
  return std::exchange(threadMode, mode);
}

bool Captures::hasBlocking(const Context& context) const {
  return std::ranges::any_of(begun_, [&](const std::weak_ptr<Capture>& entry) {
    const auto capture = entry.lock();
    return capture && isBlockingIn(*capture, context);
  });
}

template <class Predicate>
void Captures::refuseIfAny(Result result, Predicate forbids) {
  bool isAllowed = true;
  for (const std::weak_ptr<Capture>& entry : begun_) {
    const auto capture = entry.lock();
    // After a fault there is no way to end a capture, so it must not stand in the way of other devices.
    if (!capture || capture->stream.context->device->fault != kSuccess || !forbids(*capture)) continue;
    capture->isInvalidated = true;
    isAllowed = false;
  }
  require(isAllowed, result);
}

void Captures::requireUnsafeCallAllowed() {
  if (threadMode == cu::kCaptureRelaxed) return;
  refuseIfAny(kCaptureUnsupported, [](const Capture& capture) {
    if (capture.thread == std::this_thread::get_id()) return capture.mode != cu::kCaptureRelaxed;
    return capture.mode == kCaptureGlobal && threadMode == kCaptureGlobal;
  });
}

void Captures::requireNoneIn(const Context& context) {
  refuseIfAny(kCaptureUnsupported,
              [&](const Capture& capture) { return context.includes(*capture.stream.context); });
}

void Captures::requireNoneBlocking(const Context& context) {
  refuseIfAny(kCaptureImplicit, [&](const Capture& capture) { return isBlockingIn(capture, context); });
}

}  // namespace execplace::simulator
