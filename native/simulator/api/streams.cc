// Streams, and capturing them.
#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

const VectorClock& pendingOn(Machine& machine, Stream& stream) {
  if (stream.capture) stream.capture->refuse(kCaptureUnsupported);
  // The legacy stream is idle only when the blocking streams are too.
  const VectorClock& pending = stream.isBlocking ? stream.timeline.clock : machine.order(stream);
  machine.captures.requireUnsafeCallAllowed();
  return pending;
}

}  // namespace

EXECPLACE_EXPORT Result cuStreamCreate(cu::Stream* stream, unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    require(stream != nullptr);
    *stream = machine.createStream(machine.current(), flags, kLeastPriority);
  });
}

EXECPLACE_EXPORT Result cuStreamCreateWithPriority(cu::Stream* stream, unsigned flags, int priority) {
  return driverCall(__func__, [&](Machine& machine) {
    require(stream != nullptr);
    *stream = machine.createStream(machine.current(), flags, priority);
  });
}

// Work that is still queued runs all the same.
EXECPLACE_EXPORT Result cuStreamDestroy(cu::Stream stream) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.streams.at(stream)->context->device->requireHealthy();
    machine.streams.erase(stream);
  });
}

EXECPLACE_EXPORT Result cuStreamQuery(cu::Stream handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(handle);
    return machine.engine.query(pendingOn(machine, *stream), *stream->context->device) ? kSuccess : kNotReady;
  });
}

EXECPLACE_EXPORT Result cuStreamSynchronize(cu::Stream handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(handle);
    machine.engine.await(pendingOn(machine, *stream), *stream->context->device);
  });
}

EXECPLACE_EXPORT Result cuStreamWaitEvent(cu::Stream handle, cu::Event eventHandle, unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(handle);
    const auto event = machine.events.at(eventHandle);
    require(flags == 0);
    if (stream->capture) stream->capture->refuse(kCaptureIsolation);
    if (!machine.ignoresWaits) machine.order(*stream, event->recorded);
  });
}

EXECPLACE_EXPORT Result cuStreamBeginCapture(cu::Stream stream, int mode) {
  return driverCall(__func__,
                    [&](Machine& machine) { machine.captures.begin(*machine.stream(stream), mode); });
}

EXECPLACE_EXPORT Result cuStreamEndCapture(cu::Stream stream, cu::Graph* handle) {
  return driverCall(__func__, [&](Machine& machine) {
    pointee(handle) = nullptr;
    auto graph = machine.captures.end(*machine.stream(stream));
    require(graph != nullptr, kCaptureInvalidated);
    *handle = machine.graphs.add(std::move(graph));
  });
}

EXECPLACE_EXPORT Result cuThreadExchangeStreamCaptureMode(int* mode) {
  return driverCall(__func__, [&](Machine&) { *mode = Captures::exchangeThreadMode(pointee(mode)); });
}

// This query never invalidates a capture.
EXECPLACE_EXPORT Result cuStreamIsCapturing(cu::Stream handle, int* status) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(handle);
    const Context& context = *stream->context;
    require(stream != context.legacyStream || !machine.captures.hasBlocking(context), kCaptureImplicit);
    const auto capture = stream->capture;
    pointee(status) = !capture ? 0 : capture->isInvalidated ? 2 : 1;
  });
}

// This is the first version of the call, which takes a stream from cuGreenCtxStreamCreate only since
// CUDA 13.0.
EXECPLACE_EXPORT Result cuStreamGetCtx(cu::Stream handle, cu::Context* context) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(handle);
    require(!stream->isFromGreenCall || settings().version >= 13000, kNotSupported);
    pointee(context) = stream->context->handle;
  });
}

EXECPLACE_EXPORT Result cuStreamGetGreenCtx(cu::Stream stream, cu::GreenContext* green) {
  return driverCall(__func__,
                    [&](Machine& machine) { pointee(green) = machine.stream(stream)->context->green; });
}

EXECPLACE_EXPORT Result cuStreamGetPriority(cu::Stream stream, int* priority) {
  return driverCall(__func__,
                    [&](Machine& machine) { pointee(priority) = machine.stream(stream)->priority; });
}

}  // namespace execplace::simulator
