// A build: preprocess the source after the prelude, rewrite it, then compile and link it.
#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "cache/disk_cache.h"
#include "host/compile/build_folder.h"
#include "host/compile/compiler.h"
#include "host/compile/contents.h"
#include "host/compile/gpu_only.h"
#include "host/compile/options.h"
#include "host/compile/rewrite.h"
#include "host/host_kernel.h"

namespace execplace::host {
namespace {

struct PreludeFile {
  std::string_view name;
  std::string_view text;
};

constexpr auto kPrelude = std::to_array<PreludeFile>({
#include "prelude_files.inc"
});

// Pragmas survive preprocessing, so these divide its output into prelude, source and entry.
constexpr std::string_view kSourceMarker = "#pragma execplace source\n";
constexpr std::string_view kEntryMarker = "#pragma execplace entry\n";

// Baseline x86-64 makes a library call of every floorf and fmaf. An image runs only on the kind of CPU that
// built it.
std::vector<std::string> targetFlags() {
#ifdef __x86_64__
  return {"-march=native"};
#else
  return {};
#endif
}

void checkName(const std::string& name) {
  if (name.find_first_not_of(" &") == name.npos || name.find("//") != name.npos ||
      name.find("/*") != name.npos ||
      name.find_first_of(std::string_view("\n\r\0;#\\\"{}", 9)) != name.npos) {
    throw CompileError("error: `" + name + "` is not a kernel name, such as `axpy` or `ns::scale<float>`");
  }
}

void checkHeaders(const KernelSource& source) {
  std::set<std::string_view> names;
  for (const auto& [name, text] : source.headers) names.insert(name);
  for (const auto& [name, text] : source.headers) {
    const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
    if (name.find('\0') != name.npos || path.is_absolute() || !path.has_filename() || path == "." ||
        std::ranges::count(std::filesystem::path(name), "..") != 0) {
      throw CompileError("error: header name `" + name + "` must be a relative file name without `..`");
    }
    const std::string folder = name + "/";
    const auto inside = names.lower_bound(folder);
    if (inside != names.end() && inside->starts_with(folder)) {
      throw CompileError("error: header name `" + name + "` is also a folder of `" + std::string(*inside) +
                         "`");
    }
  }
}

void eraseAll(std::string& text, const std::string& part) {
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at)) text.erase(at, part.size());
}

// From the first `start` to the end of its line; empty if there is none.
std::string lineFrom(const std::string& text, std::string_view start) {
  const size_t at = text.find(start);
  return at == text.npos ? "" : text.substr(at, text.find('\n', at) - at);
}

class Build {
 public:
  Build(const KernelSource& source, Tracing tracing)
      : source_(source), tracing_(tracing), options_(parseOptions(source.options)) {}

  std::string run() const {
    const std::string preprocessed = preprocess();
    const std::string_view user = std::string_view(preprocessed).substr(preprocessed.find(kSourceMarker));
    const std::string unit = preprocessed.substr(0, preprocessed.size() - user.size()) + rewrite(user);
    const CacheEntry entry(cacheKey(unit));
    if (const auto found = entry.find()) return found->at(0);

    const CompilerRun linked = isModule() ? compileModule(unit) : compile(unit, imageFlags());
    if (linked.succeeded) {
      std::string image = folder_.read("image.so");
      if (!image.empty()) entry.store({image});
      return image;
    }

    refuseGpuNames(user, linked.log);
    throw CompileError(withoutPaths(explain(unit, linked.log)));
  }

 private:
  bool isModule() const { return source_.name.empty(); }

  CompilerRun compileModule(const std::string& unit) const {
    const ModuleScan scan(unit);
    // With a section of its own, even a static variable with no initializer is listed with its type.
    CompilerRun listed = compile(scan.source(), {"-S", "-fdata-sections", "-o", folder_.path("listing.s")});
    if (!listed.succeeded) return listed;
    return compile(scan.source() + scan.contents(folder_.read("listing.s")), imageFlags());
  }

  // NVRTC only warns of narrowing, as in `dim3 size{n}`.
  std::vector<std::string> languageFlags() const {
    return {"-std=" + options_.standard, "-w", "-Wno-narrowing", "-fno-exceptions", "-fno-rtti"};
  }

  // Like NVRTC, this sees no system headers.
  std::string preprocess() const {
    for (const auto& [name, text] : kPrelude) folder_.write("execplace/" + std::string(name), text);
    // With no folder to search, GCC words a missing header differently.
    folder_.write("headers/.keep", "");
    for (const auto& [name, text] : source_.headers) folder_.write("headers/" + name, text);
    const std::string options =
        std::string(kSourceMarker).append(isModule() ? ModuleScan::kKeepKeywords : "") +
        "#line 1 \"<options>\"\n" + options_.macros;
    std::vector<std::string> arguments = languageFlags();
    arguments.insert(arguments.end(), {"-E", "-nostdinc", "-I" + folder_.path("headers")});
    arguments.push_back("-D__CUDA_ARCH__=" + std::to_string(options_.architecture));
    for (const char* name : {"source/", "headers/"}) {
      arguments.push_back("-fmacro-prefix-map=" + folder_.path(name) + "=");
    }
    arguments.insert(arguments.end(), {"-include", folder_.path("execplace/prelude.h")});
    arguments.insert(arguments.end(),
                     {"-include", folder_.write("options.h", options + options_.preIncludes)});
    // A toolkit on an include path must not replace our CUDA headers, but a user's own math.h replaces ours.
    arguments.push_back("-I" + folder_.path("execplace/cuda"));
    for (const std::string& path : options_.includePaths) arguments.push_back("-I" + path);
    arguments.push_back("-I" + folder_.path("execplace/standard"));
    if (tracing_ == Tracing::kOn) arguments.emplace_back("-DEXECPLACE_TRACED");
    if (!options_.assertions) arguments.emplace_back("-DNDEBUG");
    const std::string entry = isModule() ? "" : "#line 1 \"<name>\"\n" + contentsOfKernel(source_.name);
    const std::string file =
        folder_.write("source/kernel.cu", source_.text + "\n\n" + std::string(kEntryMarker) + entry);
    arguments.insert(arguments.end(), {"-x", "c++", file, "-o", folder_.path("preprocessed.ii")});

    const CompilerRun run = runCompiler(folder_, arguments);
    std::string preprocessed = folder_.read("preprocessed.ii");
    refuseGpuHeaders(preprocessed, run.log, folder_.path());
    if (!run.succeeded) throw CompileError(withoutPaths(run.log));
    if (preprocessed.find(kSourceMarker) == std::string::npos) {
      throw Unsupported("the C++ compiler did not preprocess the kernel. Set CXX to g++ or clang++.");
    }
    return preprocessed;
  }

  // The unit is preprocessed, so it holds the prelude, the macros and every included file.
  CacheEntry::Fields cacheKey(const std::string& unit) const {
    CacheEntry::Fields key = imageFlags();
    key.insert(key.end(), {"host 1", compilerIdentity(folder_, targetFlags()), unit});
    std::ranges::copy(languageFlags(), std::back_inserter(key));
    for (std::string& field : key) eraseAll(field, folder_.path());
    return key;
  }

  std::vector<std::string> imageFlags() const {
    std::vector<std::string> flags{
        "-O2", "-pipe", "-fPIC", "-fvisibility=hidden", "-fno-threadsafe-statics", "-fno-math-errno",
        // CUDA code commonly casts between pointer types. Without contraction, every CPU gives the same sums.
        "-fno-strict-aliasing", "-ffp-contract=off", "-fsanitize=integer-divide-by-zero",
        "-fno-sanitize-recover=integer-divide-by-zero",
        // -nostdlib leaves out the sanitizers' runtimes, and libstdc++, which is slow to link against.
        "-shared", "-nostdlib", "-Wl,-z,defs", "-lm", "-lc", "-lgcc", "-o", folder_.path("image.so")};
    std::ranges::copy(targetFlags(), std::back_inserter(flags));
    // Vector loads and stores go untraced.
    if (tracing_ == Tracing::kOn) flags.insert(flags.end(), {"-fsanitize=thread", "-fno-tree-vectorize"});
    return flags;
  }

  CompilerRun compile(const std::string& unit, const std::vector<std::string>& flags) const {
    std::vector<std::string> arguments = languageFlags();
    arguments.push_back(folder_.write("kernel.ii", unit));
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return runCompiler(folder_, arguments);
  }

  std::string explain(const std::string& unit, const std::string& log) const {
    // The rest of a linker's log is about temporary objects.
    const std::string undefined = lineFrom(log, "undefined reference");
    if (!undefined.empty()) return "kernel.cu: error: " + undefined;

    if (log.find("<name>:") == log.npos) return log;
    // A fault in the source, such as a missing brace, may show first in the entry that follows it.
    const CompilerRun alone = compile(unit.substr(0, unit.rfind(kEntryMarker)), {"-fsyntax-only"});
    if (!alone.succeeded) return alone.log;
    return "error: cannot use `" + source_.name + "` as the kernel. It must name one __global__ function " +
           "of kernel.cu that returns void, with any namespace and template arguments.\n" +
           lineFrom(log, "error: ");
  }

  std::string withoutPaths(std::string log) const {
    for (const char* name : {"source/", "headers/", ""}) eraseAll(log, folder_.path(name));
    return log;
  }

  const KernelSource& source_;
  Tracing tracing_;
  Options options_;
  BuildFolder folder_;
};

}  // namespace

std::string build(const KernelSource& source, Tracing tracing) {
  if (!source.name.empty()) checkName(source.name);
  checkHeaders(source);
  return Build(source, tracing).run();
}

}  // namespace execplace::host
