// The results of compilations, kept on disk for all of one user's processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace execplace {

// One file of the cache. It holds its whole key, so a collision of file names is only a miss. A cache that is
// turned off, damaged, unwritable or not the user's own finds nothing and stores nothing, and never throws.
class CacheEntry {
 public:
  using Fields = std::vector<std::string>;

  explicit CacheEntry(const Fields& key);

  std::optional<Fields> find() const;
  void store(const Fields& value) const;

 private:
  std::string key_;
  std::filesystem::path path_;  // empty without a usable cache
};

// A hash of the bytes, in 16 hexadecimal digits.
std::string digestOf(std::string_view bytes);

}  // namespace execplace
