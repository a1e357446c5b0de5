#include "addon/mailbox.h"

#include <tuple>
#include <utility>

namespace execplace {
namespace {

void deliver(napi_env env, napi_value /*callback*/, void* /*context*/, void* data) {
  const std::unique_ptr<Mailbox::Letter> letter(static_cast<Mailbox::Letter*>(data));
  if (!env) return;
  try {
    (*letter)(env);
  } catch (const Napi::Error& error) {
    napi_fatal_exception(env, error.Value());  // does nothing in a Worker that is being terminated
  }
}

}  // namespace

std::shared_ptr<Mailbox> Mailbox::open(Napi::Env env) {
  auto mailbox = std::make_shared<Mailbox>();
  NAPI_THROW_IF_FAILED(
      env,
      napi_create_threadsafe_function(env, nullptr, nullptr, Napi::String::New(env, "execplace"), 0, 1,
                                      nullptr, nullptr, nullptr, deliver, &mailbox->function_),
      nullptr);
  napi_unref_threadsafe_function(env, mailbox->function_);

  // When a Worker ends, older versions of Node.js free the function whoever still holds it, and later ones
  // only once it is released. Hooks run in reverse, so this one comes before the function's own.
  env.AddCleanupHook([mailbox] {
    const std::lock_guard lasting(mailbox->lasting_);
    const std::lock_guard lock(mailbox->mutex_);
    napi_release_threadsafe_function(std::exchange(mailbox->function_, nullptr), napi_tsfn_abort);
  });
  return mailbox;
}

void Mailbox::post(Letter letter) {
  auto owned = std::make_unique<Letter>(std::move(letter));
  const std::lock_guard lock(mutex_);
  if (function_ && napi_call_threadsafe_function(function_, owned.get(), napi_tsfn_nonblocking) == napi_ok) {
    std::ignore = owned.release();
  }
}

void Mailbox::whileInstanceLasts(const std::function<void()>& step) {
  const std::shared_lock lock(lasting_);
  if (function_) step();
}

void Mailbox::expect(Napi::Env env) {
  if (expected_++ == 0 && function_) napi_ref_threadsafe_function(env, function_);
}

void Mailbox::stopExpecting(Napi::Env env) {
  if (--expected_ == 0 && function_) napi_unref_threadsafe_function(env, function_);
}

}  // namespace execplace
