// A built kernel's shared object (its image), loaded from memory.
#pragma once

#include <memory>
#include <string_view>

#include "host/prelude/abi.h"
#include "host/run/workspace.h"

namespace execplace::host {

class SharedObject {
 public:
  // Throws Unsupported.
  explicit SharedObject(std::string_view image);

  const image::Entry& entry() const { return *entry_; }

  // The address range of its code, constants and globals.
  AddressRange segments() const { return segments_; }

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
  const image::Entry* entry_ = nullptr;
  AddressRange segments_;
  size_t threadLocalBytes_ = 0;
};

}  // namespace execplace::host
