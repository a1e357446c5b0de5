// Compiling and loading kernels, and running them at the host place.
#include <optional>
#include <span>
#include <vector>

#include "addon/bridge.h"
#include "driver/function.h"
#include "driver/nvrtc.h"
#include "host/host_kernel.h"
#include "lanes/command.h"
#include "lanes/demand.h"
#include "source_name.h"

namespace execplace {
namespace {

std::vector<std::string> textsOf(Napi::Value value) {
  const auto array = value.As<Napi::Array>();
  std::vector<std::string> texts(array.Length());
  for (uint32_t i = 0; i < texts.size(); ++i) texts[i] = textOf(array[i]);
  return texts;
}

KernelSource sourceOf(Napi::Value value) {
  const auto object = value.As<Napi::Object>();
  KernelSource source{textOf(object["text"]), textOf(object["name"]), textsOf(object["options"]), {}};
  const auto headers = object.Get("headers").As<Napi::Array>();
  for (uint32_t i = 0; i < headers.Length(); ++i) {
    const auto header = headers.Get(i).As<Napi::Array>();
    source.headers.emplace_back(textOf(header[0U]), textOf(header[1U]));
  }
  return source;
}

Napi::Array listOf(Napi::Env env, std::span<const size_t> sizes) {
  auto list = Napi::Array::New(env);
  for (const size_t size : sizes) list[list.Length()] = static_cast<double>(size);
  return list;
}

Napi::Value openNvrtc(Arguments arguments) {
  return inBackground(
      arguments.Env(),
      [file = arguments[0].IsString() ? std::optional(textOf(arguments[0])) : std::nullopt] {
        return file ? std::make_shared<NvrtcLibrary>(*file) : std::make_shared<NvrtcLibrary>();
      },
      [](Napi::Env env, std::shared_ptr<NvrtcLibrary> library) {
        auto result = Napi::Object::New(env);
        result["version"] = library->version();
        result["isSimulator"] = library->isSimulator();
        result["path"] = library->path();
        result["handle"] = wrap(env, std::move(library));
        return result;
      });
}

Napi::Value compile(Arguments arguments) {
  return inBackground(
      arguments.Env(),
      [library = unwrap<NvrtcLibrary>(arguments[0]), source = sourceOf(arguments[1]),
       capability = intOf(arguments[2]),
       folders = textsOf(arguments[3])] { return library->compile(source, capability, folders); },
      [](Napi::Env env, const Compiled& compiled) {
        auto result = Napi::Object::New(env);
        result["cubin"] = Napi::Buffer<char>::Copy(env, compiled.cubin.data(), compiled.cubin.size());
        result["ptx"] = compiled.ptx;
        result["loweredName"] = compiled.loweredName;
        return result;
      });
}

Napi::Value describeSymbol(Arguments arguments) {
  const auto [name, parameters] = sourceNameOf(textOf(arguments[0]));
  auto result = Napi::Object::New(arguments.Env());
  result["name"] = name;
  result["parameters"] = parameters;
  return result;
}

Napi::Value newLibrary(Arguments arguments) {
  const auto bytes = arguments[0].As<Napi::Uint8Array>();
  std::string image(reinterpret_cast<const char*>(bytes.Data()), bytes.ElementLength());
  return wrap(arguments.Env(), std::make_shared<Library>(std::move(image)));
}

Napi::Value findKernel(Arguments arguments) {
  return inBackground(arguments.Env(), [library = unwrap<Library>(arguments[0]),
                                        symbol = textOf(arguments[1])] { library->kernel(symbol); });
}

Napi::Value findVariable(Arguments arguments) {
  const cu::Address address =
      unwrap<Library>(arguments[0])->addressOf(textOf(arguments[1]), *unwrap<Context>(arguments[2]));
  return Napi::Number::New(arguments.Env(), static_cast<double>(address));
}

Napi::Value describeFunction(Napi::Env env, const Function& function) {
  auto result = Napi::Object::New(env);
  result["handle"] = wrap(env, std::make_shared<Function>(function));
  result["address"] = numberOf(function.handle);
  result["maxThreads"] = function.maxThreads;
  result["maxSharedBytes"] = function.maxSharedBytes;
  if (function.parameterSizes) result["parameterSizes"] = listOf(env, *function.parameterSizes);
  return result;
}

Napi::Value loadInContext(Arguments arguments) {
  return inBackground(
      arguments.Env(),
      [library = unwrap<Library>(arguments[0]), symbol = textOf(arguments[1]),
       context = unwrap<Context>(arguments[2])] { return loadFunction(library, symbol, *context); },
      describeFunction);
}

Napi::Value loadNow(Arguments arguments) {
  return describeFunction(arguments.Env(), loadFunction(unwrap<Library>(arguments[0]), textOf(arguments[1]),
                                                        *unwrap<Context>(arguments[2])));
}

Napi::Value countBlocksPerSm(Arguments arguments) {
  const int blocks = blocksPerSm(reinterpret_cast<cu::Function>(sizeOf(arguments[1])),
                                 *unwrap<Context>(arguments[0]), intOf(arguments[2]), sizeOf(arguments[3]));
  return Napi::Number::New(arguments.Env(), blocks);
}

Napi::Value buildForHost(Arguments arguments) {
  return inBackground(
      arguments.Env(),
      [source = sourceOf(arguments[0])] {
        return host::Module(host::build(source, host::Tracing::kOff)).kernels().front();
      },
      [](Napi::Env env, std::shared_ptr<host::Kernel> kernel) {
        auto result = Napi::Object::New(env);
        result["parameterSizes"] = listOf(env, kernel->parameterSizes());
        result["ptx"] = kernel->declaration();
        result["handle"] = wrap(env, std::move(kernel));
        return result;
      });
}

// `words` holds two commands: a kSelect, and the kLaunch that uses it.
void runCommands(const host::Kernel& kernel, uint32_t* words) {
  const Command select(words);
  LaunchConfig config;
  config.read(select);
  host::Launch launch;
  launch.grid = config.grid;
  launch.block = config.block;
  launch.sharedBytes = config.sharedBytes;
  launch.arguments = config.pointersInto(Command(words + select.length()).rest());
  launch.threads = std::max(1U, std::thread::hardware_concurrency());
  if (kernel.run(launch) != host::Outcome::kDone) throw Error("TASK_FAILED", "the kernel trapped");
}

Napi::Value runOnHost(Arguments arguments) {
  // The kernel keeps running if its Worker is terminated, so the background work holds the slabs itself.
  return inBackground(arguments.Env(),
                      [kernel = unwrap<host::Kernel>(arguments[0]), words = wordsOf(arguments[1]),
                       slabs = unwrapAll(arguments[2])]() mutable { runCommands(*kernel, words.data()); });
}

Napi::Value hasDemand(Arguments arguments) {
  return Napi::Boolean::New(arguments.Env(), Demand(intOf(arguments[0])).exceeds(kLowestRank));
}

}  // namespace

void defineKernels(Napi::Object exports) {
  define(exports, "openNvrtc", openNvrtc);
  define(exports, "compile", compile);
  define(exports, "sourceNameOf", describeSymbol);
  define(exports, "newLibrary", newLibrary);
  define(exports, "findKernel", findKernel);
  define(exports, "findVariable", findVariable);
  define(exports, "loadFunction", loadInContext);
  define(exports, "loadFunctionNow", loadNow);
  define(exports, "hasDemand", hasDemand);
  define(exports, "blocksPerSm", countBlocksPerSm);
  define(exports, "buildForHost", buildForHost);
  define(exports, "runOnHost", runOnHost);
}

}  // namespace execplace
