// Reading whole files, and telling when one has changed.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace execplace {

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};

// Streams cannot ask for close-on-exec ("e"), and another thread may spawn a process at any time.
using File = std::unique_ptr<FILE, CloseFile>;

// Nothing unless the file is open, and can be read to its end.
inline std::optional<std::string> readAll(const File& file) {
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 16384> chunk;
  while (!std::feof(file.get()) && !std::ferror(file.get())) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  if (std::ferror(file.get())) return std::nullopt;
  return text;
}

// Opens only a regular file, since reading a pipe or a device may never end.
inline File openToRead(const std::filesystem::path& path) {
  std::error_code error;
  return File(std::filesystem::is_regular_file(path, error) ? std::fopen(path.c_str(), "re") : nullptr);
}

// The entries whose names start with `prefix`, as far as the folder can be read.
inline std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder,
                                                    std::string_view prefix) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) paths.push_back(entry->path());
  }
  return paths;
}

// Identifies a version of a file that is too large to read each time, such as a compiler.
inline std::string stampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return path;
  return path + " " + std::to_string(status.st_size) + " " + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

}  // namespace execplace
