// Kernels as the driver holds them.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/context.h"

namespace execplace {

// An image and the one kernel that we want from it. It needs no context.
class Library {
 public:
  Library(std::string image, const std::string& name);
  // Waits for the device, if the kernel was ever loaded on it.
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  cu::Kernel kernel() const { return kernel_; }

 private:
  // These are members because the driver writes to the log and to the options' values, and may put off
  // compiling PTX until the kernel is used.
  std::array<char, 8192> log_{};
  std::array<int, 2> options_{cu::kJitErrorLog, cu::kJitErrorLogBytes};
  std::array<void*, 2> values_{log_.data(), reinterpret_cast<void*>(log_.size() - 1)};
  cu::Library handle_ = nullptr;
  cu::Kernel kernel_ = nullptr;
};

struct Function {
  cu::Function handle = nullptr;
  int maxThreads = 0;
  int maxSharedBytes = 0;
  std::optional<std::vector<size_t>> parameterSizes;  // unknown before CUDA 12.4
};

// Loads the kernel fully, so that its first launch does not have to. Waits for the device's running kernels.
Function loadFunction(const Library& library, const Context& context);

// How many blocks of a loaded function one SM holds at once.
int blocksPerSm(cu::Function function, const Context& context, int threads, size_t sharedBytes);

}  // namespace execplace
