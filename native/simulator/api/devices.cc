// Devices and their primary contexts.
#include <cstdio>

#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

constexpr int kAttributeDefaultSharedBytes = 8;
constexpr int kAttributeWarpSize = 10;

unsigned deviceAttribute(const Machine& machine, int attribute) {
  switch (attribute) {
    case cu::kConcurrentManagedAccess:
      return machine.sharesManagedMemory ? 1 : 0;
    case cu::kReachesRegisteredMemory:
      return machine.reachesRegisteredMemory ? 1 : 0;
    case cu::kMaxThreadsPerBlock:
      return kMaxThreadsPerBlock;
    case cu::kMaxBlockX:
    case cu::kMaxBlockY:
    case cu::kMaxBlockZ:
      return kMaxBlock[attribute - cu::kMaxBlockX];
    case cu::kMaxGridX:
    case cu::kMaxGridY:
    case cu::kMaxGridZ:
      return kMaxGrid[attribute - cu::kMaxGridX];
    case kAttributeDefaultSharedBytes:
      return kDefaultSharedBytes;
    case cu::kMaxSharedBytes:
      return kOptInSharedBytes;
    case kAttributeWarpSize:
      return 32;
    case cu::kSmCount:
      return kSmCount;
    case cu::kCapabilityMajor:
      return 9;
    case cu::kCapabilityMinor:
      return 0;
    default:
      throw DriverError{kInvalidValue};
  }
}

}  // namespace

EXECPLACE_EXPORT Result cuDeviceGetCount(int* count) {
  return driverCall(__func__,
                    [&](Machine& machine) { pointee(count) = static_cast<int>(machine.devices.size()); });
}

EXECPLACE_EXPORT Result cuDeviceGet(cu::Device* device, int ordinal) {
  return driverCall(__func__, [&](Machine& machine) { pointee(device) = machine.device(ordinal).ordinal; });
}

EXECPLACE_EXPORT Result cuDeviceGetName(char* name, int capacity, cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.device(device);
    require(name != nullptr && capacity > 0);
    std::snprintf(name, capacity, "execplace simulator");
  });
}

EXECPLACE_EXPORT Result cuDeviceGetAttribute(int* value, int attribute, cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.device(device);
    pointee(value) = static_cast<int>(deviceAttribute(machine, attribute));
  });
}

EXECPLACE_EXPORT Result cuDeviceTotalMem(size_t* bytes, cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.device(device);
    pointee(bytes) = machine.memory.bytesPerDevice();
  });
}

EXECPLACE_EXPORT Result cuDeviceCanAccessPeer(int* canAccess, cu::Device device, cu::Device peer) {
  return driverCall(__func__, [&](Machine& machine) {
    pointee(canAccess) = &machine.device(device) != &machine.device(peer) && machine.allowsPeers ? 1 : 0;
  });
}

EXECPLACE_EXPORT Result cuDevicePrimaryCtxRetain(cu::Context* context, cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) {
    require(context != nullptr);
    *context = machine.retainPrimary(machine.device(device));
  });
}

EXECPLACE_EXPORT Result cuDevicePrimaryCtxRelease(cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) { machine.releasePrimary(machine.device(device)); });
}

EXECPLACE_EXPORT Result cuDevicePrimaryCtxGetState(cu::Device device, unsigned* flags, int* isActive) {
  return driverCall(__func__, [&](Machine& machine) {
    pointee(isActive) = machine.device(device).primaryRetains > 0 ? 1 : 0;
    pointee(flags) = 0;
  });
}

}  // namespace execplace::simulator
