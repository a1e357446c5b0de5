// Allocating, pinning and freeing memory, and asking what an address is.
#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

constexpr unsigned kAttachHost = 2;
constexpr unsigned kHostAllocFlags = 0x7;
constexpr unsigned kHostRegisterFlags = 0xf;

// CUpointer_attribute, beside those in cuda_abi.h
constexpr int kPointerContext = 1;
constexpr int kPointerDevicePointer = 3;
constexpr int kPointerHostPointer = 4;
constexpr int kNoOrdinal = -2;

void freeRegion(Machine& machine, uintptr_t address, std::initializer_list<MemoryKind> kinds,
                Result otherwise) {
  machine.current();
  const auto region = machine.memory.find(address);
  require(region && region->begin == address, otherwise);
  require(std::find(kinds.begin(), kinds.end(), region->kind) != kinds.end(), otherwise);
  if (!region->isFreed()) machine.awaitDevice(*region->owner.device);
  // Another thread may have freed it during the wait.
  if (region->isFreed())
    throw Misuse{otherwise, "use after free", "frees " + hex(address) + " a second time"};

  const std::optional<Conflict> pending = machine.engine.forget(*region);
  machine.memory.release(region);
  if (pending) {
    throw Misuse{kIllegalState, "use after free",
                 "frees " + hex(pending->address) + " without waiting for " + pending->other.describe()};
  }
}

template <class T>
void store(void* destination, T value) {
  require(destination != nullptr);
  std::memcpy(destination, &value, sizeof value);
}

// `region` is null for memory that the driver does not know, whose attributes are all empty.
void storeAttribute(void* value, int attribute, const Region* region, uintptr_t address) {
  const bool isKnown = region != nullptr;
  switch (attribute) {
    case kPointerContext:
      return store(value, isKnown ? reinterpret_cast<uintptr_t>(region->owner.context) : 0);
    case cu::kPointerMemoryType:
      if (!isKnown) return store(value, 0);
      return store(value, region->isPinned() ? cu::kMemoryTypeHost : cu::kMemoryTypeDevice);
    case kPointerDevicePointer:
      return store(value, isKnown ? address : 0);
    case kPointerHostPointer:
      return store(value, isKnown && region->kind != MemoryKind::kDevice ? address : 0);
    case cu::kPointerIsManaged:
      return store(value, isKnown && region->kind == MemoryKind::kManaged ? 1 : 0);
    case cu::kPointerDeviceOrdinal:
      return store(value, isKnown ? region->owner.device->ordinal : kNoOrdinal);
    case cu::kPointerRangeStart:
      return store(value, isKnown ? region->begin : 0);
    case cu::kPointerRangeSize:
      return store(value, isKnown ? region->bytes : 0);
    default:
      throw DriverError{kInvalidValue};
  }
}

}  // namespace

EXECPLACE_EXPORT Result cuMemAlloc(cu::Address* address, size_t bytes) {
  return unsafeCall(__func__, [&](Machine& machine) {
    require(address != nullptr);
    *address = machine.memory.allocate(MemoryKind::kDevice, bytes, machine.current()->asOwner());
  });
}

EXECPLACE_EXPORT Result cuMemAllocManaged(cu::Address* address, size_t bytes, unsigned flags) {
  return unsafeCall(__func__, [&](Machine& machine) {
    require(address != nullptr && (flags == cu::kAttachGlobal || flags == kAttachHost));
    *address = machine.memory.allocate(MemoryKind::kManaged, bytes, machine.current()->asOwner());
  });
}

EXECPLACE_EXPORT Result cuMemFree(cu::Address address) {
  return unsafeCall(__func__, [&](Machine& machine) {
    if (address != 0)
      freeRegion(machine, address, {MemoryKind::kDevice, MemoryKind::kManaged}, kInvalidValue);
  });
}

EXECPLACE_EXPORT Result cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return unsafeCall(__func__, [&](Machine& machine) {
    require(pointer != nullptr && (flags & ~kHostAllocFlags) == 0);
    const uintptr_t address =
        machine.memory.allocate(MemoryKind::kHostAllocated, bytes, machine.current()->asOwner());
    *pointer = reinterpret_cast<void*>(address);
  });
}

EXECPLACE_EXPORT Result cuMemFreeHost(void* pointer) {
  return unsafeCall(__func__, [&](Machine& machine) {
    if (pointer == nullptr) return;
    freeRegion(machine, reinterpret_cast<uintptr_t>(pointer), {MemoryKind::kHostAllocated}, kInvalidValue);
  });
}

EXECPLACE_EXPORT Result cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return unsafeCall(__func__, [&](Machine& machine) {
    require((flags & ~kHostRegisterFlags) == 0);
    machine.memory.pin(reinterpret_cast<uintptr_t>(pointer), bytes, machine.current()->asOwner());
  });
}

EXECPLACE_EXPORT Result cuMemHostUnregister(void* pointer) {
  return unsafeCall(__func__, [&](Machine& machine) {
    freeRegion(machine, reinterpret_cast<uintptr_t>(pointer), {MemoryKind::kHostRegistered}, kNotRegistered);
  });
}

EXECPLACE_EXPORT Result cuMemGetInfo(size_t* available, size_t* total) {
  return driverCall(__func__, [&](Machine& machine) {
    const size_t inUse = machine.memory.bytesInUse(*machine.current()->device);
    if (available != nullptr) *available = machine.memory.bytesPerDevice() - inUse;
    if (total != nullptr) *total = machine.memory.bytesPerDevice();
  });
}

EXECPLACE_EXPORT Result cuPointerGetAttributes(unsigned count, int* attributes, void** values,
                                               cu::Address address) {
  return driverCall(__func__, [&](Machine& machine) {
    require(count > 0 && attributes != nullptr && values != nullptr);
    auto region = machine.memory.find(address);
    if (region && (region->isFreed() || !region->holds(address, 1))) region = nullptr;
    for (unsigned i = 0; i < count; ++i) storeAttribute(values[i], attributes[i], region.get(), address);
  });
}

}  // namespace execplace::simulator
