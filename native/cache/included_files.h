// Finds the files that a compilation may read, since NVRTC does not tell which it has read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel_source.h"

namespace execplace {

// The path and a digest of each file. It errs towards too many: it follows every #include and __has_include
// whatever conditions surround it, into every folder that has the name. `systemFolders` are searched besides
// those of the source's options.
//
// Returns nothing if a macro names a file to include, unless it does so in a system folder. The toolkit's
// macros choose among the toolkit's own files, which change only together.
std::optional<std::vector<std::string>> includedFiles(const KernelSource& source,
                                                      const std::vector<std::string>& systemFolders);

}  // namespace execplace
