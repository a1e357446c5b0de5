// Copies and memsets.
#include <algorithm>
#include <cstring>

#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

// One end of a transfer.
struct Range {
  Range(const AddressSpace& memory, uintptr_t address, size_t bytes)
      : address(address), bytes(bytes), region(memory.find(address)) {
    if (region && region->isFreed()) {
      throw Misuse{kInvalidValue, "use after free", "uses " + hex(address) + ", which was freed"};
    }
    require(region ? region->holds(address, bytes) : address != 0 && bytes <= UINTPTR_MAX - address);
  }

  bool isPageable() const { return region == nullptr; }
  bool isOnHost() const { return isPageable() || region->isPinned(); }

  // Notes the access, and returns where to make it, or null if the memory is gone. Pageable memory has no
  // history: its transfers are synchronous, and nothing tells when it is freed.
  void* open(Effects& effects, bool isWrite) const {
    if (region) {
      effects.regions.push_back(region);
      if (region->isFreed()) return nullptr;
      region->prepare(address, bytes);
      appendRange(effects.accesses, address, bytes, isWrite);
    }
    return reinterpret_cast<void*>(address);
  }

  uintptr_t address;
  size_t bytes;
  std::shared_ptr<Region> region;
};

class CopyWork final : public Work {
 public:
  CopyWork(Range to, Range from) : to_(std::move(to)), from_(std::move(from)) {}

  const char* name() const override { return "copy"; }

  Effects run(const Actor& /*self*/, const Device& /*device*/) override {
    Effects effects;
    const void* from = from_.open(effects, false);
    void* to = to_.open(effects, true);
    if (from != nullptr && to != nullptr) std::memmove(to, from, to_.bytes);
    return effects;
  }

 private:
  Range to_;
  Range from_;
};

class MemsetWork final : public Work {
 public:
  MemsetWork(Range to, uint32_t value) : to_(std::move(to)), value_(value) {}

  const char* name() const override { return "memset"; }

  Effects run(const Actor& /*self*/, const Device& /*device*/) override {
    Effects effects;
    if (auto* to = static_cast<uint32_t*>(to_.open(effects, true))) {
      std::fill_n(to, to_.bytes / sizeof value_, value_);
    }
    return effects;
  }

 private:
  Range to_;
  uint32_t value_;
};

enum class Return { kWhenQueued, kWhenDone };

void submitCopy(Machine& machine, Stream& stream, const Range& to, const Range& from, Return when) {
  machine.submit(stream, std::make_unique<CopyWork>(to, from));
  // The driver has no asynchronous way to move pageable memory, or to copy from host to host.
  if (when == Return::kWhenDone || to.isPageable() || from.isPageable() ||
      (to.isOnHost() && from.isOnHost())) {
    machine.engine.await(stream.timeline.clock, *stream.context->device);
  }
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

EXECPLACE_EXPORT Result cuMemsetD32Async(cu::Address address, unsigned value, size_t count,
                                         cu::Stream handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.streamForWork(handle);
    if (count == 0) return;
    require(address % sizeof value == 0 && count <= SIZE_MAX / sizeof value);
    const Range to(machine.memory, address, count * sizeof value);
    require(!to.isPageable());
    require(to.region->kind != MemoryKind::kDevice || to.region->owner.device == stream->context->device);
    machine.submit(*stream, std::make_unique<MemsetWork>(to, value));
  });
}

}  // namespace execplace::simulator
