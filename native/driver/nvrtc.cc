#include "driver/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "driver/driver.h"
#include "threads/exit_gate.h"

namespace execplace {
namespace {

void* openLibrary() {
  if (driver().simulator) return driver().simulator;
  if (const char* path = std::getenv("EXECPLACE_NVRTC"); path && *path) {
    if (void* library = dlopen(path, RTLD_NOW)) return library;
    throw Error("UNSUPPORTED", std::string("cannot open EXECPLACE_NVRTC: ") + dlerror());
  }

  std::vector<std::string> folders{""};
  for (const char* toolkit : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const char* path = std::getenv(toolkit)) folders.push_back(std::string(path) + "/lib64/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");

  // A driver cannot load what a compiler of a later major version made.
  for (int major = driver().version / 1000; major >= 12; --major) {
    for (const auto& folder : folders) {
      const std::string path = folder + "libnvrtc.so." + std::to_string(major);
      if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
    }
  }
  throw Error(
      "UNSUPPORTED",
      "NVRTC was not found. Install the CUDA toolkit, set EXECPLACE_NVRTC to the path of libnvrtc.so, "
      "or use Kernel.load with PTX or a cubin");
}

const cu::Nvrtc& nvrtc() {
  static const cu::Nvrtc table = [] {
    void* library = openLibrary();
    cu::Nvrtc found;
#define EXECPLACE_FIND_CALL(name, since, parameters) \
  *reinterpret_cast<void**>(&found.name.address) = dlsym(library, #name);
    EXECPLACE_NVRTC_CALLS(EXECPLACE_FIND_CALL)
#undef EXECPLACE_FIND_CALL
    std::atexit(ExitGate::close);  // ahead of NVRTC's own exit handlers
    return found;
  }();
  return table;
}

// TypeScript caches a COMPILE_FAILED for its source, so a transient failure must get another code. The
// driver's kNotSupported stands for a missing call, or for source that the simulator cannot run.
const char* codeOf(cu::Result result) {
  if (result == cu::kNvrtcOutOfMemory) return "OUT_OF_MEMORY";
  return result == cu::kNotSupported ? "UNSUPPORTED" : "COMPILE_FAILED";
}

template <class Signature, class... Arguments>
void check(const Call<Signature>& call, Arguments... arguments) {
  if (const cu::Result result = call.attempt(arguments...)) {
    throw Error(codeOf(result),
                std::string(call.name) + " failed with nvrtcResult " + std::to_string(result));
  }
}

template <class GetSize, class Get>
std::string fetch(cu::Program program, const GetSize& getSize, const Get& get) {
  size_t size = 0;
  check(getSize, program, &size);
  std::string output(size, '\0');
  if (size > 0) check(get, program, output.data());
  return output;
}

std::string withoutNul(std::string text) {
  std::erase(text, '\0');
  return text;
}

// For a GPU that NVRTC does not know, the driver can compile the PTX of an earlier one.
std::string architectureFor(int capability) {
  int count = 0;
  check(nvrtc().nvrtcGetNumSupportedArchs, &count);
  std::vector<int> ascending(count);
  check(nvrtc().nvrtcGetSupportedArchs, ascending.data());
  const auto later = std::ranges::upper_bound(ascending, capability);
  if (later == ascending.begin()) {
    throw Error("UNSUPPORTED", "this NVRTC no longer compiles for sm_" + std::to_string(capability) +
                                   ". Set EXECPLACE_NVRTC to the path of an older libnvrtc.so");
  }
  const int nearest = *std::prev(later);
  return (nearest == capability ? "sm_" : "compute_") + std::to_string(nearest);
}

bool namesArchitecture(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of(' '), option.size()));
  const std::string_view name = option.substr(0, option.find_first_of("= "));
  return name == "--gpu-architecture" || name == "-arch";
}

}  // namespace

int versionOfNvrtc() {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion, &major, &minor);
  return 1000 * major + 10 * minor;
}

Compiled compileWithNvrtc(const KernelSource& source, int capability) {
  const cu::Nvrtc& api = nvrtc();
  std::vector<const char*> headerNames;
  std::vector<const char*> headerTexts;
  for (const auto& [name, text] : source.headers) {
    headerNames.push_back(name.c_str());
    headerTexts.push_back(text.c_str());
  }

  // The architecture is added only if the user's options name none. Before 12.9 NVRTC refuses a second one.
  // Since then, a virtual one after a real one gives a cubin for the virtual one's GPU.
  std::string architecture;
  std::vector<const char*> options;
  if (std::ranges::none_of(source.options, namesArchitecture)) {
    architecture = "--gpu-architecture=" + architectureFor(capability);
    options.push_back(architecture.c_str());
  }
  for (const auto& option : source.options) options.push_back(option.c_str());

  cu::Program program = nullptr;
  check(api.nvrtcCreateProgram, &program, source.text.c_str(), "kernel.cu",
        static_cast<int>(headerNames.size()), headerTexts.data(), headerNames.data());
  const auto destroy = [&](cu::Program* created) { api.nvrtcDestroyProgram.attempt(created); };
  const std::unique_ptr<cu::Program, decltype(destroy)> owner(&program, destroy);

  check(api.nvrtcAddNameExpression, program, source.name.c_str());
  if (const cu::Result result =
          api.nvrtcCompileProgram.attempt(program, static_cast<int>(options.size()), options.data())) {
    throw Error(codeOf(result),
                "\n" + withoutNul(fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)));
  }

  const char* loweredName = nullptr;
  check(api.nvrtcGetLoweredName, program, source.name.c_str(), &loweredName);
  const std::string cubin = fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
  const std::string ptx = withoutNul(fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX));
  return {cubin.empty() ? ptx : cubin, ptx, loweredName};
}

}  // namespace execplace
