#include "host/compile/build_folder.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};

// Streams cannot ask for close-on-exec ("e"), and another thread may spawn a process at any time.
using File = std::unique_ptr<FILE, CloseFile>;

[[noreturn]] void fail(const std::string& path, int error) {
  throw Unsupported("cannot write " + path + " to build a kernel for the CPU: " +
                    std::generic_category().message(error) + ". Set TMPDIR to a writable folder.");
}

}  // namespace

BuildFolder::BuildFolder() {
  const char* configured = std::getenv("TMPDIR");
  const std::filesystem::path parent = configured && *configured ? configured : "/tmp";
  // An absolute path stays right if another thread changes the working directory.
  std::string pattern = std::filesystem::absolute(parent / "execplace-XXXXXX");
  if (!mkdtemp(pattern.data())) fail(parent, errno);
  root_ = pattern;
}

BuildFolder::~BuildFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string BuildFolder::write(std::string_view name, std::string_view text) const {
  const std::filesystem::path target = root_ / name;
  std::error_code error;
  std::filesystem::create_directories(target.parent_path(), error);
  if (error) fail(target, error.value());
  const File file(std::fopen(target.c_str(), "we"));
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    fail(target, errno);
  }
  return target;
}

std::string BuildFolder::read(std::string_view name) const {
  const File file(std::fopen(path(name).c_str(), "re"));
  std::string text;
  std::array<char, 16384> chunk;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  return text;
}

}  // namespace execplace::host
