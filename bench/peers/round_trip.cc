// An addon that goes from JavaScript to a native thread and back to a promise, and does nothing there. A
// library that keeps the driver off the event loop pays this on top of the driver's own time.
#include <node_api.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#define CHECK(call) \
  if ((call) != napi_ok) napi_fatal_error("round_trip", NAPI_AUTO_LENGTH, #call, NAPI_AUTO_LENGTH)

namespace {

// Far longer than the gap between two trips, so that a timed trip does not pay to wake the thread.
constexpr std::chrono::microseconds kSpin{200};

// Serves one trip at a time.
class Echo {
 public:
  explicit Echo(napi_env env) {
    napi_value name = nullptr;
    CHECK(napi_create_string_utf8(env, "round trip", NAPI_AUTO_LENGTH, &name));
    CHECK(napi_create_threadsafe_function(env, nullptr, nullptr, name, 0, 1, nullptr, nullptr, nullptr,
                                          Resolve, &reply_));
    thread_ = std::thread([this] { Serve(); });
  }

  ~Echo() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
    CHECK(napi_release_threadsafe_function(reply_, napi_tsfn_release));
  }

  void Send(napi_deferred deferred) {
    {
      const std::lock_guard lock(mutex_);
      request_ = deferred;
    }
    wake_.notify_one();
  }

 private:
  static void Resolve(napi_env env, napi_value, void*, void* deferred) {
    if (env == nullptr) return;
    napi_value undefined = nullptr;
    CHECK(napi_get_undefined(env, &undefined));
    CHECK(napi_resolve_deferred(env, static_cast<napi_deferred>(deferred), undefined));
  }

  void Serve() {
    while (napi_deferred deferred = Receive()) {
      CHECK(napi_call_threadsafe_function(reply_, deferred, napi_tsfn_nonblocking));
    }
  }

  // Returns null when it is time to stop.
  napi_deferred Receive() {
    const auto deadline = std::chrono::steady_clock::now() + kSpin;
    while (std::chrono::steady_clock::now() < deadline) {
      if (request_ != nullptr) return request_.exchange(nullptr);
    }
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || request_ != nullptr; });
    return request_.exchange(nullptr);
  }

  napi_threadsafe_function reply_ = nullptr;
  std::atomic<napi_deferred> request_ = nullptr;
  bool stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread thread_;
};

Echo* EchoOf(napi_env env, napi_callback_info info) {
  void* echo = nullptr;
  CHECK(napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &echo));
  return static_cast<Echo*>(echo);
}

napi_value Trip(napi_env env, napi_callback_info info) {
  napi_deferred deferred = nullptr;
  napi_value promise = nullptr;
  CHECK(napi_create_promise(env, &deferred, &promise));
  EchoOf(env, info)->Send(deferred);
  return promise;
}

// The last call that the addon takes. Until then it keeps the process alive.
napi_value Close(napi_env env, napi_callback_info info) {
  delete EchoOf(env, info);
  return nullptr;
}

}  // namespace

NAPI_MODULE_INIT() {
  auto* echo = new Echo(env);
  const napi_property_descriptor methods[] = {
      {"trip", nullptr, Trip, nullptr, nullptr, nullptr, napi_default, echo},
      {"close", nullptr, Close, nullptr, nullptr, nullptr, napi_default, echo},
  };
  CHECK(napi_define_properties(env, exports, 2, methods));
  return exports;
}
