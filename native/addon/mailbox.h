#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <mutex>

namespace execplace {

// The one way from a native thread to the JavaScript thread of an addon instance. It outlives the instance,
// and drops what is posted after that.
class Mailbox {
 public:
  using Letter = std::function<void(Napi::Env)>;

  static std::shared_ptr<Mailbox> open(Napi::Env env);

  // On any thread. It never waits for JavaScript.
  void post(Letter letter);

  // On the JavaScript thread: the process stays alive while any letter is expected.
  void expect(Napi::Env env);
  void stopExpecting(Napi::Env env);

 private:
  std::mutex mutex_;
  napi_threadsafe_function function_ = nullptr;
  int expected_ = 0;
};

}  // namespace execplace
