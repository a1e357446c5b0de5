#pragma once

#include <string>
#include <vector>

#include "driver/driver.h"
#include "kernel_source.h"

namespace execplace {

struct Compiled {
  std::string cubin;  // holds the PTX for a virtual architecture, which gives no cubin
  std::string ptx;
  std::string loweredName;
};

// One NVRTC library. It stays loaded until the process ends, and several may be open at once.
class NvrtcLibrary {
 public:
  // Takes a path, or a name for the loader to find. Throws UNSUPPORTED with the loader's reason.
  explicit NvrtcLibrary(const std::string& file);
  // The simulator's.
  NvrtcLibrary();

  // In the driver's format, such as 12040.
  int version() const { return version_; }
  bool isSimulator() const { return isSimulator_; }
  // With links resolved.
  const std::string& path() const { return path_; }

  // Compiles for a compute capability such as 90, unless the cache on disk has the result. Headers are sought
  // in `systemFolders` after the folders of the source's own options. Throws COMPILE_FAILED with the log.
  Compiled compile(const KernelSource& source, int capability,
                   const std::vector<std::string>& systemFolders) const;

 private:
  void bind(void* library);
  std::string architectureFor(int capability) const;
  Compiled run(const KernelSource& source, const std::vector<std::string>& options) const;

  cu::Nvrtc api_;
  int version_ = 0;
  bool isSimulator_ = false;
  std::string path_;
  std::string stamp_;  // identifies the library in the cache's keys
};

}  // namespace execplace
