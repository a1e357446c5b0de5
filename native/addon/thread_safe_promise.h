#pragma once

#include <string>

#include "addon/bridge.h"

namespace execplace {

// A promise of a string, which any thread may resolve, once. One that keeps the process alive must be
// resolved, so make it after all that can throw.
class ThreadSafePromise {
 public:
  enum class Process { kStaysAlive, kMayEnd };

  explicit ThreadSafePromise(Napi::Env env, Process process = Process::kStaysAlive)
      : eventLoop_(AddonState::of(env).eventLoop), deferred_(env), process_(process) {
    if (process_ == Process::kStaysAlive) eventLoop_->ref(env);
  }

  // Only in the call that made the pledge.
  Napi::Value promise() const { return deferred_.Promise(); }

  void operator()(std::string text = {}) const {
    eventLoop_->post([*this, text = std::move(text)](Napi::Env env) { resolve(env, text); });
  }

  // The same at once, on the JavaScript thread.
  void resolve(Napi::Env env, const std::string& text = {}) const {
    if (process_ == Process::kStaysAlive) eventLoop_->unref(env);
    deferred_.Resolve(Napi::String::New(env, text));
  }

 private:
  std::shared_ptr<EventLoopQueue> eventLoop_;
  Napi::Promise::Deferred deferred_;
  Process process_;
};

}  // namespace execplace
