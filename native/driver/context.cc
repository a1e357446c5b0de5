#include "driver/context.h"

#include <map>
#include <mutex>
#include <vector>

#include "driver/handle_checks.h"

namespace execplace {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<uint64_t, std::weak_ptr<Context>> byId;
  std::map<int, std::shared_ptr<Context>> primaries;

  // Held while an unknown context is made current to query it. The context may be green, and no ContextLock
  // guards it yet. Taken before `mutex`, never after.
  std::mutex probing;
};

// Never destroyed: threads may still use it while the process exits.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

bool hasPrimary(int device) {
  unsigned flags = 0;
  int active = 0;
  driver().cuDevicePrimaryCtxGetState(device, &flags, &active);
  return active != 0;
}

std::shared_ptr<Context> known(uint64_t id) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().byId.find(id);
  return found == registry().byId.end() ? nullptr : found->second.lock();
}

}  // namespace

Context::Context(cu::Context handle, uint64_t id) : handle_(handle), id_(id) {}

Context::~Context() {
  if (!partition_) return;
  const CaptureExemption exemption;
  driver().cuGreenCtxDestroy.attempt(green_);
}

std::shared_ptr<Context> Context::primary(int device) {
  const std::lock_guard lock(registry().mutex);
  auto& context = registry().primaries[device];
  if (!context) {
    cu::Context handle = nullptr;
    unsigned long long id = 0;
    driver().cuDevicePrimaryCtxRetain(&handle, device);
    driver().cuCtxGetId(handle, &id);
    context = std::make_shared<Context>(handle, id);
    context->device_ = device;
    context->isPrimary_ = true;
    registry().byId[id] = context;
  }
  return context;
}

std::shared_ptr<Context> Context::borrow(cu::Context handle) {
  requireMapped(handle, "CUcontext");
  unsigned long long id = 0;
  probe("CUcontext", driver().cuCtxGetId, handle, &id);
  if (auto context = known(id)) return context;

  const std::lock_guard probing(registry().probing);
  if (auto first = known(id)) return first;
  auto context = std::make_shared<Context>(handle, id);
  {
    const Activation active(handle, ContextLock::noGuard());
    driver().cuCtxGetDevice(&context->device_);
    if (driver().cuStreamGetGreenCtx.isPresent()) driver().cuStreamGetGreenCtx(nullptr, &context->green_);
  }
  // The handle may be the device's primary context, so that is registered first. An inactive primary context
  // is left alone: retaining it would create it, and a live handle cannot be that one.
  if (context->green_ || hasPrimary(context->device_)) {
    auto devicePrimary = primary(context->device_);
    if (context->green_) context->primary_ = std::move(devicePrimary);
  }

  const std::lock_guard lock(registry().mutex);
  if (auto primary = known(id)) return primary;
  std::erase_if(registry().byId, [](const auto& entry) { return entry.second.expired(); });
  registry().byId[id] = context;
  return context;
}

std::shared_ptr<Context> Context::borrow(cu::GreenContext handle) {
  requireMapped(handle, "CUgreenCtx");
  cu::Context converted = nullptr;
  probe("CUgreenCtx", driver().cuCtxFromGreenCtx, &converted, handle);
  return borrow(converted);
}

std::shared_ptr<Context> Context::createGreen(cu::Resource sms, int device, std::shared_ptr<void> partition) {
  const CaptureExemption exemption;
  cu::ResourceDescriptor descriptor = nullptr;
  cu::GreenContext green = nullptr;
  driver().cuDevResourceGenerateDesc(&descriptor, &sms, 1);
  driver().cuGreenCtxCreate(&green, descriptor, device, cu::kGreenDefaultStream);
  try {
    auto context = borrow(green);
    context->partition_ = std::move(partition);
    return context;
  } catch (...) {
    driver().cuGreenCtxDestroy.attempt(green);
    throw;
  }
}

bool Context::isAlive() const noexcept {
  unsigned long long id = 0;
  const cu::Result result = driver().cuCtxGetId.attempt(handle_, &id);
  return result == cu::kSuccess ? id == id_
                                : result != cu::kContextDestroyed && result != cu::kInvalidContext;
}

void Context::requireAlive() const {
  if (!isAlive()) throw Error("CLOSED", "The context was destroyed before its place was released");
}

cu::Resource Context::sms() const {
  cu::Resource resource{};
  driver().cuCtxGetDevResource(handle_, &resource, cu::kResourceTypeSm);
  return resource;
}

int Context::maxUrgency() const {
  const Activation active(primaryOrSelf());
  int least = 0;
  int greatest = 0;
  driver().cuCtxGetStreamPriorityRange(&least, &greatest);
  return -greatest;
}

Activation::Activation(cu::Context handle, ContextLock::Guard guard) : guard_(std::move(guard)) {
  driver().cuCtxGetCurrent(&previous_);
  driver().cuCtxPushCurrent(handle);
}

// The user's code may have left the context stack unbalanced, so this pops until the caller's context is on
// top. If that never happens, the code has already popped our context itself, and all that was popped here is
// pushed back.
Activation::~Activation() {
  std::vector<cu::Context> popped;
  for (cu::Context top = nullptr; driver().cuCtxPopCurrent.attemptTwice(&top) == cu::kSuccess && top;) {
    cu::Context current = nullptr;
    driver().cuCtxGetCurrent.attemptTwice(&current);
    if (current == previous_) return;
    popped.push_back(top);
  }
  for (auto top = popped.rbegin(); top != popped.rend(); ++top) driver().cuCtxPushCurrent.attempt(*top);
}

}  // namespace execplace
