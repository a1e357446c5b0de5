// CUDA C++, as both NVRTC and the host's compiler are given it.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace execplace {

struct KernelSource {
  std::string text;
  std::string name;                  // a name expression, as NVRTC takes: `axpy`, `ns::scale<float>`
  std::vector<std::string> options;  // as NVRTC takes them
  std::vector<std::pair<std::string, std::string>> headers;  // include name and text
};

}  // namespace execplace
