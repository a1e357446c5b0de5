#include "cache/included_files.h"

#include <unistd.h>

#include <algorithm>

#include <set>
#include <unordered_set>

#include "cache/disk_cache.h"
#include "cache/files.h"

namespace execplace {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";

std::string_view trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

// NVRTC takes `-I x`, `-I=x` and `-Ix`, and also `-I` and `x` as two options.
std::vector<std::string> valuesOf(const std::vector<std::string>& options, std::string_view longName,
                                  std::string_view shortName) {
  std::vector<std::string> values;
  for (size_t i = 0; i < options.size(); ++i) {
    std::string_view value = trimmed(options[i], kBlanks);
    if (!value.starts_with(longName) && !value.starts_with(shortName)) continue;
    value.remove_prefix(value.starts_with(longName) ? longName.size() : shortName.size());
    if (value.empty() && ++i < options.size()) value = options[i];
    values.emplace_back(trimmed(value, " =\""));
  }
  return values;
}

// The preprocessor joins a line that ends in a backslash to the next, even within a word.
std::string withLinesJoined(std::string_view text) {
  std::string joined;
  for (size_t at = text.find('\\'); at != text.npos; at = text.find('\\')) {
    const size_t newline =
        text.substr(at + 1).starts_with("\r\n") ? 2 : text.substr(at + 1).starts_with('\n');
    joined += text.substr(0, newline > 0 ? at : at + 1);
    text.remove_prefix(at + 1 + newline);
  }
  return joined.append(text);
}

// Whether the word `include` that follows `before` is a directive or __has_include, and not prose.
bool leadsToInclusion(std::string_view before) {
  if (before.ends_with("__has_")) return true;
  const std::string_view line = trimmed(before.substr(before.rfind('\n') + 1), kBlanks);
  return !line.starts_with("//") && (line.ends_with('#') || (line.ends_with("*/") && line.starts_with('#')));
}

class IncludeScan {
 public:
  IncludeScan(const KernelSource& source, const std::vector<std::string>& systemFolders)
      : folders_(valuesOf(source.options, "--include-path", "-I")), systemFolders_(systemFolders) {
    folders_.emplace_back(".");  // where NVRTC takes the source to be
    folders_.insert(folders_.end(), systemFolders.begin(), systemFolders.end());
    for (const std::string& name : valuesOf(source.options, "--pre-include", "-include")) follow(name, ".");
    scan(source.text, "kernel.cu");
    for (const auto& [name, text] : source.headers) scan(text, name);
    while (!pending_.empty()) read(pending_.extract(pending_.begin()).value());
  }

  std::optional<std::vector<std::string>> result() && {
    return isComplete_ ? std::optional(std::move(files_)) : std::nullopt;
  }

 private:
  void scan(std::string_view raw, const std::filesystem::path& path) {
    const std::string joined = withLinesJoined(raw);
    const std::string_view text = joined;
    constexpr std::string_view kWord = "include";
    for (size_t at = text.find(kWord); at != text.npos; at = text.find(kWord, at + 1)) {
      if (!leadsToInclusion(text.substr(0, at))) continue;
      std::string_view rest = text.substr(at + kWord.size());
      if (rest.starts_with("_next")) rest.remove_prefix(5);
      rest = trimmed(rest.substr(0, rest.find('\n')), " \t(");
      if (rest.starts_with('<') || rest.starts_with('"')) {
        follow(std::string(rest.substr(1, rest.find(rest[0] == '<' ? '>' : '"', 1) - 1)), path.parent_path());
      } else if (!rest.empty() && !rest.starts_with(')') && !isInSystemFolder(path)) {
        isComplete_ = false;
      }
    }
  }

  void follow(const std::string& name, const std::filesystem::path& includer) {
    consider(includer / name);
    if (!names_.insert(name).second) return;
    for (const std::string& folder : folders_) consider(std::filesystem::path(folder) / name);
  }

  void consider(const std::filesystem::path& path) {
    if (!spellings_.insert(path).second || access(path.c_str(), F_OK) != 0) return;
    // One spelling of each folder keeps a cycle through `..` finite. A link's own folder is its includer.
    std::error_code error;
    const auto folder = std::filesystem::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    const std::string file = folder / path.filename();
    files_.push_back(path);
    if (found_.insert(file).second) pending_.insert(file);
  }

  void read(const std::string& path) {
    const std::optional<std::string> text = readAll(openToRead(path));
    if (!text) return;
    files_.push_back(path + " " + digestOf(*text));
    scan(*text, path);
  }

  bool isInSystemFolder(const std::string& path) const {
    return std::ranges::any_of(systemFolders_,
                               [&](const auto& folder) { return path.starts_with(folder + "/"); });
  }

  std::vector<std::string> folders_;
  const std::vector<std::string>& systemFolders_;
  std::unordered_set<std::string> names_;
  std::unordered_set<std::string> spellings_;
  std::unordered_set<std::string> found_;
  std::set<std::string> pending_;
  std::vector<std::string> files_;
  bool isComplete_ = true;
};

}  // namespace

std::optional<std::vector<std::string>> includedFiles(const KernelSource& source,
                                                      const std::vector<std::string>& systemFolders) {
  return IncludeScan(source, systemFolders).result();
}

}  // namespace execplace
