#include "host/compile/gpu_only.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

// The toolkit's headers that have no form in the prelude's `cuda` folder.
constexpr std::array kHeaders{"cooperative_groups*", "cuda_awbarrier*.h",  "cuda_device_runtime_api.h",
                              "cuda_fp[0-9]*.h",     "cuda_pipeline*.h",   "cuComplex.h",
                              "curand*.h",           "device_functions.h", "mma.h",
                              "surface_types.h",     "texture_types.h"};

// These are matched only against the names in #include lines, since a file or folder on an include path may
// have one of these names. The last few are C++'s, which NVRTC gets from the toolkit.
constexpr std::array kLibraryHeaders{"cub/*",    "cuda/*", "cute/*",  "cutlass/*", "nv/*",
                                     "thrust/*", "array",  "complex", "iterator",  "tuple"};

constexpr std::array kNames{
    // Textures, tensor cores, the runtime and asynchronous copies.
    "tex[123]D*", "texCubemap*", "surf[123]D*", "surfCubemap*", "nvcuda", "wmma", "__nv_[!bh]*", "cuda[A-Z]*",
    "CUDART_*", "__pipeline_*", "__mbarrier_*", "memcpy_async",
    // Groups other than blocks and tiles, and their rarer collectives.
    "this_grid", "grid_group", "this_cluster", "cluster_group", "__cluster*", "labeled_partition",
    "binary_partition", "invoke_one*", "*_update_async", "reduce_store_async", "*clusive_scan_update",
    // The device's heap and address spaces.
    "malloc", "free", "new", "delete", "__cvta_*", "__isGlobal", "__isShared", "__isConstant", "__isLocal",
    // Directed rounding, packed integers and special functions.
    "__*_r[zud]", "__v[a-z]*[24]", "__vi*", "__dp[24]a*", "__fns", "erfinv", "erfinvf", "erfcinv", "erfcinvf",
    "erfcx", "erfcxf", "normcdfinv", "normcdfinvf", "cyl_bessel_*", "[jy][01n]f", "remquo", "remquof",
    "norm4d*", "rnorm4d*", "normf", "rnormf"};

bool matches(std::span<const char* const> patterns, std::string_view name) {
  const std::string text(name);
  return std::ranges::any_of(patterns, [&](const char* glob) { return fnmatch(glob, text.c_str(), 0) == 0; });
}

[[noreturn]] void refuse(const std::string& construct) {
  throw Unsupported(construct + " needs a GPU, so this kernel cannot run at the host place or on the " +
                    "simulator. Run it on a GPU, or put a portable form under #ifdef __EXECPLACE_HOST__.");
}

std::string_view takeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// GCC says `fatal error: mma.h: No such file`, and Clang `fatal error: 'mma.h' file not found`.
std::string_view missingHeader(std::string_view log) {
  constexpr std::string_view kLead = "fatal error: ";
  const size_t lead = log.find(kLead);
  if (lead == log.npos) return "";
  log.remove_prefix(lead + kLead.size());
  if (log.starts_with('\'')) log.remove_prefix(1);
  return log.substr(0, log.find_first_of(":'\n"));
}

// GCC says `'x' was not declared` or `'x' does not name a type`; Clang and the linker have their own words.
bool isUndeclared(std::string_view log, const std::string& name) {
  const std::array complaints{"'" + name + "' was not declared",
                              "'" + name + "' has not been declared",
                              "'" + name + "' does not name",
                              "'" + name + "' is not a namespace",
                              "'" + name + "' is not a member of",
                              "'" + name + "' in namespace",
                              "no arguments to '" + name + "'",
                              "no member named '" + name + "' in namespace",
                              "no type named '" + name + "' in namespace",
                              "undeclared identifier '" + name + "'",
                              "unknown type name '" + name + "'",
                              "no template named '" + name + "'",
                              "undefined reference to `operator " + name};
  return std::ranges::any_of(complaints, [&](const std::string& text) { return log.find(text) != log.npos; });
}

}  // namespace

void refuseGpuOnly(const std::string& construct, const Token& where) {
  const std::string_view file = where.file.substr(where.file.rfind('/') + 1);
  refuse(std::string(file) + ":" + std::to_string(where.line) + ": " + construct);
}

void refuseGpuHeaders(std::string_view preprocessed, std::string_view log, std::string_view ownFolder) {
  while (!preprocessed.empty()) {
    const std::string_view line = takeLine(preprocessed);
    if (!line.starts_with("# ") || line.find(ownFolder) != line.npos) continue;
    const std::string_view path = line.substr(0, line.rfind('"'));
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (matches(kHeaders, name)) refuse("the header <" + std::string(name) + ">");
  }
  const std::string_view missing = missingHeader(log);
  if (matches(kHeaders, missing) || matches(kLibraryHeaders, missing)) {
    refuse("the header <" + std::string(missing) + ">");
  }
}

void refuseGpuNames(std::string_view preprocessed, std::string_view log) {
  const std::vector<Token> tokens = tokenize(preprocessed);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const std::string text(token.text);
    if (text == "<" && preprocessed.substr(token.text.data() - preprocessed.data()).starts_with("<<<") &&
        i > 0 && tokens[i - 1].text != "operator") {
      refuseGpuOnly("a launch from a kernel (<<<...>>>)", token);
    }
    if (token.kind != Token::Kind::kWord) continue;
    if (text == "__cluster_dims__" || (matches(kNames, text) && isUndeclared(log, text))) {
      refuseGpuOnly("`" + text + "`", token);
    }
  }
}

}  // namespace execplace::host
