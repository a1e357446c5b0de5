#pragma once

#include <napi.h>

#include <cstdint>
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

  // The methods below are for the JavaScript thread.

  // These keep the process alive from each ref() to its unref().
  void ref(Napi::Env env);
  void unref(Napi::Env env);

  // An asynchronous call keeps the process alive too, until it ends or is disowned. Disowning begins a new
  // era, and endCall() takes the era in which its call began.
  uint64_t era() const { return era_; }
  void beginCall(Napi::Env env);
  void endCall(Napi::Env env, uint64_t era);
  void disownCalls(Napi::Env env);

 private:
  // Changing function_ takes both of these locks, and reading it off the JavaScript thread takes either.
  std::shared_mutex teardownMutex_;
  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
  int refs_ = 0;
  int calls_ = 0;  // the unfinished ones of this era
  uint64_t era_ = 0;
};

}  // namespace execplace
