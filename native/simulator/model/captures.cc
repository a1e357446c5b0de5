#include "simulator/model/captures.h"

#include <utility>

namespace execplace::simulator {

void Captures::begin(Stream& stream, int mode) {
  require(mode == kCaptureGlobal || mode == cu::kCaptureThreadLocal || mode == kCaptureRelaxed);
  require(&stream != stream.context->legacyStream.get(), kCaptureUnsupported);
  require(stream.capture == nullptr, kIllegalState);
  std::erase_if(begun_, [](const std::weak_ptr<Capture>& capture) { return capture.expired(); });
  stream.capture = std::make_shared<Capture>(Capture{stream, mode, std::this_thread::get_id(), {}});
  begun_.push_back(stream.capture);
}

std::shared_ptr<Graph> Captures::end(Stream& stream) {
  require(stream.capture != nullptr, kIllegalState);
  if (stream.capture->mode != kCaptureRelaxed && stream.capture->thread != std::this_thread::get_id()) {
    stream.capture->refuse(kCaptureWrongThread);
  }
  const auto capture = std::exchange(stream.capture, nullptr);
  return capture->isInvalidated ? nullptr : std::make_shared<Graph>(std::move(capture->graph));
}

template <class Predicate>
void Captures::refuseIfAny(Result result, Predicate objects) {
  bool isAllowed = true;
  for (const std::weak_ptr<Capture>& entry : begun_) {
    const auto capture = entry.lock();
    // After a fault there is no way to end a capture, so it must not stand in the way of other devices.
    if (!capture || capture->stream.context->device->fault != kSuccess || !objects(*capture)) continue;
    capture->isInvalidated = true;
    isAllowed = false;
  }
  require(isAllowed, result);
}

void Captures::requireUnsafeCallAllowed() {
  refuseIfAny(kCaptureUnsupported, [](const Capture& capture) {
    return capture.mode == kCaptureGlobal ||
           (capture.mode == cu::kCaptureThreadLocal && capture.thread == std::this_thread::get_id());
  });
}

void Captures::requireNoneIn(const Context& context) {
  refuseIfAny(kCaptureUnsupported,
              [&](const Capture& capture) { return context.includes(*capture.stream.context); });
}

void Captures::requireNoneBlocking(const Context& context) {
  refuseIfAny(kCaptureImplicit, [&](const Capture& capture) {
    return capture.stream.isBlocking && capture.stream.context.get() == &context;
  });
}

}  // namespace execplace::simulator
