#pragma once

#include <string>

#include "host/host_kernel.h"

namespace execplace {

struct Compiled {
  std::string cubin;
  std::string ptx;
  std::string loweredName;
};

// Compiles for a compute capability such as 90. Throws COMPILE_FAILED with the log.
Compiled compileWithNvrtc(const host::Source& source, int capability);

}  // namespace execplace
