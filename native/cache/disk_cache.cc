// An entry's file is a checksum, the key and the value. It is written under another name and then renamed, so
// processes need no locks. Its modification time is that of its last use.
#include "cache/disk_cache.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <tuple>

#include "cache/files.h"

namespace execplace {
namespace {

constexpr size_t kDigestLength = 16;

// Each of 16 shards, named by a digest's first digit, is bounded by itself. So a store lists few files.
constexpr off_t kShardBytes = (off_t{512} << 20) / 16;
constexpr size_t kShardEntries = 512;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Empty if the cache is turned off, or has nowhere to go.
std::filesystem::path cacheFolder() {
  const std::string_view chosen = variable("EXECPLACE_CACHE");
  if (chosen == "off") return {};
  std::error_code error;
  if (!chosen.empty()) return std::filesystem::absolute(chosen, error);
  const std::filesystem::path caches = variable("XDG_CACHE_HOME");
  if (caches.is_absolute()) return caches / "execplace";
  const std::filesystem::path home = variable("HOME");
  return home.is_absolute() ? home / ".cache/execplace" : "";
}

// Entries are code that we run, so no other user may be able to write them.
bool isPrivate(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool makePrivateFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder.parent_path(), error);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && isPrivate(status);
}

// Each field follows its length and a colon.
std::string encode(const CacheEntry::Fields& fields) {
  std::string bytes;
  for (const std::string& field : fields)
    bytes.append(std::to_string(field.size())).append(":").append(field);
  return bytes;
}

std::optional<CacheEntry::Fields> decode(std::string_view bytes) {
  CacheEntry::Fields fields;
  while (!bytes.empty()) {
    size_t length = 0;
    const auto [colon, error] = std::from_chars(bytes.data(), bytes.data() + bytes.size(), length);
    const size_t start = colon - bytes.data() + 1;
    if (error != std::errc() || start > bytes.size() || length > bytes.size() - start) return std::nullopt;
    fields.emplace_back(bytes.substr(start, length));
    bytes.remove_prefix(start + length);
  }
  return fields;
}

// Removes the least recently used entries beyond the bounds. What a killed writer left counts as an entry.
void trimShard(const std::filesystem::path& shard) {
  std::vector<std::tuple<time_t, long, off_t, std::filesystem::path>> entries;
  for (auto& path : entriesOf(shard, "")) {
    struct stat status{};
    if (fnmatch("*.kernel*", path.filename().c_str(), 0) != 0 || lstat(path.c_str(), &status) != 0) continue;
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, std::move(path));
  }
  std::ranges::sort(entries, std::greater());
  off_t total = 0;
  size_t count = 0;
  for (const auto& [seconds, nanoseconds, bytes, path] : entries) {
    total += bytes;
    if (++count > kShardEntries || total > kShardBytes) unlink(path.c_str());
  }
}

}  // namespace

std::string digestOf(std::string_view bytes) {
  std::array<char, kDigestLength + 1> digits{};
  std::snprintf(digits.data(), digits.size(), "%016zx", std::hash<std::string_view>()(bytes));
  return digits.data();
}

CacheEntry::CacheEntry(const Fields& key) : key_(encode({encode(key)})) {
  const std::filesystem::path folder = cacheFolder();
  if (folder.empty() || static_cast<off_t>(key_.size()) > kShardBytes) return;
  const std::string digest = digestOf(key_);
  const std::filesystem::path shard = folder / ("kernels-" + digest.substr(0, 1));
  if (makePrivateFolder(shard)) path_ = shard / (digest + ".kernel");
}

std::optional<CacheEntry::Fields> CacheEntry::find() const {
  const File file = openToRead(path_);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !isPrivate(status)) return std::nullopt;
  if (status.st_size > kShardBytes) return std::nullopt;
  const std::string bytes = readAll(file).value_or("");
  const std::string_view body = std::string_view(bytes).substr(std::min(kDigestLength, bytes.size()));
  if (!body.starts_with(key_) || !bytes.starts_with(digestOf(body))) return std::nullopt;
  futimens(fileno(file.get()), nullptr);
  return decode(body.substr(key_.size()));
}

void CacheEntry::store(const Fields& value) const {
  if (path_.empty()) return;
  const std::string body = key_ + encode(value);
  const std::string bytes = digestOf(body) + body;
  if (static_cast<off_t>(bytes.size()) > kShardBytes) return;

  std::string draft = path_.string() + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return;
  const bool isWritten = write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  if (close(file) != 0 || !isWritten || std::rename(draft.c_str(), path_.c_str()) != 0) unlink(draft.c_str());
  trimShard(path_.parent_path());
}

}  // namespace execplace
