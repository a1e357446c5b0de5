// Copies and memsets.
#include "simulator/api/entry.h"
#include "simulator/engine/transfer_work.h"

namespace execplace::simulator {
namespace {

enum class Return { kWhenQueued, kWhenDone };

// Whether the driver would pass the copy through host memory, for lack of peer access.
bool isStaged(const Machine& machine, const Range& to, const Range& from) {
  const auto isOnDevice = [](const Range& end) {
    return end.region && end.region->kind == MemoryKind::kDevice;
  };
  if (!isOnDevice(to) || !isOnDevice(from) || to.region->owner.device == from.region->owner.device)
    return false;
  const auto source = machine.contexts.at(from.region->owner.context);
  return !machine.contexts.at(to.region->owner.context)->peers.contains(source->id);
}

void submitCopy(Machine& machine, Stream& stream, const Range& to, const Range& from, Return when) {
  if (when == Return::kWhenDone) {
    machine.captures.requireNoneBlocking(*stream.context);
    machine.captures.requireUnsafeCallAllowed();
  }
  if (isStaged(machine, to, from)) ++machine.stagedCopies;
  machine.submit(stream, {std::make_shared<CopyWork>(to, from), stream.context, nullptr});
  if (stream.capture) return;
  // The driver has no asynchronous way to move pageable memory, or to copy from host to host.
  if (when == Return::kWhenDone || to.isPageable() || from.isPageable() ||
      (to.isOnHost() && from.isOnHost())) {
    machine.engine.await(stream.timeline.clock, *stream.context->device);
  }
}

template <class Value>
void submitMemset(Machine& machine, cu::Stream handle, cu::Address address, Value value, size_t count) {
  const auto stream = machine.streamForWork(handle);
  if (count == 0) return;
  require(address % sizeof value == 0 && count <= SIZE_MAX / sizeof value);
  const Range to(machine.memory, address, count * sizeof value);
  require(to.isMappedOn(*stream->context->device));
  machine.submit(*stream, {std::make_shared<MemsetWork<Value>>(to, value), stream->context, nullptr});
}

}  // namespace

EXECPLACE_EXPORT Result cuMemcpyAsync(cu::Address to, cu::Address from, size_t bytes, cu::Stream handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.streamForWork(handle);
    if (bytes == 0) return;
    submitCopy(machine, *stream, {machine.memory, to, bytes}, {machine.memory, from, bytes},
               Return::kWhenQueued);
  });
}

EXECPLACE_EXPORT Result cuMemcpyHtoD(cu::Address address, const void* pointer, size_t bytes) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(nullptr);
    if (bytes == 0) return;
    const Range to(machine.memory, address, bytes);
    require(!to.isPageable());
    submitCopy(machine, *stream, to, {machine.memory, reinterpret_cast<uintptr_t>(pointer), bytes},
               Return::kWhenDone);
  });
}

EXECPLACE_EXPORT Result cuMemcpyDtoH(void* pointer, cu::Address address, size_t bytes) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.stream(nullptr);
    if (bytes == 0) return;
    const Range from(machine.memory, address, bytes);
    require(!from.isPageable());
    submitCopy(machine, *stream, {machine.memory, reinterpret_cast<uintptr_t>(pointer), bytes}, from,
               Return::kWhenDone);
  });
}

EXECPLACE_EXPORT Result cuMemsetD8Async(cu::Address address, unsigned char value, size_t count,
                                        cu::Stream handle) {
  return driverCall(__func__,
                    [&](Machine& machine) { submitMemset(machine, handle, address, value, count); });
}

EXECPLACE_EXPORT Result cuMemsetD16Async(cu::Address address, unsigned short value, size_t count,
                                         cu::Stream handle) {
  return driverCall(__func__,
                    [&](Machine& machine) { submitMemset(machine, handle, address, value, count); });
}

EXECPLACE_EXPORT Result cuMemsetD32Async(cu::Address address, unsigned value, size_t count,
                                         cu::Stream handle) {
  return driverCall(__func__,
                    [&](Machine& machine) { submitMemset(machine, handle, address, value, count); });
}

}  // namespace execplace::simulator
