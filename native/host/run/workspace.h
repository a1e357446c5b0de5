// The memory in which one CPU thread runs blocks: a stack for CUDA threads, and dynamic shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "host/host_kernel.h"

namespace execplace::host {

struct AddressRange {
  uintptr_t start = 0;
  size_t bytes = 0;

  template <class T>
  static AddressRange of(std::span<T> items) {
    return {reinterpret_cast<uintptr_t>(items.data()), items.size_bytes()};
  }

  bool contains(uintptr_t address) const { return address - start < bytes; }
};

class Workspace {
 public:
  // It lasts as long as the thread, because images keep thread-local references to its shared memory.
  static Workspace& ofThisThread();

  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* stackTop() const { return base_ + kGuardBytes + kStackBytes; }
  std::byte* dynamicShared() const { return stackTop() + kGuardBytes; }
  AddressRange range() const { return AddressRange::of(std::span(base_, kBytes)); }

 private:
  // A guard is a whole number of pages on every system. A GPU gives a thread at most 512 KiB of stack.
  static constexpr size_t kGuardBytes = size_t{64} << 10;
  static constexpr size_t kStackBytes = size_t{4} << 20;
  static constexpr size_t kBytes = 3 * kGuardBytes + kStackBytes + kMaxSharedBytes;

  Workspace();

  std::byte* base_;
};

}  // namespace execplace::host
