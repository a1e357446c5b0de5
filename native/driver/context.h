// Primary, green and foreign contexts, as one type that all threads and Workers share.
#pragma once

#include <atomic>
#include <memory>

#include "driver/capture_exemption.h"
#include "driver/context_lock.h"
#include "driver/device_clock.h"
#include "driver/driver.h"

namespace execplace {

class Context {
 public:
  // Retains the device's primary context for the life of the process, since others may hold memory in it.
  static std::shared_ptr<Context> primary(int device);

  // Wraps a context that someone else owns, and refuses a destroyed one. A context that is already known
  // gives the same object.
  static std::shared_ptr<Context> borrow(cu::Context handle);
  static std::shared_ptr<Context> borrow(cu::GreenContext handle);

  // Creates and owns a green context on these SMs. The context keeps `partition` alive.
  static std::shared_ptr<Context> createGreen(cu::Resource sms, int device, std::shared_ptr<void> partition);

  Context(cu::Context handle, uint64_t id);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  cu::Context handle() const { return handle_; }
  cu::GreenContext green() const { return green_; }
  uint64_t id() const { return id_; }
  int device() const { return device_; }
  bool isPrimary() const { return isPrimary_; }

  // The context whose events and functions this one uses: the primary one for a green context, else itself.
  const Context& primaryOrSelf() const { return primary_ ? *primary_ : *this; }

  // False once its owner has destroyed it, even if a new context has the same address.
  bool isAlive() const noexcept;
  void requireAlive() const;

  cu::Resource sms() const;
  // Urgency counts up from 0, where CUDA's priorities count down.
  int maxUrgency() const;

  std::atomic<int> openPartitions{0};
  mutable ContextLock activationLock;  // used only for a green context
  mutable DeviceClock clock;           // a green context uses its primary context's

 private:
  cu::Context handle_;
  uint64_t id_;
  int device_ = 0;
  bool isPrimary_ = false;
  cu::GreenContext green_ = nullptr;
  std::shared_ptr<Context> primary_;
  std::shared_ptr<void> partition_;  // set only if this object owns green_
};

// Makes a context current on this thread for a scope, and restores the previous one afterwards.
class Activation {
 public:
  // For a green context this waits for the context's lock, unless the thread holds it already.
  explicit Activation(const Context& context)
      : Activation(context.handle(),
                   context.green() ? context.activationLock.acquire() : ContextLock::noGuard()) {}
  Activation(cu::Context handle, ContextLock::Guard guard);
  ~Activation();
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;

 private:
  ContextLock::Guard guard_;
  cu::Context previous_ = nullptr;
};

// For destructors: runs `release` with the context's primaryOrSelf() current. It does nothing if the context
// is destroyed, since its handles went with it.
template <class Release>
void releaseIn(const Context& context, Release release) noexcept {
  if (!context.isAlive() || driver().cuCtxPushCurrent.attemptTwice(context.primaryOrSelf().handle())) return;
  const CaptureExemption exemption;
  release();
  cu::Context popped = nullptr;
  driver().cuCtxPopCurrent.attemptTwice(&popped);
}

}  // namespace execplace
