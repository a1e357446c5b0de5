#pragma once

#include <stdexcept>
#include <string>

namespace execplace {

// Becomes an ExecPlaceError with the same code.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}
  const char* code() const { return code_; }

 private:
  const char* code_;
};

}  // namespace execplace
