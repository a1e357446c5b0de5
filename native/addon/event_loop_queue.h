#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>

namespace execplace {

// The one way from a native thread to the JavaScript thread of an addon instance. It outlives the instance,
// and drops what is posted after that.
class EventLoopQueue {
 public:
  using Callback = std::function<void(Napi::Env)>;

  static std::shared_ptr<EventLoopQueue> open(Napi::Env env);

  // On any thread. It never waits for JavaScript.
  void post(Callback callback);

  // On any thread, for a step that uses an array's memory. An instance that ends frees all its arrays, so it
  // waits for the step, or else the step is left out.
  void runIfInstanceAlive(const std::function<void()>& step);

  // On the JavaScript thread: the process stays alive while any letter is expected.
  void ref(Napi::Env env);
  void unref(Napi::Env env);

 private:
  // Only with both is function_ changed.
  std::shared_mutex teardownMutex_;
  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
  int refs_ = 0;
};

}  // namespace execplace
