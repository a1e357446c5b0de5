// A private temporary folder for one build.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace execplace::host {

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
};

}  // namespace execplace::host
