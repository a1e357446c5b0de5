// How values, errors and slow calls cross between JavaScript and C++. native/binding.ts has the types, and
// TypeScript has validated every argument.
#pragma once

#include <napi.h>

#include <exception>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "addon/event_loop_queue.h"
#include "driver/cuda_abi.h"
#include "driver/error.h"
#include "threads/exit_gate.h"
#include "threads/release_queue.h"

namespace execplace {

// The state of one addon instance: there is one for each load of the JavaScript, on any thread.
struct AddonState {
  std::shared_ptr<EventLoopQueue> eventLoop;
  Napi::FunctionReference errorClass;

  static AddonState& of(Napi::Env env) { return *env.GetInstanceData<AddonState>(); }
};

using Arguments = const Napi::CallbackInfo&;

Napi::Value toJs(Napi::Env env, const std::exception_ptr& exception);

// Adds a function to `exports`, whose C++ exceptions become ExecPlaceErrors.
template <class Function>
void define(Napi::Object exports, const char* name, Function function) {
  const auto guarded = [function](Arguments arguments) -> Napi::Value {
    try {
      if constexpr (std::is_void_v<decltype(function(arguments))>) {
        function(arguments);
        return {};
      } else {
        return function(arguments);
      }
    } catch (const Napi::Error&) {
      throw;
    } catch (...) {
      throw Napi::Error(arguments.Env(), toJs(arguments.Env(), std::current_exception()));
    }
  };
  exports[name] = Napi::Function::New(exports.Env(), guarded, name);
}

inline int intOf(Napi::Value value) { return value.As<Napi::Number>().Int32Value(); }
inline size_t sizeOf(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
inline bool boolOf(Napi::Value value) { return value.As<Napi::Boolean>().Value(); }
inline std::string textOf(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }

inline std::vector<uint32_t> wordsOf(Napi::Value value) {
  const auto words = value.As<Napi::Int32Array>();
  return {words.Data(), words.Data() + words.ElementLength()};
}

inline uintptr_t addressOf(Napi::Value bigint) {
  bool lossless = false;
  return bigint.As<Napi::BigInt>().Uint64Value(&lossless);
}

inline cu::Stream streamOf(Napi::Value bigint) { return reinterpret_cast<cu::Stream>(addressOf(bigint)); }

// Converts a raw handle to the bigint that users see.
inline Napi::Value bigintOf(Napi::Env env, const void* pointer) {
  return Napi::BigInt::New(env, static_cast<uint64_t>(reinterpret_cast<uintptr_t>(pointer)));
}

// Converts an address to the number that commands carry. User-space addresses fit the 53 bits of a double.
inline double numberOf(const void* pointer) {
  return static_cast<double>(reinterpret_cast<uintptr_t>(pointer));
}

// A handle is one reference to a native object. dispose() or the garbage collector releases it.
using Handle = Napi::External<std::shared_ptr<void>>;

inline void releaseReference(std::shared_ptr<void>* held) {
  dropLater(std::move(*held));
  delete held;
}

// Owns a reference until a finalizer takes it over. In a Worker that is being terminated any Node-API call
// may fail, so that no finalizer is attached, and the reference must be released then too.
inline auto makeReference(std::shared_ptr<void> object) {
  return std::unique_ptr<std::shared_ptr<void>, decltype(&releaseReference)>(new auto(std::move(object)),
                                                                             releaseReference);
}

inline Handle wrap(Napi::Env env, std::shared_ptr<void> object) {
  auto held = makeReference(std::move(object));
  const Handle handle = Handle::New(env, held.get(), [](Napi::Env, auto* own) { releaseReference(own); });
  std::ignore = held.release();
  return handle;
}

template <class Object>
std::shared_ptr<Object> unwrap(Napi::Value handle) {
  const std::shared_ptr<void>& held = *handle.As<Handle>().Data();
  if (!held) throw Error("CLOSED", "The native object was already released");
  return std::static_pointer_cast<Object>(held);
}

inline std::vector<std::shared_ptr<void>> unwrapAll(Napi::Value array) {
  const auto handles = array.As<Napi::Array>();
  std::vector<std::shared_ptr<void>> objects(handles.Length());
  for (uint32_t i = 0; i < objects.size(); ++i) objects[i] = unwrap<void>(handles[i]);
  return objects;
}

// Moves the references out of an array of handles, which are empty afterwards.
template <class Object>
std::vector<std::shared_ptr<Object>> takeAll(Napi::Value array) {
  const auto handles = array.As<Napi::Array>();
  std::vector<std::shared_ptr<Object>> objects(handles.Length());
  for (uint32_t i = 0; i < objects.size(); ++i) {
    objects[i] =
        std::static_pointer_cast<Object>(std::exchange(*handles.Get(i).As<Handle>().Data(), nullptr));
  }
  return objects;
}

// Runs `work` on a thread of its own, and resolves with `finish(env, result)`. Such work may wait for the GPU
// as long as any kernel takes, so in libuv's small pool it would hold up file reads.
template <class Work, class Finish>
Napi::Value inBackground(Napi::Env env, Work work, Finish finish) {
  const auto deferred = Napi::Promise::Deferred::New(env);
  const auto eventLoop = AddonState::of(env).eventLoop;
  std::thread([eventLoop, deferred, finish, work = std::make_unique<Work>(std::move(work))]() mutable {
    const ExitGate gate;
    std::shared_ptr<std::invoke_result_t<Work&>> result;
    std::exception_ptr exception;
    try {
      result = std::make_shared<std::invoke_result_t<Work&>>((*work)());
    } catch (...) {
      exception = std::current_exception();
    }
    work.reset();  // what it captured is released before the promise settles
    eventLoop->post([eventLoop, deferred, finish, exception = std::move(exception),
                     result = std::move(result)](Napi::Env env) {
      eventLoop->unref(env);
      if (exception) return deferred.Reject(toJs(env, exception));
      deferred.Resolve(finish(env, std::move(*result)));
    });
  }).detach();
  eventLoop->ref(env);
  return deferred.Promise();
}

template <class Work>
Napi::Value inBackground(Napi::Env env, Work work) {
  auto withResult = [work = std::move(work)]() mutable {
    work();
    return true;
  };
  return inBackground(env, std::move(withResult), [](Napi::Env env, bool) { return env.Undefined(); });
}

void defineInstallation(Napi::Object exports);
void defineProcess(Napi::Object exports);
void definePlaces(Napi::Object exports);
void defineMemory(Napi::Object exports);
void defineKernels(Napi::Object exports);
void defineLanes(Napi::Object exports);
void defineGraphs(Napi::Object exports);
void defineRanges(Napi::Object exports);
void defineSimulator(Napi::Object exports);
void defineCApi(Napi::Object exports);
void definePython(Napi::Object exports);

}  // namespace execplace
