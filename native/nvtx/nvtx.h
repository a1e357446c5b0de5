// Named ranges for a profiler, such as Nsight Systems. With no profiler attached, each call does nothing.
#pragma once

#include <cstdint>
#include <string>

namespace execplace::nvtx {

// The first call of any of these loads the library that NVTX_INJECTION64_PATH names, for the whole process.
bool isAttached();

// Pushed ranges nest on their thread, and the profiler credits them with the GPU work that is enqueued
// meanwhile.
void push(const std::string& name);
void pop();

// Started ranges may overlap.
uint64_t start(const std::string& name);
void end(uint64_t range);

// Pushes a range for its scope, unless the name is empty.
class Range {
 public:
  explicit Range(const std::string& name) : isPushed_(!name.empty()) {
    if (isPushed_) push(name);
  }
  ~Range() {
    if (isPushed_) pop();
  }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;

 private:
  bool isPushed_;
};

}  // namespace execplace::nvtx
