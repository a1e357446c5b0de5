// Splitting a device's SMs, and the green contexts that run on the parts.
#include <algorithm>
#include <cstring>
#include <span>

#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

constexpr unsigned kIgnoreCoscheduling = 1;
constexpr unsigned kMaxPotentialClusterSize = 2;
constexpr unsigned kCoscheduledSms = 8;
constexpr unsigned kSmsPerTpc = 2;

// Measured: the device's clusters are uneven, and give 15 groups of 8 although 16 would fit.
constexpr unsigned kMaxCoscheduledGroups = 15;

// What the simulator stores in the private bytes of a CUdevResource.
struct ResourceData {
  SmSet sms;
  uint64_t split = 0;  // which split made it; 0 for all of a device or context
  int device = 0;
};
static_assert(sizeof(ResourceData) <= sizeof(cu::Resource::driverPrivate) &&
              std::is_trivially_copyable_v<ResourceData>);

cu::Resource resourceOf(const ResourceData& data) {
  cu::Resource resource{};
  if (data.sms.none()) return resource;
  resource.type = cu::kResourceTypeSm;
  resource.smCount = data.sms.count();
  std::memcpy(resource.driverPrivate, &data, sizeof data);
  // The minimum size and the alignment are members since CUDA 13.0.
  if (settings().version < 13000) return resource;
  const unsigned minimumAndAlignment[] = {kCoscheduledSms, kCoscheduledSms};
  std::memcpy(resource.unread, minimumAndAlignment, sizeof minimumAndAlignment);
  return resource;
}

ResourceData dataOf(const cu::Resource& resource) {
  require(resource.type == cu::kResourceTypeSm, kInvalidResourceType);
  ResourceData data;
  std::memcpy(static_cast<void*>(&data), resource.driverPrivate, sizeof data);
  require(data.sms.any() && data.sms.count() == resource.smCount, kInvalidResources);
  return data;
}

SmSet takeLowest(SmSet& pool, unsigned count) {
  SmSet taken;
  for (unsigned id = 0; id < kSmCount && taken.count() < count; ++id) taken[id] = pool[id];
  pool &= ~taken;
  return taken;
}

}  // namespace

EXECPLACE_EXPORT Result cuDeviceGetDevResource(cu::Device device, cu::Resource* resource, int type) {
  return driverCall(__func__, [&](Machine& machine) {
    require(type == cu::kResourceTypeSm, kInvalidResourceType);
    pointee(resource) = resourceOf({SmSet().set(), 0, machine.device(device).ordinal});
  });
}

EXECPLACE_EXPORT Result cuCtxGetDevResource(cu::Context handle, cu::Resource* resource, int type) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto context = machine.contexts.at(handle);
    require(type == cu::kResourceTypeSm, kInvalidResourceType);
    ResourceData data{{}, 0, context->device->ordinal};
    for (const unsigned id : *context->smIds) data.sms.set(id);
    pointee(resource) = resourceOf(data);
  });
}

EXECPLACE_EXPORT Result cuDevSmResourceSplitByCount(cu::Resource* groups, unsigned* groupCount,
                                                    const cu::Resource* input, cu::Resource* remainder,
                                                    unsigned flags, unsigned minCount) {
  return driverCall(__func__, [&](Machine& machine) {
    require(groupCount != nullptr && (groups == nullptr || *groupCount > 0));
    // CUDA 12.4 has no flags.
    require(flags <= (settings().version < 12050 ? 0 : kMaxPotentialClusterSize));
    ResourceData rest = dataOf(pointee(input));
    const unsigned available = rest.sms.count();
    require(rest.split == 0 && minCount <= available, kInvalidResources);

    const unsigned step = flags == kIgnoreCoscheduling ? kSmsPerTpc : kCoscheduledSms;
    const unsigned size = std::min((std::max(minCount, 1U) + step - 1) / step * step, available);
    unsigned count = available / size;
    if (step == kCoscheduledSms) count = std::min(count, kMaxCoscheduledGroups);
    if (groups == nullptr) {
      *groupCount = count;
      return;
    }

    *groupCount = std::min(*groupCount, count);
    rest.split = ++machine.splitsMade;
    for (cu::Resource& group : std::span(groups, *groupCount)) {
      group = resourceOf({takeLowest(rest.sms, size), rest.split, rest.device});
    }
    if (remainder != nullptr) *remainder = resourceOf(rest);
  });
}

// Unlike a split by count, this rounds nothing. Discovery of sizes and backfill are not simulated.
EXECPLACE_EXPORT Result cuDevSmResourceSplit(cu::Resource* groups, unsigned groupCount,
                                             const cu::Resource* input, cu::Resource* remainder,
                                             unsigned flags, cu::SmGroup* requests) {
  return driverCall(__func__, [&](Machine& machine) {
    require(groupCount > 0 && requests != nullptr && flags == 0);
    ResourceData rest = dataOf(pointee(input));
    require(rest.split == 0, kInvalidResources);
    rest.split = ++machine.splitsMade;
    for (const cu::SmGroup& request : std::span(requests, groupCount)) {
      require(std::ranges::all_of(request.reserved, [](unsigned word) { return word == 0; }));
      require(groups != nullptr && request.smCount > 0 && request.flags == 0, kNotSupported);
      const unsigned step = request.coscheduledSms == 0 ? kCoscheduledSms : request.coscheduledSms;
      require(step == kCoscheduledSms || step == kSmsPerTpc, kNotSupported);
      require(request.smCount % step == 0 && request.smCount <= input->smCount);

      const SmSet taken = takeLowest(rest.sms, request.smCount);
      const bool isCoscheduled = (taken >> size_t{kMaxCoscheduledGroups} * kCoscheduledSms).none();
      require(taken.count() == request.smCount && (isCoscheduled || step == kSmsPerTpc), kInvalidResources);
      *groups++ = resourceOf({taken, rest.split, rest.device});
    }
    if (remainder != nullptr) *remainder = resourceOf(rest);
  });
}

EXECPLACE_EXPORT Result cuDevResourceGenerateDesc(cu::ResourceDescriptor* descriptor, cu::Resource* resources,
                                                  unsigned count) {
  return driverCall(__func__, [&](Machine& machine) {
    require(descriptor != nullptr && resources != nullptr && count > 0);
    // CUDA 12.4 cannot merge resources.
    require(count == 1 || settings().version >= 12050);
    ResourceData all = dataOf(resources[0]);
    for (const cu::Resource& resource : std::span(resources, count).subspan(1)) {
      const ResourceData data = dataOf(resource);
      require(data.split != 0 && data.split == all.split && (data.sms & all.sms).none(), kInvalidResources);
      all.sms |= data.sms;
    }
    *descriptor = machine.descriptors.add(std::make_shared<Descriptor>(Descriptor{all.device, all.sms}));
  });
}

EXECPLACE_EXPORT Result cuGreenCtxCreate(cu::GreenContext* green, cu::ResourceDescriptor handle,
                                         cu::Device ordinal, unsigned flags) {
  return driverCall(__func__, [&](Machine& machine) {
    Device& device = machine.device(ordinal);
    const auto descriptor = machine.descriptors.at(handle);
    require(green != nullptr && flags == cu::kGreenDefaultStream && descriptor->device == ordinal);
    machine.awaitDevice(device);
    *green = machine.createGreenContext(device, descriptor->sms);
  });
}

EXECPLACE_EXPORT Result cuGreenCtxDestroy(cu::GreenContext green) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto context = machine.greenContexts.at(green);
    machine.destroy(context);
    machine.releasePrimary(*context->device);
  });
}

EXECPLACE_EXPORT Result cuCtxFromGreenCtx(cu::Context* context, cu::GreenContext green) {
  return driverCall(__func__,
                    [&](Machine& machine) { pointee(context) = machine.greenContexts.probe(green)->handle; });
}

EXECPLACE_EXPORT Result cuGreenCtxStreamCreate(cu::Stream* stream, cu::GreenContext green, unsigned flags,
                                               int priority) {
  return driverCall(__func__, [&](Machine& machine) {
    require(stream != nullptr && flags == cu::kStreamNonBlocking);
    *stream = machine.createStream(machine.greenContexts.at(green), flags, priority);
    machine.streams.at(*stream)->isFromGreenCall = true;
  });
}

}  // namespace execplace::simulator
