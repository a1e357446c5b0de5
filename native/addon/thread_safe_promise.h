#pragma once

#include <string>

#include "addon/bridge.h"

namespace execplace {

// A JavaScript promise of a string, which any thread may resolve, once. With kStaysAlive the process cannot
// end until it is resolved, so construct it after everything that can throw.
class ThreadSafePromise {
 public:
  enum class Process { kStaysAlive, kMayEnd };

  explicit ThreadSafePromise(Napi::Env env, Process process = Process::kStaysAlive)
      : eventLoop_(AddonState::of(env).eventLoop), deferred_(env), process_(process) {
    if (process_ == Process::kStaysAlive) eventLoop_->ref(env);
  }

  // Valid only during the Node-API call that constructed this object.
  Napi::Value promise() const { return deferred_.Promise(); }

  // Resolves the promise from any thread.
  void operator()(std::string text = {}) const {
    eventLoop_->post([*this, text = std::move(text)](Napi::Env env) { resolve(env, text); });
  }

  // Resolves the promise at once. Call it on the JavaScript thread.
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
