#pragma once

#include <string>

#include "kernel_source.h"

namespace execplace {

struct Compiled {
  std::string cubin;  // holds the PTX for a virtual architecture, which gives no cubin
  std::string ptx;
  std::string loweredName;
};

// The version in the driver's format, such as 12040. Throws UNSUPPORTED, with the remedy, if there is no
// NVRTC.
int versionOfNvrtc();

// Compiles for a compute capability such as 90. Throws COMPILE_FAILED with the log.
Compiled compileWithNvrtc(const KernelSource& source, int capability);

}  // namespace execplace
