#include "driver/context.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <vector>

#include "threads/exit_gate.h"

namespace execplace {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<uint64_t, std::weak_ptr<Context>> byId;
  std::map<int, std::shared_ptr<Context>> primaries;

  // cuda.h allows a green context to be current on one thread at a time. A lock for each context would
  // deadlock two threads that nest their activations in opposite orders. Taken before `mutex`, never after.
  std::recursive_timed_mutex greenActivation;
};

// Never destroyed: threads may still use it while the process exits.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Error notLive(const std::string& kind, const std::string& reason) {
  return {"INVALID_ARGUMENT", "The handle is not a live " + kind + ": " + reason};
}

// The driver dereferences whatever it is given. This catches the commonest wrong values before it crashes.
void requireMapped(const void* handle, const char* kind) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char resident = 0;
  if (mincore(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(handle) & -page), 1, &resident) != 0) {
    throw notLive(kind, "nothing is mapped at its address");
  }
}

template <class Signature, class... Arguments>
void probe(const char* kind, const Call<Signature>& call, Arguments... arguments) {
  try {
    call(arguments...);
  } catch (const Error& error) {
    if (std::string_view(error.code()) != "CUDA_ERROR") throw;
    throw notLive(kind, error.what());
  }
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
  if (origin_) driver().cuGreenCtxDestroy.attempt(green_);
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

  auto context = std::make_shared<Context>(handle, id);
  {
    const Activation active(handle, true);
    driver().cuCtxGetDevice(&context->device_);
    if (driver().cuStreamGetGreenCtx.isPresent()) driver().cuStreamGetGreenCtx(nullptr, &context->green_);
  }
  // Retaining an inactive primary context would create it, and the handle cannot be that one.
  if (context->green_ || hasPrimary(context->device_)) {
    auto devicePrimary = primary(context->device_);
    if (context->green_) context->primary_ = std::move(devicePrimary);
  }

  const std::lock_guard lock(registry().mutex);
  if (auto first = known(id)) return first;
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

std::shared_ptr<Context> Context::createGreen(cu::Resource sms, int device, std::shared_ptr<void> origin) {
  cu::ResourceDescriptor descriptor = nullptr;
  cu::GreenContext green = nullptr;
  driver().cuDevResourceGenerateDesc(&descriptor, &sms, 1);
  driver().cuGreenCtxCreate(&green, descriptor, device, cu::kGreenDefaultStream);
  try {
    auto context = borrow(green);
    context->origin_ = std::move(origin);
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

cu::Resource Context::sms() const {
  cu::Resource resource{};
  driver().cuCtxGetDevResource(handle_, &resource, cu::kResourceTypeSm);
  return resource;
}

Activation::Activation(cu::Context handle, bool mayBeGreen) {
  if (mayBeGreen) {
    // A thread that exits the process while it holds the lock goes on to join the Workers that wait for it.
    greenLock_ = std::unique_lock(registry().greenActivation, std::defer_lock);
    while (!greenLock_.try_lock_for(std::chrono::milliseconds(10))) {
      if (ExitGate::isClosed()) throw Error("CLOSED", "The process is exiting");
    }
  }
  driver().cuCtxGetCurrent(&previous_);
  driver().cuCtxPushCurrent(handle);
}

// The user's code may have left the stack unbalanced, so this pops until the caller's context is on top. If
// that never comes, the code has popped ours itself, and what came off here goes back.
Activation::~Activation() {
  std::vector<cu::Context> popped;
  for (cu::Context top = nullptr; driver().cuCtxPopCurrent.attempt(&top) == cu::kSuccess && top;) {
    cu::Context current = nullptr;
    driver().cuCtxGetCurrent.attempt(&current);
    if (current == previous_) return;
    popped.push_back(top);
  }
  for (auto top = popped.rbegin(); top != popped.rend(); ++top) driver().cuCtxPushCurrent.attempt(*top);
}

}  // namespace execplace
