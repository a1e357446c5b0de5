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

// Tells apart any two compilers, or machines, that could build different images of one input.
std::string compilerIdentity(const BuildFolder& folder, const std::vector<std::string>& flags);

}  // namespace execplace::host
