#include "addon/event_loop_queue.h"

#include <tuple>
#include <utility>

namespace execplace {
namespace {

void deliver(napi_env env, napi_value /*callback*/, void* /*context*/, void* data) {
  const std::unique_ptr<EventLoopQueue::Callback> callback(static_cast<EventLoopQueue::Callback*>(data));
  if (!env) return;
  try {
    (*callback)(env);
  } catch (const Napi::Error& error) {
    napi_fatal_exception(env, error.Value());  // does nothing in a Worker that is being terminated
  }
}

}  // namespace

std::shared_ptr<EventLoopQueue> EventLoopQueue::open(Napi::Env env) {
  auto eventLoop = std::make_shared<EventLoopQueue>();
  NAPI_THROW_IF_FAILED(
      env,
      napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "execplace"), 0, 1,
                                      nullptr, nullptr, nullptr, deliver, &eventLoop->function_),
      nullptr);
  napi_unref_threadsafe_function(env, eventLoop->function_);

  // When a Worker ends, older versions of Node.js free the thread-safe function even if it is still held, and
  // later ones only once it is released. Cleanup hooks run in reverse order, so this one releases it before
  // Node.js's own hook runs.
  env.AddCleanupHook([eventLoop] {
    const std::lock_guard teardown(eventLoop->teardownMutex_);
    const std::lock_guard lock(eventLoop->mutex_);
    napi_release_threadsafe_function(std::exchange(eventLoop->function_, nullptr), napi_tsfn_abort);
  });
  return eventLoop;
}

void EventLoopQueue::post(Callback callback) {
  auto owned = std::make_unique<Callback>(std::move(callback));
  const std::lock_guard lock(mutex_);
  if (function_ && napi_call_threadsafe_function(function_, owned.get(), napi_tsfn_nonblocking) == napi_ok) {
    std::ignore = owned.release();
  }
}

void EventLoopQueue::runIfInstanceAlive(const std::function<void()>& step) {
  const std::shared_lock lock(teardownMutex_);
  if (function_) step();
}

void EventLoopQueue::ref(Napi::Env env) {
  if (refs_++ == 0 && function_) napi_ref_threadsafe_function(env, function_);
}

void EventLoopQueue::unref(Napi::Env env) {
  if (--refs_ == 0 && function_) napi_unref_threadsafe_function(env, function_);
}

}  // namespace execplace
