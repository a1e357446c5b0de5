// Kernels as the driver holds them.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "driver/context.h"

namespace execplace {

// An image, which the driver is given at its first use. So making one costs nothing, and two threads that
// need it at once get the same variables. Safe on any thread.
class Library {
 public:
  explicit Library(std::string image);
  // Waits for the device, if the library was ever loaded on it.
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  // Needs no context.
  cu::Kernel kernel(const std::string& symbol);
  // Where the context has its copy of a variable. May wait for the device, if nothing is loaded there yet.
  cu::Address addressOf(const std::string& symbol, const Context& context);

 private:
  cu::Library open();

  std::mutex mutex_;
  std::string image_;  // until it is open
  // These are members because the driver writes to the log and to the options' values, and may put off
  // compiling PTX until the kernel is used.
  std::array<char, 8192> log_{};
  std::array<int, 2> options_{cu::kJitErrorLog, cu::kJitErrorLogBytes};
  std::array<void*, 2> values_{log_.data(), reinterpret_cast<void*>(log_.size() - 1)};
  cu::Library handle_ = nullptr;
};

struct Function {
  std::shared_ptr<Library> library;
  cu::Kernel kernel = nullptr;
  cu::Function handle = nullptr;
  int maxThreads = 0;
  int maxSharedBytes = 0;
  std::optional<std::vector<size_t>> parameterSizes;  // unknown before CUDA 12.4
};

// Loads the kernel fully, so that its first launch does not have to. Waits for the device's running kernels.
Function loadFunction(const std::shared_ptr<Library>& library, const std::string& symbol,
                      const Context& context);

// How many blocks of a loaded function one SM holds at once.
int blocksPerSm(cu::Function function, const Context& context, int threads, size_t sharedBytes);

}  // namespace execplace
