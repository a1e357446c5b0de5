// Events. An event holds a copy of its stream's vector clock as of its last record. Recording a timed event
// also queues a time stamp.
#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

constexpr unsigned kEventBlockingSync = 1;

}  // namespace

EXECPLACE_EXPORT Result cuEventCreate(cu::Event* event, unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto context = machine.current();
    require(event != nullptr && (flags & ~(kEventBlockingSync | cu::kEventDisableTiming)) == 0);
    const bool isTimed = (flags & cu::kEventDisableTiming) == 0;
    *event =
        machine.events.add(std::make_shared<Event>(Event{context->device, context->family, isTimed, {}, {}}));
  });
}

EXECPLACE_EXPORT Result cuEventDestroy(cu::Event event) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.events.at(event)->device->requireHealthy();
    machine.events.erase(event);
  });
}

EXECPLACE_EXPORT Result cuEventRecord(cu::Event handle, cu::Stream streamHandle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto event = machine.events.at(handle);
    const auto stream = machine.streamForWork(streamHandle);
    require(event->family == stream->context->family, kInvalidHandle);
    // The real driver would let other streams join the capture through this event.
    if (stream->capture) stream->capture->refuse(kNotSupported);
    if (event->isTimed) {
      const auto stamp = std::make_shared<StampWork>();
      machine.submit(*stream, {stamp, stream->context, nullptr});
      event->stamp = stamp;
    }
    event->recorded = machine.order(*stream);
  });
}

EXECPLACE_EXPORT Result cuEventQuery(cu::Event handle) {
  return unsafeCall(__func__, [&](Machine& machine) {
    const auto event = machine.events.at(handle);
    return machine.engine.query(event->recorded, *event->device) ? kSuccess : kNotReady;
  });
}

EXECPLACE_EXPORT Result cuEventSynchronize(cu::Event handle) {
  return unsafeCall(__func__, [&](Machine& machine) {
    const auto event = machine.events.at(handle);
    machine.engine.await(event->recorded, *event->device);
  });
}

EXECPLACE_EXPORT Result cuEventElapsedTime(float* milliseconds, cu::Event startHandle, cu::Event endHandle) {
  return unsafeCall(__func__, [&](Machine& machine) {
    const auto start = machine.events.at(startHandle);
    const auto end = machine.events.at(endHandle);
    require(start->stamp && end->stamp && start->family == end->family, kInvalidHandle);
    for (const auto& event : {start, end})
      require(machine.engine.query(event->recorded, *event->device), kNotReady);
    pointee(milliseconds) =
        std::chrono::duration<float, std::milli>(end->stamp->time() - start->stamp->time()).count();
  });
}

}  // namespace execplace::simulator
