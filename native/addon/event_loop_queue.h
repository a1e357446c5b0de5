#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>

namespace execplace {

// Runs callbacks from native threads on the JavaScript thread of one addon instance. Native threads have
// no other way to reach JavaScript. The queue outlives the instance, and discards what is posted after the
// instance has ended.
class EventLoopQueue {
 public:
  using Callback = std::function<void(Napi::Env)>;

  static std::shared_ptr<EventLoopQueue> open(Napi::Env env);

  // Any thread may post. Posting never waits for JavaScript.
  void post(Callback callback);

  // Runs a step that uses a typed array's memory, on any thread. An instance frees all its arrays when it
  // ends, so it waits for a running step. If it has already ended, the step is skipped.
  void runIfInstanceAlive(const std::function<void()>& step);

  // These keep the process alive from each ref() to its unref(). Call them on the JavaScript thread.
  void ref(Napi::Env env);
  void unref(Napi::Env env);

 private:
  // Changing function_ takes both of these locks, and reading it off the JavaScript thread takes either.
  std::shared_mutex teardownMutex_;
  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
  int refs_ = 0;
};

}  // namespace execplace
