#pragma once

#include <exception>
#include <memory>
#include <string>

namespace execplace {

// Becomes an ExecPlaceError with the same code. It does not derive from std::runtime_error, because copies
// cross threads, and that class counts references to its message inside the C++ library, where TSan cannot
// see them.
class Error : public std::exception {
 public:
  Error(const char* code, const std::string& message)
      : code_(code), message_(std::make_shared<const std::string>(message)) {}
  const char* code() const { return code_; }
  const char* what() const noexcept override { return message_->c_str(); }

 private:
  const char* code_;
  std::shared_ptr<const std::string> message_;
};

}  // namespace execplace
