// Reads NVRTC's options. None of them reaches the host compiler as it was written.
#pragma once

#include <string>
#include <vector>

namespace execplace::host {

struct Options {
  std::string standard = "c++17";
  int architecture = 900;  // the value of __CUDA_ARCH__
  bool assertions = true;
  std::vector<std::string> includePaths;
  // #define and #undef lines. They follow the prelude, which -DT=float would otherwise break.
  std::string macros;
  std::string preIncludes;  // #include lines
};

// Throws CompileError for an option that NVRTC does not have, or a malformed one.
Options parseOptions(const std::vector<std::string>& options);

}  // namespace execplace::host
