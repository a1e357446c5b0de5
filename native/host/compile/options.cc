#include "host/compile/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

enum class Effect { kDefine, kUndefine, kIncludePath, kPreInclude, kStandard, kArchitecture, kNone, kFlag };

struct Spelling {
  std::string_view longName;
  std::string_view shortName;
  Effect effect;  // all but kFlag take a value
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {"--define-macro", "-D", Effect::kDefine},
    {"--undefine-macro", "-U", Effect::kUndefine},
    {"--include-path", "-I", Effect::kIncludePath},
    {"--pre-include", "-include", Effect::kPreInclude},
    {"--std", "-std", Effect::kStandard},
    {"--gpu-architecture", "-arch", Effect::kArchitecture},
    {"--Ofast-compile", "-Ofc", Effect::kNone},
    {"--builtin-initializer-list", "-builtin-initializer-list", Effect::kNone},
    {"--builtin-move-forward", "-builtin-move-forward", Effect::kNone},
    {"--brief-diagnostics", "-brief-diag", Effect::kNone},
    {"--diag-error", "-diag-error", Effect::kNone},
    {"--diag-suppress", "-diag-suppress", Effect::kNone},
    {"--diag-warn", "-diag-warn", Effect::kNone},
    {"--dopt", "-dopt", Effect::kNone},
    {"--fmad", "-fmad", Effect::kNone},
    {"--frandom-seed", "-frandom-seed", Effect::kNone},
    {"--ftz", "-ftz", Effect::kNone},
    {"--maxrregcount", "-maxrregcount", Effect::kNone},
    {"--modify-stack-limit", "-modify-stack-limit", Effect::kNone},
    {"--optimization-info", "-opt-info", Effect::kNone},
    {"--prec-div", "-prec-div", Effect::kNone},
    {"--prec-sqrt", "-prec-sqrt", Effect::kNone},
    {"--ptxas-options", "-Xptxas", Effect::kNone},
    {"--relocatable-device-code", "-rdc", Effect::kNone},
    {"--split-compile", "-split-compile", Effect::kNone},
    {"--warning-as-error", "-Werror", Effect::kNone},
    {"--device-as-default-execution-space", "-default-device", Effect::kFlag},
    {"--device-c", "-dc", Effect::kFlag},
    {"--device-debug", "-G", Effect::kFlag},
    {"--device-int128", "-device-int128", Effect::kFlag},
    {"--device-w", "-dw", Effect::kFlag},
    {"--disable-warnings", "-w", Effect::kFlag},
    {"--display-error-number", "-err-no", Effect::kFlag},
    {"--extensible-whole-program", "-ewp", Effect::kFlag},
    {"--extra-device-vectorization", "-extra-device-vectorization", Effect::kFlag},
    {"--generate-line-info", "-lineinfo", Effect::kFlag},
    {"--minimal", "-minimal", Effect::kFlag},
    {"--no-cache", "-no-cache", Effect::kFlag},
    {"--no-display-error-number", "-no-err-no", Effect::kFlag},
    {"--no-source-include", "-no-source-include", Effect::kFlag},
    {"--pch", "-pch", Effect::kFlag},
    {"--restrict", "-restrict", Effect::kFlag},
    {"--use_fast_math", "-use_fast_math", Effect::kFlag},
});

[[noreturn]] void refuse(const std::string& option, const std::string& reason) {
  throw CompileError("error: option `" + option + "` " + reason);
}

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

struct Parsed {
  Effect effect;
  std::string_view value;
};

Parsed identify(const std::string& option) {
  const std::string_view text = trim(option);
  const size_t end = std::min(text.find_first_of("= "), text.size());
  const std::string_view name = text.substr(0, end);
  for (const Spelling& spelling : kSpellings) {
    if (name == spelling.longName || name == spelling.shortName) {
      return {spelling.effect, trim(text.substr(std::min(end + 1, text.size())))};
    }
  }
  if (text.starts_with("-D")) return {Effect::kDefine, text.substr(2)};
  if (text.starts_with("-U")) return {Effect::kUndefine, text.substr(2)};
  if (text.starts_with("-I")) return {Effect::kIncludePath, text.substr(2)};
  refuse(option, "is not a known NVRTC option");
}

std::string standardOf(const std::string& option, std::string_view value) {
  if (value == "c++20") return "c++20";
  // The prelude needs C++17, which takes nearly all older code.
  if (value == "c++03" || value == "c++11" || value == "c++14" || value == "c++17") return "c++17";
  refuse(option, "must name c++03, c++11, c++14, c++17 or c++20");
}

int architectureOf(const std::string& option, std::string_view value) {
  int number = 0;
  if (value.starts_with("sm_") || value.starts_with("compute_")) {
    value.remove_prefix(value.find('_') + 1);
    std::from_chars(value.data(), value.data() + value.size(), number);
  }
  if (number < 10 || number > 999) refuse(option, "must name an architecture, such as sm_90 or compute_90");
  return number * 10;
}

void apply(const std::string& option, Effect effect, const std::string& value, Options& options) {
  const size_t equals = value.find('=');
  const std::string macro = value.substr(0, equals);
  switch (effect) {
    case Effect::kDefine:
      options.macros += "#define " + macro + " " + (equals == value.npos ? "1" : value.substr(equals + 1));
      // The empty line ends a definition whose last character is a backslash.
      options.macros += "\n\n";
      if (macro == "NDEBUG") options.assertions = false;
      break;
    case Effect::kUndefine:
      options.macros += "#undef " + value + "\n\n";
      if (macro == "NDEBUG") options.assertions = true;
      break;
    case Effect::kIncludePath:
      // The compiler gives a leading `-`, `=` or `@` a meaning of its own.
      options.includePaths.push_back(value.starts_with('/') ? value : "./" + value);
      break;
    case Effect::kStandard:
      options.standard = standardOf(option, value);
      break;
    case Effect::kArchitecture:
      options.architecture = architectureOf(option, value);
      break;
    case Effect::kPreInclude:
      options.preIncludes += "#include <" + value + ">\n";
      break;
    case Effect::kNone:
    case Effect::kFlag:
      break;
  }
}

}  // namespace

Options parseOptions(const std::vector<std::string>& options) {
  Options parsed;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string& option = options[i];
    auto [effect, value] = identify(option);
    if (effect == Effect::kFlag && !value.empty()) refuse(option, "takes no value");
    if (effect != Effect::kFlag && value.empty()) {
      if (++i < options.size()) value = trim(options[i]);
      if (value.empty()) refuse(option, "needs a value");
    }
    if (value.find_first_of(std::string_view("\n\r\0", 3)) != value.npos) refuse(option, "must be one line");
    apply(option, effect, std::string(value), parsed);
  }
  return parsed;
}

}  // namespace execplace::host
