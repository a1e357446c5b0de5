// A built kernel's shared object (its image), loaded from memory.
#pragma once

#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "host/prelude/abi.h"
#include "host/run/workspace.h"

namespace execplace::host {

class SharedObject {
 public:
  // Throws Unsupported.
  explicit SharedObject(std::string_view image);

  const image::Contents& contents() const { return *contents_; }

  // Whether the address is in its code, constants or globals, and not in an exposed variable.
  bool isPrivate(uintptr_t address) const;
  // Takes an index into contents().variables. Safe while kernels run.
  void expose(size_t variable) { isExposed_[variable] = true; }

  // Its thread-local variables, and so its static shared memory. Empty until this thread has used them.
  AddressRange threadLocals() const;

 private:
  struct Descriptor {
    Descriptor() = default;
    ~Descriptor() { reset(-1); }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    void reset(int next);

    int number = -1;
  };
  struct Unload {
    void operator()(void* handle) const;
  };
  using Handle = std::unique_ptr<void, Unload>;

  // dlopen identifies an object by its path, here /proc/self/fd/N. So the descriptor stays open until the
  // object is unloaded, and no other image gets the same path.
  Descriptor file_;
  Handle handle_;
  const image::Contents* contents_ = nullptr;
  std::vector<std::atomic<bool>> isExposed_;
  AddressRange segments_;
  size_t threadLocalBytes_ = 0;
};

}  // namespace execplace::host
