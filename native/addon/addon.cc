#include <future>

#include "addon/bridge.h"
#include "host/host_kernel.h"

namespace execplace {

Napi::Value toJs(Napi::Env env, const std::exception_ptr& exception) {
  const auto create = [env](const char* code, const std::string& message) {
    return AddonState::of(env).errorClass.New(
        {Napi::String::New(env, code), Napi::String::New(env, message)});
  };
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return create(error.code(), error.what());
  } catch (const host::CompileError& error) {
    return create("COMPILE_FAILED", std::string("\n") + error.what());
  } catch (const host::Unsupported& error) {
    return create("UNSUPPORTED", error.what());
  } catch (const std::exception& error) {
    // Any other exception means that the system refused memory, a thread or a file.
    return create("OUT_OF_MEMORY", error.what());
  }
}

namespace {

Napi::Value dispose(Arguments arguments) {
  return inBackground(arguments.Env(), [objects = takeAll<void>(arguments[0])]() mutable {
    for (auto& object : objects) object.reset();
  });
}

Napi::Value finishCleanups(Arguments arguments) {
  // The release queue drops objects in order, and dropping a std::promise makes its future ready.
  auto marker = std::make_shared<std::promise<void>>();
  auto dropped = marker->get_future();
  dropLater(std::move(marker));
  return inBackground(arguments.Env(), [dropped = std::move(dropped)] { dropped.wait(); });
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new AddonState{EventLoopQueue::open(env), {}});
  define(exports, "setErrorClass", [](Arguments arguments) {
    AddonState::of(arguments.Env()).errorClass = Napi::Persistent(arguments[0].As<Napi::Function>());
  });
  define(exports, "prepareForExit", [](Arguments) { ExitGate::close(); });
  define(exports, "dispose", dispose);
  define(exports, "finishCleanups", finishCleanups);
  define(exports, "drop", [](Arguments arguments) { takeAll<void>(arguments[0]); });
  defineInstallation(exports);
  defineProcess(exports);
  definePlaces(exports);
  defineMemory(exports);
  defineKernels(exports);
  defineLanes(exports);
  defineGraphs(exports);
  defineRanges(exports);
  defineSimulator(exports);
  defineCApi(exports);
  definePython(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(execplace, initialize)

}  // namespace execplace
