#include "host/compile/build_folder.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

constexpr std::string_view kFolderPrefix = "execplace-";
constexpr std::string_view kLockName = "lock";

[[noreturn]] void fail(const std::string& path, int error) {
  throw Unsupported("cannot write " + path + " to build a kernel for the CPU: " +
                    std::generic_category().message(error) + ". Set TMPDIR to a writable folder.");
}

// The text of a folder's lock file. It has the folder's name, so that a copy of the folder is left alone.
std::string signatureOf(const std::filesystem::path& folder) {
  return "execplace builds a kernel in " + folder.filename().string() + "\n";
}

bool tryLock(const File& file) { return file && flock(fileno(file.get()), LOCK_EX | LOCK_NB) == 0; }

bool isOwnedAs(const std::filesystem::path& path, mode_t type) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type && status.st_uid == geteuid();
}

// The lock file goes last, so that a removal which is cut short is finished by a later build.
void removeFolder(const std::filesystem::path& folder, File lock) {
  std::error_code error;
  for (const auto& path : entriesOf(folder, "")) {
    if (path.filename() != kLockName) std::filesystem::remove_all(path, error);
    if (error) return;
  }
  // NFS keeps an open file in its folder.
  lock.reset();
  std::filesystem::remove(folder / kLockName, error);
  std::filesystem::remove(folder, error);
}

void removeIfAbandoned(const std::filesystem::path& folder) {
  if (!isOwnedAs(folder, S_IFDIR) || !isOwnedAs(folder / kLockName, S_IFREG)) return;
  File lock(std::fopen((folder / kLockName).c_str(), "r+e"));
  if (!lock) return;
  // A build locks the file before it signs it, so the signature is read first.
  const std::string signature = signatureOf(folder);
  std::string text(signature.size() + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), lock.get()));
  if (text == signature && tryLock(lock)) removeFolder(folder, std::move(lock));
}

}  // namespace

BuildFolder::BuildFolder() {
  const char* configured = std::getenv("TMPDIR");
  const std::filesystem::path parent = configured && *configured ? configured : "/tmp";
  // An absolute path stays right if another thread changes the working directory.
  std::string pattern = std::filesystem::absolute(parent / kFolderPrefix).string() + "XXXXXX";
  if (!mkdtemp(pattern.data())) fail(parent, errno);
  root_ = pattern;

  // Where files cannot be locked, the folder stays unsigned, and no other build removes it.
  lock_.reset(std::fopen(path(kLockName).c_str(), "we"));
  if (tryLock(lock_)) {
    std::fputs(signatureOf(root_).c_str(), lock_.get());
    std::fflush(lock_.get());
  }
  for (const auto& folder : entriesOf(root_.parent_path(), kFolderPrefix)) removeIfAbandoned(folder);
}

BuildFolder::~BuildFolder() { removeFolder(root_, std::move(lock_)); }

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
  return readAll(openToRead(path(name))).value_or("");
}

}  // namespace execplace::host
