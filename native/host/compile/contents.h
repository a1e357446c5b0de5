// The code that a build appends to a source, to export its kernels and variables as `execplace_contents`.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace execplace::host {

// `name` is a name expression, and becomes the kernel's symbol.
std::string contentsOfKernel(const std::string& name);

// Finds all that a module defines. The source shows which identifiers have CUDA's keywords, and the
// compiler's assembly has their namespaces and template arguments.
class ModuleScan {
 public:
  // For the preprocessor, so that it leaves the keywords in the source.
  static constexpr std::string_view kKeepKeywords =
      "#undef __global__\n#undef __device__\n#undef __constant__\n#undef __managed__\n";

  explicit ModuleScan(const std::string& preprocessed);

  // With no keywords, and with every line where it was.
  const std::string& source() const { return source_; }
  // `assembly` is that of source(), unoptimized.
  std::string contents(const std::string& assembly) const;

 private:
  std::string source_;
  std::map<std::string, std::string> spaces_;  // by a variable's identifier
};

}  // namespace execplace::host
