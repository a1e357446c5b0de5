// Runs the host's C++ compiler: $CXX, or else c++.
#pragma once

#include <string>
#include <vector>

#include "host/compile/build_folder.h"

namespace execplace::host {

struct CompilerRun {
  bool succeeded;
  std::string log;
};

// The compiler keeps its own temporary files in `folder`. Throws Unsupported if it cannot run or is killed.
CompilerRun runCompiler(const BuildFolder& folder, const std::vector<std::string>& arguments);

}  // namespace execplace::host
