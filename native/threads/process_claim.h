// Each installed copy of the package has its own addon, with its own globals. A ProcessClaim lets the copies
// in a process see which of them uses something that the process has only once.
#pragma once

#include <string>

namespace execplace {

// Counts this copy as a user of the named resource until it is destroyed. It excludes no one: the caller
// decides what to do about a rival. Copies of other releases must give a resource the same name.
class ProcessClaim {
 public:
  explicit ProcessClaim(std::string resource);
  ~ProcessClaim();
  ProcessClaim(const ProcessClaim&) = delete;
  ProcessClaim& operator=(const ProcessClaim&) = delete;

  // Whether another copy had a claim on the resource when this one was made.
  bool hasRival() const { return rival_ != nullptr; }

  // Names that copy, for a message.
  std::string describeRival() const;

 private:
  std::string resource_;
  const char* rival_;
};

}  // namespace execplace
