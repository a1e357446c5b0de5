// One allocation from the system or the driver, which the scheduler carves into blocks.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "driver/context.h"

namespace execplace {

class Slab {
 public:
  // Host memory. It needs no driver until it is pinned.
  explicit Slab(size_t bytes);
  Slab(size_t bytes, int device, bool managed);

  // Unless the slab is host memory that was never pinned, this waits for the whole device.
  ~Slab();
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  uintptr_t address() const { return address_; }

  // Page-locks host memory for all devices, once. This takes a tenth of the time of cuMemHostAlloc, and a
  // lane can do it in place of the JavaScript thread.
  void pin(int device);
  // Waits for the whole device.
  void unpin() noexcept;

 private:
  uintptr_t address_ = 0;
  size_t bytes_;
  std::shared_ptr<Context> allocatedIn_;
  std::shared_ptr<Context> pinnedIn_;
  std::atomic<bool> isPinned_{false};
  std::mutex pinning_;
};

// 'device', 'pinned', 'managed' or 'non-cuda'.
const char* memoryTypeOf(uintptr_t address);

// memmove, on several threads where that pays: one core reaches a fifth of the speed of the bus.
void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace execplace
