// CUDA C++, as both NVRTC and the host's compiler are given it.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace execplace {

struct KernelSource {
  std::string text;
  // A name expression, as NVRTC takes: `axpy`, `ns::scale<float>`. Empty for a module, which wants them all.
  std::string name;
  std::vector<std::string> options;                          // as NVRTC takes them
  std::vector<std::pair<std::string, std::string>> headers;  // include name and text
};

}  // namespace execplace
