#include "driver/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "cache/disk_cache.h"
#include "cache/files.h"
#include "cache/included_files.h"
#include "threads/exit_gate.h"

namespace execplace {
namespace {

// TypeScript caches a COMPILE_FAILED for its source, so a transient failure must get another code. The
// driver's kNotSupported stands for a missing call, or for source that the simulator cannot run.
const char* codeOf(cu::Result result) {
  if (result == cu::kNvrtcOutOfMemory) return "OUT_OF_MEMORY";
  return result == cu::kNotSupported || result == cu::kNvrtcBuiltinsFailed ? "UNSUPPORTED" : "COMPILE_FAILED";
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

bool namesArchitecture(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of(' '), option.size()));
  const std::string_view name = option.substr(0, option.find_first_of("= "));
  return name == "--gpu-architecture" || name == "-arch";
}

}  // namespace

NvrtcLibrary::NvrtcLibrary() { bind(driver().simulator); }

NvrtcLibrary::NvrtcLibrary(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW);
  if (!library) throw Error("UNSUPPORTED", dlerror());
  bind(library);

  // NVRTC asks the loader for its builtins by name, and not every build has its own folder searched.
  const std::string builtins = std::filesystem::path(path_).replace_filename(
      "libnvrtc-builtins.so." + std::to_string(version_ / 1000) + "." + std::to_string(version_ % 1000 / 10));
  dlopen(builtins.c_str(), RTLD_NOW);
  stamp_ = stampOf(path_) + "\n" + stampOf(builtins);
  std::atexit(ExitGate::close);  // ahead of NVRTC's own exit handlers
}

void NvrtcLibrary::bind(void* library) {
#define EXECPLACE_FIND_CALL(name, since, parameters) \
  *reinterpret_cast<void**>(&api_.name.address) = dlsym(library, #name);
  EXECPLACE_NVRTC_CALLS(EXECPLACE_FIND_CALL)
#undef EXECPLACE_FIND_CALL

  int major = 0;
  int minor = 0;
  check(api_.nvrtcVersion, &major, &minor);
  version_ = 1000 * major + 10 * minor;
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(api_.nvrtcVersion.address), &found);
  path_ = std::filesystem::weakly_canonical(found.dli_fname);
  isSimulator_ = path_.ends_with("/libexecplace_simulator.so");
}

// For a GPU that NVRTC does not know, the driver can compile the PTX of an earlier one.
std::string NvrtcLibrary::architectureFor(int capability) const {
  int count = 0;
  check(api_.nvrtcGetNumSupportedArchs, &count);
  std::vector<int> ascending(count);
  check(api_.nvrtcGetSupportedArchs, ascending.data());
  const auto later = std::ranges::upper_bound(ascending, capability);
  if (later == ascending.begin()) {
    throw Error("UNSUPPORTED", "this NVRTC no longer compiles for sm_" + std::to_string(capability) +
                                   ". Set EXECPLACE_NVRTC to the path of an older libnvrtc.so");
  }
  const int nearest = *std::prev(later);
  return (nearest == capability ? "sm_" : "compute_") + std::to_string(nearest);
}

Compiled NvrtcLibrary::compile(const KernelSource& source, int capability,
                               const std::vector<std::string>& systemFolders) const {
  // The architecture is added only if the user's options name none. Before 12.9 NVRTC refuses a second one.
  // Since then, a virtual one after a real one gives a cubin for the virtual one's GPU.
  std::vector<std::string> options = source.options;
  if (std::ranges::none_of(options, namesArchitecture)) {
    options.insert(options.begin(), "--gpu-architecture=" + architectureFor(capability));
  }
  for (const std::string& folder : systemFolders) options.push_back("--include-path=" + folder);

  // The simulator's NVRTC builds for the CPU, and such builds use the cache themselves.
  const auto files = isSimulator_ ? std::nullopt : includedFiles(source, systemFolders);
  if (!files) return run(source, options);

  CacheEntry::Fields key{"nvrtc 1", stamp_, source.text, source.name, std::to_string(options.size())};
  key.insert(key.end(), options.begin(), options.end());
  key.push_back(std::to_string(source.headers.size()));
  for (const auto& [name, text] : source.headers) key.insert(key.end(), {name, text});
  key.insert(key.end(), files->begin(), files->end());
  const CacheEntry entry(key);
  if (const auto found = entry.find()) return {found->at(0), found->at(1), found->at(2)};

  Compiled compiled = run(source, options);
  // If a file was edited meanwhile, NVRTC may have read either version.
  if (includedFiles(source, systemFolders) == files) {
    entry.store({compiled.cubin, compiled.ptx, compiled.loweredName});
  }
  return compiled;
}

Compiled NvrtcLibrary::run(const KernelSource& source, const std::vector<std::string>& options) const {
  std::vector<const char*> headerNames;
  std::vector<const char*> headerTexts;
  for (const auto& [name, text] : source.headers) {
    headerNames.push_back(name.c_str());
    headerTexts.push_back(text.c_str());
  }

  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), [](const std::string& option) { return option.c_str(); });

  cu::Program program = nullptr;
  check(api_.nvrtcCreateProgram, &program, source.text.c_str(), "kernel.cu",
        static_cast<int>(headerNames.size()), headerTexts.data(), headerNames.data());
  const auto destroy = [&](cu::Program* created) { api_.nvrtcDestroyProgram.attempt(created); };
  const std::unique_ptr<cu::Program, decltype(destroy)> owner(&program, destroy);

  if (!source.name.empty()) check(api_.nvrtcAddNameExpression, program, source.name.c_str());
  if (const cu::Result result =
          api_.nvrtcCompileProgram.attempt(program, static_cast<int>(words.size()), words.data())) {
    throw Error(codeOf(result),
                "\n" + withoutNul(fetch(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)));
  }

  const char* loweredName = "";
  if (!source.name.empty()) check(api_.nvrtcGetLoweredName, program, source.name.c_str(), &loweredName);
  const std::string cubin = fetch(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  const std::string ptx = withoutNul(fetch(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX));
  return {cubin.empty() ? ptx : cubin, ptx, loweredName};
}

}  // namespace execplace
