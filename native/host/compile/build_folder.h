// A private temporary folder for one build.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cache/files.h"

namespace execplace::host {

// A process that is killed cannot remove its folder, so each new folder removes the abandoned ones beside it.
// A folder's lock file tells them apart: its text proves that a build made the folder, and the system unlocks
// it when that build's process ends.
//
// Its functions throw Unsupported when the file system fails them.
class BuildFolder {
 public:
  BuildFolder();
  ~BuildFolder();
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;

  std::string path(std::string_view name = "") const { return root_ / name; }

  // Makes the folders that `name` passes through, and returns the file's path.
  std::string write(std::string_view name, std::string_view text) const;

  // Empty if there is no such file.
  std::string read(std::string_view name) const;

 private:
  std::filesystem::path root_;
  File lock_;
};

}  // namespace execplace::host
